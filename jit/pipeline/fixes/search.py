"""The search for changes after which some variants fit. It learns only by building them."""

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

from ttc.diagnostics import Error
from ttc.link.limits.model import Limit
from ttc.options.compiling import REPEATED_CODE
from ttc.pipeline.builder import Builder
from ttc.pipeline.fixes.change import Change, Step
from ttc.pipeline.fixes.zones import fewest_zones, name_zones
from ttc.pipeline.result import Variant

MAX_SINGLE_TRIALS = 8  # loops and helpers that are tried alone; each trial is a compile
MAX_OFFERED = 4
INSTRUMENTS = ("dprint", "watcher")
# The budget is in bytes of code compiled, and not in seconds, so that every machine finds the same.
BUDGET_IN_BUILDS = 6
SMALLEST_BUDGET = 480 << 10
_OUTLINER_DOUBLES_AT = 6 << 10  # bytes of one RISC's code: its time grows with their square
_BUILDS_FOR_A_SECOND_FIX = 3


def possible_steps(variant: Variant) -> Counter[Step]:
    """What is copied in the code that is over a limit, and how often."""
    if any(map(is_beyond_code, variant.overflows)):
        return Counter()
    over = {risc for limit in variant.overflows for risc in limit.code_of or [limit.risc]}
    copies = Counter[Step]()
    for item in variant.shrinkable:
        if item.copies > 1 and item.core in over:
            location = f"{os.path.basename(item.file)}:{item.line}"
            copies[Step(item.option, item.name or location)] += item.copies
    for option in ("roll", "outline"):
        for operand in getattr(variant.options, option):
            del copies[Step(option, operand)]
    if not any(limit.bounds_code for limit in variant.overflows):  # it shrinks nothing else
        del copies[Step("outline", REPEATED_CODE)]
    return copies


def is_beyond_code(limit: Limit) -> bool:
    """Whether nothing that is done to a kernel's code can change this limit's use."""
    return limit.of_firmware or not (limit.risc or limit.code_of)


def excess(variant: Variant) -> int:
    """The bytes by which it is over, summed over its limits."""
    return -sum(limit.free for limit in variant.overflows)


def freed(before: Variant, after: Variant) -> Limit:
    """Of the limits that `before` was over, the one with least room in `after`."""
    names = {limit.name for limit in before.overflows}
    return min((x for x in after.limits if x.name in names), key=lambda limit: limit.free)


def _code_bytes(variant: Variant) -> int:
    return sum(image.text for image in variant.cores.values())


def _outlining_cost(variant: Variant) -> int:
    """The bytes that could be compiled in the time that outlining its repeated code takes."""
    return sum(x.text + x.text**2 // _OUTLINER_DOUBLES_AT for x in variant.cores.values())


def _warnings(variant: Variant) -> set[tuple[str, str, int]]:
    return {(each.code, each.file, each.line) for each in variant.interface.warnings}


class Search:
    """Changes after which all of some variants fit."""

    def __init__(self, builder: Builder, variants: Sequence[Variant]) -> None:
        self.builder = builder
        self.variants = sorted(variants, key=excess, reverse=True)  # so that a failure is quick
        self.built: dict[tuple[Change, str], Variant | None] = {}
        self.unsafe: dict[Step, None] = {}  # each of these alone may change a result
        self.budget = max(
            BUDGET_IN_BUILDS * sum(map(_code_bytes, variants)), SMALLEST_BUDGET * len(variants)
        )
        self.ran_out = False
        self._dearest_trial = BUDGET_IN_BUILDS
        self._paid: dict[tuple[object, ...], Variant] = {}  # what each compile so far gave

    def build(self, change: Change, variant: Variant) -> Variant | None:
        """None if it does not compile, as a rolled loop does not if its index must be constant.

        Also None if it draws a new warning, by which the front end says that a result may change,
        or if what is left of the budget would not pay for it.
        """
        if (change, variant.key) not in self.built:
            result = self._within_budget(change, variant)
            if result and _warnings(result) - _warnings(variant):
                self.unsafe.update(dict.fromkeys(change.steps if len(change.steps) == 1 else ()))
                result = None
            self.built[change, variant.key] = result
        return self.built[change, variant.key]

    def _within_budget(self, change: Change, variant: Variant) -> Variant | None:
        """Changing only the zones is a relink, and free."""
        others = tuple(step for step in change.steps if step.operand != REPEATED_CODE)
        key, without_outliner = (
            (variant.key, s, change.instruments) for s in (change.steps, others)
        )
        is_free = key in self._paid or not (change.steps or change.instruments)
        outlines, like = others != change.steps, self._paid.get(without_outliner, variant)
        cost = 0 if is_free else _outlining_cost(like) if outlines else _code_bytes(like)
        if cost > min(max(self.budget, 0), self._dearest_trial * _code_bytes(variant)):
            self.ran_out = True
            return None
        try:
            result = self.builder.variant(variant.target, change.applied_to(variant.options))
        except Error:
            result = None
        self._paid[key] = result or variant
        self.budget -= cost if is_free or outlines else _code_bytes(self._paid[key])
        return result

    def distance(self, change: Change) -> tuple[int, int]:
        """Variants from the first that overflows, and its excess. (0, 0) if all fit."""
        for done, variant in enumerate(self.variants):
            result = self.build(change, variant)
            if result is None:
                return len(self.variants) + 1, 0
            if not result.ok:
                return len(self.variants) - done, excess(result)
        return 0, 0

    def fits(self, change: Change) -> bool:
        """Whether every variant is within its limits after the change."""
        return self.distance(change) == (0, 0)

    def compiles(self, change: Change) -> bool:
        """Whether the change builds, as far as the first variant that it leaves over."""
        return self.distance(change)[0] <= len(self.variants)

    def room(self, change: Change, variant: Variant | None = None) -> int:
        """The bytes that a change which fits leaves free in a variant, or else in the worst."""
        variant = variant or self.variants[0]
        result = self.build(change, variant)
        assert result is not None
        return freed(variant, result).free

    def changes(self) -> Iterator[Change]:
        """Changes that fit, least loss first. Later ones are not tried until they are asked for."""
        if any(is_beyond_code(limit) for v in self.variants for limit in v.overflows):
            return
        copies = sum((possible_steps(v) for v in self.variants if not v.ok), Counter[Step]())
        steps = [step for step, _ in copies.most_common()]
        singles = [Change((step,)) for step in steps[:MAX_SINGLE_TRIALS]]
        # Outlining repeated code comes last of these, since what it moves loses its lines.
        last = [change for change in singles if change.steps[0].operand == REPEATED_CODE]
        fitting = (change for change in singles if change not in last and self.fits(change))
        enough = sorted(fitting, key=self.room, reverse=True)
        yield from enough
        if enough:
            self._dearest_trial = _BUILDS_FOR_A_SECOND_FIX
        outlined = list(filter(self.fits, last))
        yield from outlined
        enough += outlined
        useful = () if enough else self.best_together(singles, steps[MAX_SINGLE_TRIALS:])
        if useful and self.fits(Change(useful)):
            yield self.fewest_steps(Change(useful))
            useful = ()
        only_zones = self.with_fewer_zones(())
        both = self.with_fewer_zones(useful) if useful else None
        if both and not (only_zones and len(only_zones.zones) <= len(both.zones)):
            yield self.fewest_steps(both)
        if only_zones:
            yield only_zones

    def best_together(self, tried: list[Change], untried: list[Step]) -> tuple[Step, ...]:
        """The steps that get closest when taken together, best first.

        Steps interfere: outlining repeated code shares the bodies of two unrolled loops, and no
        longer can when one is rolled. So a few subsets are tried beside the whole.
        """
        ranked = sorted(filter(self.compiles, tried), key=self.distance)
        steps = tuple(change.steps[0] for change in ranked)
        groups = [untried] if untried else []
        for _ in range(2 * MAX_SINGLE_TRIALS):
            group = groups.pop() if groups else []
            if self.compiles(Change((*steps, *group))):
                steps = (*steps, *group)
            elif len(group) > 1:
                groups += group[len(group) // 2 :], group[: len(group) // 2]
        worse = {c.steps[0] for c in ranked if self.distance(c) > self.distance(Change())}
        harmless = tuple(step for step in steps if step not in worse)
        rolls = tuple(step for step in steps if step.option == "roll")
        return min((), harmless, rolls, steps, key=lambda group: self.distance(Change(group)))

    def fewest_steps(self, change: Change) -> Change:
        """A change that fits, less the steps that it can do without."""

        def first(count: int) -> Change:
            return change._replace(steps=change.steps[:count])

        needed = first(
            bisect_left(range(len(change.steps)), True, key=lambda n: self.fits(first(n)))
        )
        for step in needed.steps[:-1][:MAX_SINGLE_TRIALS]:
            shorter = needed._replace(steps=tuple(s for s in needed.steps if s != step))
            needed = shorter if self.fits(shorter) else needed
        return needed

    def with_fewer_zones(self, steps: tuple[Step, ...]) -> Change | None:
        """These steps, and the fewest zones that must go as well; None if none would do."""
        built = [self.build(Change(steps), variant) for variant in self.variants]
        variants = [variant for variant in built if variant is not None]
        if len(variants) < len(built) or all(variant.ok for variant in variants):
            return None
        # Alignment in a user's linker script can swallow what a zone frees. Under tt-metal, a
        # RISC's last zone frees more than its price, since the mark routines go with it.
        everything = [(z.name, z.core) for variant in variants for z in variant.zones if z.on]
        over = {risc for variant in variants for x in variant.overflows for risc in x.code_of}
        choices = fewest_zones(variants), [x for x in everything if x[1] in over], everything
        tries = [Change(steps, (*name_zones(zones, variants),)) for zones in choices if zones]
        # The names of very many zones are too long for a selection.
        tries += (
            [Change(steps, tuple(("all", risc) for risc in sorted(over)))] if choices[1] else []
        )
        options = variants[0].options
        if options.runtime == "metal" and options.profile.timed:
            tries.append(Change(steps, (*name_zones(everything, variants),), untimed=True))
        return next(filter(self.fits, tries), None)

    def without_instruments(self) -> list[Change]:
        """Ways to fit by switching off prints or the watcher: one alone, or else both."""
        on = tuple(name for name in INSTRUMENTS if getattr(self.variants[0].options, name))
        alone = [change for name in on if self.fits(change := Change(instruments=(name,)))]
        return alone or list(filter(self.fits, [Change(instruments=on)] if on else []))

    def offers(self) -> list[Change]:
        """A few changes, with the best of each kind among them."""

        def kind(change: Change) -> object:
            first = change.steps[0].option if change.steps else None
            return first, bool(change.zones or change.untimed), bool(change.instruments)

        changes = [*self.changes(), *self.without_instruments()]
        best = {kind(change): change for change in reversed(changes)}
        chosen = list(dict.fromkeys([*best.values(), *changes]))[:MAX_OFFERED]
        return [change for change in changes if change in chosen]
