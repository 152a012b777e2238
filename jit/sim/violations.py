"""What compiled code raises. Messages are constants; `Machine` adds where, and what with."""

from ttc.chips.inspection import DST_ORDER


class Violation(Exception):
    """A kernel has done something that stops the simulator."""

    code: str
    help: str | None = None


class Illegal(Violation):
    """The hardware forbids this, or leaves its result undefined."""

    code = "E0901"


class OutOfTurn(Illegal):
    """The math and the pack thread do not take turns at Dst."""

    help = DST_ORDER


class Unmodelled(Violation):
    """The hardware may allow this, but the simulator could only guess at the result."""

    code = "E0902"
    help = "`backend='ttsim'` runs Tenstorrent's simulator, which models more"


class Straddle(Violation):
    """Tiles that are pushed or popped together do not lie together."""

    code = "E0906"
    help = "push and pop in counts that add up to the buffer's size exactly"


class Hazard(Violation):
    """The result depends on when a NoC transfer lands."""

    code = "E0903"
    help = (
        "wait with `noc_async_read_barrier()` or `noc_async_write_barrier()`, and use a buffer's "
        "tiles only between its wait and pop, or its reserve and push. A `with` does all that"
    )


class EthernetRule(Violation):
    """An Ethernet core breaks a rule of its link or its base firmware."""

    code = "E0908"


class Unanswered(Hazard):
    """The result depends on when a write over a link reads its source."""

    code = EthernetRule.code
    help = "use a channel's block only inside its `with`, since the link owns it afterwards"


class SiliconRule(Violation):
    """Strict mode: silicon gives no guarantee of what this simulator does here."""

    code = "E0907"
    help = (
        "this may pass on simulators and fail on a card: see the rules for silicon in "
        "docs/firmware.md"
    )
