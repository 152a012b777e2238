"""A change to a build's options, and the words that ask for it."""

from typing import NamedTuple

from ttc.options.model import Options
from ttc.options.selector import Selector
from ttc.options.table import OPTIONS
from ttc.pipeline.fixes.zones import deselect


class Step(NamedTuple):
    """One `--roll FILE:LINE` or `--outline NAME`."""

    option: str
    operand: str

    def __str__(self) -> str:
        return f"--{self.option} {self.operand}"


class Change(NamedTuple):
    """One candidate for a fix."""

    steps: tuple[Step, ...] = ()
    zones: tuple[tuple[str, str], ...] = ()  # to drop: a zone, and a RISC or "" for all
    instruments: tuple[str, ...] = ()  # to switch off: "watcher", "dprint"
    pins: tuple[tuple[str, str], ...] = ()  # the constants that narrow a sweep to one variant
    untimed: bool = False  # the op's times go too: under tt-metal, the wrapper takes them

    def applied_to(self, options: Options) -> Options:
        """The options after this change, with no more fitting to be done."""

        def operands(option: str) -> list[str]:
            return [step.operand for step in self.steps if step.option == option]

        return options._replace(
            consts={**options.consts, **dict(self.pins)},
            roll=(*options.roll, *operands("roll")),
            outline=(*options.outline, *operands("outline")),
            profile=self._profile(options),
            watcher=options.watcher and "watcher" not in self.instruments,
            dprint=options.dprint and "dprint" not in self.instruments,
            fit=False,
        )

    def arguments(self, options: Options) -> tuple[str, ...]:
        """The words to append to a command that has these options."""
        words = OPTIONS["consts"].words(dict(self.pins))
        words += [word for name, operand in self.steps for word in OPTIONS[name].words([operand])]
        if self.zones or self.untimed:
            words += OPTIONS["profile"].words(self._profile(options))
        return (*words, *(f"--no-{name}" for name in self.instruments))

    def summary(self, *, done: bool = False) -> str:
        """In words: as advice, or as a report of what --fit did."""
        roll, outline, drop = ("rolled outlined dropped" if done else "roll outline drop").split()
        verbs = {"roll": f"{roll} the loop at", "outline": outline}
        parts = ["build only this variant"] if self.pins else []
        parts += [f"{verbs[option]} {operand}" for option, operand in self.steps]
        if self.zones:
            several = len({zone for zone, _ in self.zones}) > 1
            listed = ", ".join(f"{zone}{risc and '@'}{risc}" for zone, risc in self.zones)
            parts.append(f"{drop} zone{'s' * several} {listed}")
        parts += [f"{drop} the op's times"] if self.untimed else []
        return " and ".join([*parts, *(f"switch off --{name}" for name in self.instruments)])

    def _profile(self, options: Options) -> Selector:
        return Selector("off") if self.untimed else deselect(options.profile, self.zones)
