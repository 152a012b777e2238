"""Chooses the fewest zones to drop. Prices are exact, so this is arithmetic and builds nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from heapq import heappop, heappush
from itertools import chain, combinations, islice

from ttc.chips.chip import L1_ALIGNMENT
from ttc.link.elf import align
from ttc.link.limits.model import Limit
from ttc.link.reader import read_executable
from ttc.options.selector import Selector
from ttc.pipeline.result import Variant

MAX_COMBINATIONS = 5000  # tried in all, before settling for the greedy choice

RiscZone = tuple[str, str]
"""A zone, on one RISC."""


class _Shortfall:
    """What one variant is over by, as its zones are dropped and taken back."""

    def __init__(self, variant: Variant) -> None:
        self.overflows = variant.overflows
        self.prices = {(zone.name, zone.core): zone.bytes for zone in variant.zones if zone.on}
        self.images = {
            risc: sum(len(segment.data) for segment in read_executable(image.binary).segments)
            for risc, image in variant.cores.items()
        }
        self.saved = Counter[str]()

    def drop(self, zones: Iterable[RiscZone], sign: int) -> int:
        """Drop them, or with a `sign` of -1 take them back. Gives what it is then over by."""
        for zone, risc in zones:
            self.saved[risc] += sign * self.prices.get((zone, risc), 0)
        return sum(max(-limit.free - self._gain(limit), 0) for limit in self.overflows)

    def _gain(self, limit: Limit) -> int:
        if limit.part != "program":
            return sum(self.saved[risc] for risc in limit.code_of)
        sizes = ((self.images[risc], self.saved[risc]) for risc in limit.code_of)
        return sum(align(n, L1_ALIGNMENT) - align(n - saved, L1_ALIGNMENT) for n, saved in sizes)


class _Shortfalls:
    """The same of several variants together."""

    def __init__(self, variants: Iterable[Variant]) -> None:
        self.each = [_Shortfall(variant) for variant in variants if not variant.ok]

    def drop(self, zones: Collection[RiscZone] = (), sign: int = 1) -> int:
        return sum(shortfall.drop(zones, sign) for shortfall in self.each)

    def without(self, zones: Collection[RiscZone]) -> int:
        """What they would be over by if these went too."""
        short = self.drop(zones)
        self.drop(zones, -1)
        return short


def fewest_zones(variants: Sequence[Variant]) -> list[RiscZone] | None:
    """The fewest zones without which every variant fits, each only on the RISCs where it must go.

    None if dropping them all is not enough.
    """
    short, prices = _Shortfalls(variants), Counter[RiscZone]()
    for shortfall in short.each:
        prices.update(shortfall.prices)
    if short.without(prices):
        return None
    by_name: dict[str, list[RiscZone]] = {}
    for name, risc in prices:
        by_name.setdefault(name, []).append((name, risc))
    zones = sorted(by_name.values(), key=short.without)

    chosen = _greedily(short, zones)
    # Greed is exact for one RISC's text. Where several limits are over, a smaller set may exist.
    smaller = (group for size in range(1, len(chosen)) for group in combinations(zones, size))
    enough = (x for x in islice(smaller, MAX_COMBINATIONS) if not short.without([*chain(*x)]))
    dropped = dict.fromkeys(chain(*next(enough, chosen)))
    short.drop(dropped)
    for each in sorted(dropped, key=prices.__getitem__):
        if short.drop([each], -1):
            short.drop([each])
        else:
            del dropped[each]
    return list(dropped)


def _greedily(short: _Shortfalls, zones: Sequence[list[RiscZone]]) -> list[list[RiscZone]]:
    """Each time the zone that helps most, until all fit.

    Dropping one zone seldom makes another worth more, so only the best so far is valued again.
    """
    chosen, left = [], short.drop()
    queue = sorted((short.without(zone) - left, number) for number, zone in enumerate(zones))
    while left:
        _, number = heappop(queue)
        change = short.without(zones[number]) - left
        if queue and (change, number) > queue[0]:
            heappush(queue, (change, number))
        else:
            chosen.append(zones[number])
            left = short.drop(zones[number])
    short.drop([*chain(*chosen)], -1)
    return chosen


def name_zones(dropped: Collection[RiscZone], variants: Sequence[Variant]) -> list[tuple[str, str]]:
    """The same, but a zone that goes from every RISC that has it on is (zone, "")."""
    on = {(zone.name, zone.core) for variant in variants for zone in variant.zones if zone.on}
    partly = {zone for zone, _ in on.difference(dropped)}
    return list(dict.fromkeys((zone, risc if zone in partly else "") for zone, risc in dropped))


def deselect(profile: Selector, named: Iterable[tuple[str, str]]) -> Selector:
    """The selection `profile`, less what `name_zones` named."""
    words = (f"-{zone}{risc and '@'}{risc}" for zone, risc in named)
    return Selector(",".join([profile, *words]))
