"""What compiled code raises. Messages are constants; `Machine` adds where, and what with."""


class Violation(Exception):
    code: str


class Illegal(Violation):
    """The hardware forbids this, or leaves its result undefined."""

    code = "E0901"


class Unmodelled(Violation):
    """The hardware may allow this, but the simulator could only guess at the result."""

    code = "E0902"


class Straddle(Violation):
    """Tiles that are pushed or popped together do not lie together."""

    code = "E0906"


class Hazard(Violation):
    """The result depends on when a NoC transfer lands."""

    code = "E0903"
