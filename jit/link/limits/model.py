"""A limit, and how much of it a build uses."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ttc.chips.chip import firmware_of
from ttc.link.linked import Term


class Limit(NamedTuple):
    """A build fits if `used` is at most `limit`."""

    risc: str  # empty for a limit on the whole core
    part: str  # a RISC's "firmware", "text", "data" or "stack"; the core's "program" or "l1"
    used: int
    limit: int
    capacity: int = 1 << 32  # what the chip really has room for, whatever --limit says
    terms: tuple[Term, ...] = ()  # they add up to `used`
    of_firmware: bool = False  # no kernel adds to it
    floor: int = 0  # what the firmware uses of it with no kernel at all
    code_of: tuple[str, ...] = ()  # the RISCs whose kernel code counts against it

    @classmethod
    def named(cls, name: str, used: int, limit: int) -> "Limit":
        """From a stored report, which has only the name."""
        risc, _, part = name.rpartition(".")
        return cls(risc, part, used, limit, of_firmware=part == "firmware")

    @property
    def name(self) -> str:
        """As `--limit` and the reports spell it."""
        return f"{self.risc}.{self.part}" if self.risc else self.part

    @property
    def free(self) -> int:
        """What is left; negative on an overflow."""
        return self.limit - self.used

    @property
    def bounds_code(self) -> bool:
        """Whether it is on a kernel's code, the one thing that grows by itself as it is edited."""
        return self.part in ("text", "program")

    @property
    def fullness(self) -> float:
        """The share that is used of what the firmware leaves to a kernel."""
        return (self.used - self.floor) / max(self.limit - self.floor, 1)


def override_of(overrides: Mapping[str, int], risc: str, part: str, default: int) -> int:
    """What `--limit` makes of a limit. `erisc.text` and the like set both Ethernet threads'."""
    names = (f"{risc}.{part}", f"{firmware_of(risc)}.{part}") if risc else (part,)
    return next((overrides[name] for name in names if name in overrides), default)


def tightest(limits: Iterable[Limit]) -> Limit:
    """The limit that is most overrun, or else the fullest of those that a kernel adds to."""

    def room(limit: Limit) -> tuple[int, float]:
        return (0, limit.free) if limit.free < 0 else (1 + limit.of_firmware, -limit.fullness)

    return min(limits, key=room)
