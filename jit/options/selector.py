"""SEL: which zones a build switches on."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple, NoReturn

from ttc.chips.chip import KERNEL_RISCS, firmware_of
from ttc.diagnostics import Diagnostic, Error, suggest
from ttc.support import environment

MAX_LENGTH = 10_000
_NO_ZONES = ("off", "kernel")
_SYNTAX = "SEL is off, kernel, all, or a list of [-]zone[@core] globs, as in all,-softmax@trisc1"


class Pattern(NamedTuple):
    """One `[-]zone[@core]` of a selection."""

    text: str
    on: bool
    zone: str
    risc: str

    @property
    def is_glob(self) -> bool:
        """Whether it can match zones of more than one name."""
        return not set("*?[").isdisjoint(self.zone)

    def matches(self, zone: str, risc: str) -> bool:
        """A zone whose name looks like a glob is also matched by that name."""
        return (zone == self.zone or fnmatchcase(zone, self.zone)) and self.names(risc)

    def names(self, risc: str) -> bool:
        """`erisc` stands for both Ethernet cores."""
        return fnmatchcase(risc, self.risc) or firmware_of(risc) == self.risc


class Selector(str):
    """The text of a selection. Making one parses it, and refuses one that is malformed."""

    timed: bool
    """Whether per-op times are taken, as they are for anything but `off`."""
    patterns: tuple[Pattern, ...]

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            _refuse(f"a selection of zones may have {MAX_LENGTH:,} characters, not {len(text):,}")
        patterns: list[Pattern] = []
        for word in map(str.strip, text.split(",")):
            self.timed = word != "off"
            if word in _NO_ZONES:
                patterns.clear()
            else:
                patterns.append(_pattern(word, text))
        self.patterns = tuple(patterns)
        # A fix may name hundreds of zones, so a plain name is looked up. Globs are under "".
        self._positions: dict[str, list[int]] = {}
        for position, pattern in enumerate(patterns):
            self._positions.setdefault("" if pattern.is_glob else pattern.zone, []).append(position)

    @classmethod
    def chosen(cls, given: str | None, default: str = "off") -> "Selector":
        """What the user gave, or else what the environment asks for, or else the default."""
        default = "all" if environment.DEVICE_PROFILER.is_on else default
        return cls(environment.PROFILE.text or default if given is None else given)

    def selects(self, zone: str, risc: str) -> bool:
        """The last pattern that matches decides."""
        return next((p.on for p in self._candidates(zone) if p.matches(zone, risc)), False)

    def check(self, zones: Collection[tuple[str, str]]) -> None:
        """Refuse a pattern that matches none of a whole command's (zone, RISC) pairs."""
        matched = {p for each in zones for p in self._candidates(each[0]) if p.matches(*each)}
        for pattern in self.patterns:
            if pattern.text.lstrip("-").startswith("all") and pattern.zone == "*":
                continue  # `all` is also true of none
            if pattern not in matched:
                raise Error(_unmatched(pattern, zones))

    def _candidates(self, zone: str) -> list[Pattern]:
        """The patterns that could match a zone, last first."""
        positions = *self._positions.get(zone, ()), *self._positions.get("", ())
        return [self.patterns[position] for position in sorted(positions, reverse=True)]


def _pattern(word: str, whole: str) -> Pattern:
    zone, at, risc = (part.strip() for part in word.removeprefix("-").partition("@"))
    if not zone:
        _refuse(f"`{whole[:80]}` has a pattern that names no zone")
    risc = risc.lower() if at else "*"
    pattern = Pattern(word, not word.startswith("-"), "*" if zone == "all" else zone, risc)
    if not any(map(pattern.names, KERNEL_RISCS)):
        riscs = f"the cores are {', '.join(KERNEL_RISCS)}"
        _refuse(f"`{word[:80]}` names no core", suggest(risc, KERNEL_RISCS) or riscs)
    return pattern


def _unmatched(pattern: Pattern, zones: Collection[tuple[str, str]]) -> Diagnostic:
    riscs: dict[str, list[str]] = {}
    for zone, risc in sorted(zones):
        riscs.setdefault(zone, []).append(risc)
    listed = ", ".join(f"{zone} ({' '.join(on)})" for zone, on in riscs.items())
    return Diagnostic(
        "E0604",
        f"the profile pattern `{pattern.text[:80]}` matches no zone",
        notes=(f"the zones are {listed}" if zones else "these kernels have no zones",),
        help=None if pattern.zone in riscs else suggest(pattern.zone, [*riscs, "all", *_NO_ZONES]),
    )


def _refuse(message: str, help: str = _SYNTAX) -> NoReturn:
    raise Error(Diagnostic("E0603", message, help=help))
