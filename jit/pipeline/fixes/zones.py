"""Chooses the fewest zones to drop. Prices are exact, so this is arithmetic and builds nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, filterfalse, islice

from ttc.chips.chip import L1_ALIGNMENT
from ttc.link.elf import align
from ttc.link.reader import read_executable
from ttc.options.selector import Selector
from ttc.pipeline.result import Variant

MAX_COMBINATIONS = 5000  # tried in all, before settling for the greedy choice

RiscZone = tuple[str, str]
"""A zone, on one RISC."""


class _Shortfall:
    """What one variant is over by, as a function of the zones that are dropped."""

    def __init__(self, variant: Variant) -> None:
        self.overflows = variant.overflows
        self.prices = {(zone.name, zone.core): zone.bytes for zone in variant.zones if zone.on}
        self.images = {
            risc: sum(len(segment.data) for segment in read_executable(image.binary).segments)
            for risc, image in variant.cores.items()
        }

    def without(self, dropped: Iterable[RiscZone]) -> int:
        saved = Counter[str]()
        for zone, risc in dropped:
            saved[risc] += self.prices.get((zone, risc), 0)
        short = 0
        for limit in self.overflows:
            if limit.part == "program":
                gain = sum(self._rounded(x, 0) - self._rounded(x, saved[x]) for x in limit.code_of)
            else:
                gain = sum(saved[risc] for risc in limit.code_of)
            short += max(-limit.free - gain, 0)
        return short

    def _rounded(self, risc: str, saved: int) -> int:
        return align(self.images[risc] - saved, L1_ALIGNMENT)


def fewest_zones(variants: Sequence[Variant]) -> list[RiscZone] | None:
    """The fewest zones without which every variant fits, each only on the RISCs where it must go.

    None if dropping them all is not enough.
    """
    shortfalls = [_Shortfall(variant) for variant in variants if not variant.ok]
    prices = sum((Counter(shortfall.prices) for shortfall in shortfalls), Counter[RiscZone]())
    by_name: dict[str, list[RiscZone]] = {}
    for name, risc in prices:
        by_name.setdefault(name, []).append((name, risc))

    def short_without(dropped: Collection[RiscZone]) -> int:
        return sum(shortfall.without(dropped) for shortfall in shortfalls)

    def short_without_zones(names: Iterable[str]) -> int:
        return short_without([each for name in names for each in by_name[name]])

    if short_without(prices):
        return None
    names = sorted(by_name, key=lambda name: short_without_zones([name]))
    chosen: Sequence[str] = []
    while short_without_zones(chosen):
        left = (name for name in names if name not in chosen)
        chosen = [*chosen, min(left, key=lambda name: short_without_zones([*chosen, name]))]
    # Greed is exact for one RISC's text. Where several limits are over, a smaller set may exist.
    smaller = (group for size in range(1, len(chosen)) for group in combinations(names, size))
    enough = filterfalse(short_without_zones, islice(smaller, MAX_COMBINATIONS))
    dropped = [each for name in next(enough, chosen) for each in by_name[name]]
    for each in sorted(dropped, key=prices.__getitem__):
        if not short_without(rest := [other for other in dropped if other != each]):
            dropped = rest
    return dropped


def name_zones(dropped: Collection[RiscZone], variants: Sequence[Variant]) -> list[tuple[str, str]]:
    """The same, but a zone that goes from every RISC that has it on is (zone, "")."""
    on = {(zone.name, zone.core) for variant in variants for zone in variant.zones if zone.on}
    partly = {zone for zone, _ in on.difference(dropped)}
    return list(dict.fromkeys((zone, risc if zone in partly else "") for zone, risc in dropped))


def deselect(profile: Selector, named: Iterable[tuple[str, str]]) -> Selector:
    """The selection `profile`, less what `name_zones` named."""
    words = (f"-{zone}{risc and '@'}{risc}" for zone, risc in named)
    return Selector(",".join([profile, *words]))
