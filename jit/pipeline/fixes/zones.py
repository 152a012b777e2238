"""Chooses the fewest zones to drop. Prices are exact, so this is arithmetic and builds nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, islice

from ttc.chips.chip import L1_ALIGNMENT
from ttc.link.elf import align
from ttc.link.reader import read_executable
from ttc.pipeline.result import Variant

MAX_COMBINATIONS = 5000  # tried in all, before settling for the greedy choice

Place = tuple[str, str]
"""A zone and a core."""


class _Shortfall:
    """What one variant is over by, as a function of the zones that are dropped."""

    def __init__(self, variant: Variant) -> None:
        self.overflows = variant.overflows
        self.prices = {(zone.name, zone.core): zone.bytes for zone in variant.zones if zone.on}
        self.images = {
            risc: sum(len(segment.data) for segment in read_executable(image.binary).segments)
            for risc, image in variant.cores.items()
        }

    def without(self, dropped: Iterable[Place]) -> int:
        saved = Counter[str]()
        for zone, risc in dropped:
            saved[risc] += self.prices.get((zone, risc), 0)
        short = 0
        for limit in self.overflows:
            risc, _, part = limit.name.partition(".")
            gain = saved[risc] if part == "text" else 0
            if limit.name == "program":
                riscs = [term.label for term in limit.terms if term.label in self.images]
                gain = sum(self._rounded(c, 0) - self._rounded(c, saved[c]) for c in riscs)
            short += max(-limit.free - gain, 0)
        return short

    def _rounded(self, risc: str, saved: int) -> int:
        return align(self.images[risc] - saved, L1_ALIGNMENT)


def fewest_zones(variants: Sequence[Variant]) -> list[Place] | None:
    """The fewest zones without which every variant fits, each only on the cores where it must go.

    None if dropping them all is not enough.
    """
    shortfalls = [_Shortfall(variant) for variant in variants if not variant.ok]
    prices = sum((Counter(shortfall.prices) for shortfall in shortfalls), Counter[Place]())
    places: dict[str, list[Place]] = {}
    for place in prices:
        places.setdefault(place[0], []).append(place)

    def short_without(dropped: Collection[Place]) -> int:
        return sum(shortfall.without(dropped) for shortfall in shortfalls)

    def short_without_zones(names: Iterable[str]) -> int:
        return short_without([place for name in names for place in places[name]])

    if short_without(prices):
        return None
    names = sorted(places, key=lambda name: short_without_zones([name]))
    chosen: Sequence[str] = []
    while short_without_zones(chosen):
        left = (name for name in names if name not in chosen)
        chosen = [*chosen, min(left, key=lambda name: short_without_zones([*chosen, name]))]
    # Greed is exact for one core's text. Where several limits are over, a smaller set may exist.
    smaller = (group for size in range(1, len(chosen)) for group in combinations(names, size))
    enough = (
        group for group in islice(smaller, MAX_COMBINATIONS) if not short_without_zones(group)
    )
    dropped = [place for name in next(enough, chosen) for place in places[name]]
    for place in sorted(dropped, key=prices.__getitem__):
        if not short_without(rest := [other for other in dropped if other != place]):
            dropped = rest
    return dropped


def name_zones(dropped: Collection[Place], variants: Sequence[Variant]) -> list[tuple[str, str]]:
    """The places again, but a zone that goes from every core that has it on is (zone, "")."""
    on = {(zone.name, zone.core) for variant in variants for zone in variant.zones if zone.on}
    partly = {zone for zone, _ in on.difference(dropped)}
    return list(dict.fromkeys((zone, risc if zone in partly else "") for zone, risc in dropped))


def deselect(profile: str, named: Iterable[tuple[str, str]]) -> str:
    """The selection `profile`, less what `name_zones` named."""
    return ",".join([profile, *(f"-{zone}{risc and '@'}{risc}" for zone, risc in named)])
