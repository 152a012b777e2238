"""The search for arguments that make an overflowing build fit. Each one offered has been built.

A fix is appended to a whole command, so it is tried on every variant of that command. `--fit` and
a launch change one variant at a time, and each loses only what it must.
"""

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ttc.diagnostics import Error
from ttc.pipeline.builder import Builder
from ttc.pipeline.options import Options
from ttc.pipeline.result import Fix, Variant
from ttc.pipeline.zone_choice import deselect, fewest_zones, name_zones
from ttc.size.limits import Limit

MAX_SINGLE_TRIALS = 8  # loops and helpers that are tried alone; each trial is a compile
MAX_OFFERED = 4
PARTIAL = " (other variants still overflow)"  # ends the summary of a fix for one variant only


class Step(NamedTuple):
    """One `--roll FILE:LINE` or `--outline NAME`."""

    option: str
    operand: str


class Change(NamedTuple):
    steps: tuple[Step, ...] = ()
    zones: tuple[tuple[str, str], ...] = ()  # to drop: a zone, and a core or "" for all

    def applied_to(self, options: Options) -> Options:
        def operands(option: str) -> list[str]:
            return [step.operand for step in self.steps if step.option == option]

        return options._replace(
            roll=(*options.roll, *operands("roll")),
            outline=(*options.outline, *operands("outline")),
            profile=deselect(options.profile, self.zones),
            fit=False,
        )

    def arguments(self, options: Options) -> tuple[str, ...]:
        pairs = [(f"--{option}", operand) for option, operand in self.steps]
        if self.zones:
            pairs.append(("--profile", deselect(options.profile, self.zones)))
        # A separate word that starts with a dash would be taken for an option.
        joined = ([f"{k}={value}"] if value.startswith("-") else [k, value] for k, value in pairs)
        return tuple(word for words in joined for word in words)

    def summary(self, *, done: bool = False) -> str:
        roll, outline, drop = (
            ("rolled", "outlined", "dropped") if done else ("roll", "outline", "drop")
        )
        verbs = {"roll": f"{roll} the loop at", "outline": outline}
        parts = [f"{verbs[option]} {operand}" for option, operand in self.steps]
        if self.zones:
            several = len({zone for zone, _ in self.zones}) > 1
            listed = ", ".join(f"{zone}{core and '@'}{core}" for zone, core in self.zones)
            parts.append(f"{drop} zone{'s' * several} {listed}")
        return " and ".join(parts)


def mend(builder: Builder, variants: Sequence[Variant]) -> list[Variant]:
    """A command's variants, with `--fit` applied, and fixes for those that still overflow."""
    variants = [fit(builder, v) if v.options.fit else v for v in variants]
    if any(variant.options.fit for variant in variants) or all(v.ok for v in variants):
        return variants
    together = _Search(builder, variants)
    if changes := together.offers():
        return [v if v.ok else together.with_fixes(v, changes) for v in variants]
    if len(variants) == 1:
        return variants

    def alone(variant: Variant) -> Variant:
        search = _Search(builder, [variant])
        return search.with_fixes(variant, search.offers(), PARTIAL)

    return [variant if variant.ok else alone(variant) for variant in variants]


def fit(builder: Builder, variant: Variant) -> Variant:
    """The variant after the fix that loses least: smaller code first, then zones."""
    if variant.ok:
        return variant
    search = _Search(builder, [variant])
    return search.adopt(variant, next(search.changes(), None))


def drop_zones(builder: Builder, variant: Variant) -> Variant:
    """The same code with the fewest zones off; unchanged if that cannot make it fit."""
    search = _Search(builder, [variant])
    return search.adopt(variant, search.with_fewer_zones(()))


def possible_steps(variant: Variant) -> Counter[Step]:
    """What is copied in the code that is over a limit, and how often."""
    if any(map(is_beyond_code, variant.overflows)):
        return Counter()
    over = {limit.name.partition(".")[0] for limit in variant.overflows}
    copies = Counter[Step]()
    for item in variant.shrinkable:
        if item.copies > 1 and (item.core in over or "program" in over):
            place = f"{os.path.basename(item.file)}:{item.line}"
            copies[Step(item.option, item.name or place)] += item.copies
    for option in ("roll", "outline"):
        for operand in getattr(variant.options, option):
            del copies[Step(option, operand)]
    return copies


def is_beyond_code(limit: Limit) -> bool:
    """Whether nothing that is done to a kernel's code can change this limit's use."""
    return limit.name == "l1" or limit.name.endswith(".firmware") or limit.name.startswith("erisc")


def _excess(variant: Variant) -> int:
    return -sum(limit.free for limit in variant.overflows)


def _freed(before: Variant, after: Variant) -> Limit:
    """Of the limits that `before` was over, the one with least room in `after`."""
    names = {limit.name for limit in before.overflows}
    return min((x for x in after.limits if x.name in names), key=lambda limit: limit.free)


class _Search:
    """Changes after which all of some variants fit."""

    def __init__(self, builder: Builder, variants: Sequence[Variant]) -> None:
        self.builder = builder
        self.variants = sorted(variants, key=_excess, reverse=True)  # so that a failure is quick
        self.built: dict[tuple[Change, str], Variant | None] = {}

    def build(self, change: Change, variant: Variant) -> Variant | None:
        """None if it does not compile, as a rolled loop does not if its index must be constant."""
        if (change, variant.key) not in self.built:
            try:
                result = self.builder.variant(variant.target, change.applied_to(variant.options))
            except Error:
                result = None
            self.built[change, variant.key] = result
        return self.built[change, variant.key]

    def distance(self, change: Change) -> tuple[int, int]:
        """Variants from the first that overflows, and its excess. (0, 0) if all fit."""
        for done, variant in enumerate(self.variants):
            result = self.build(change, variant)
            if result is None:
                return len(self.variants) + 1, 0
            if not result.ok:
                return len(self.variants) - done, _excess(result)
        return 0, 0

    def fits(self, change: Change) -> bool:
        return self.distance(change) == (0, 0)

    def compiles(self, change: Change) -> bool:
        return self.distance(change)[0] <= len(self.variants)

    def room(self, change: Change) -> int:
        """The bytes that a change which fits leaves free in the worst variant."""
        result = self.build(change, self.variants[0])
        assert result is not None
        return _freed(self.variants[0], result).free

    def changes(self) -> Iterator[Change]:
        """Changes that fit, least loss first. Later ones are not tried until they are asked for."""
        if any(is_beyond_code(limit) for v in self.variants for limit in v.overflows):
            return
        copies = sum((possible_steps(v) for v in self.variants if not v.ok), Counter[Step]())
        steps = [step for step, _ in copies.most_common()]
        singles = [Change((step,)) for step in steps[:MAX_SINGLE_TRIALS]]
        enough = sorted(filter(self.fits, singles), key=self.room, reverse=True)
        yield from enough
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

        One that costs bytes alone may save them with others: the outliner shares the bodies of two
        unrolled loops, and no longer can when one is rolled.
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
        built = [self.build(Change(steps), variant) for variant in self.variants]
        variants = [variant for variant in built if variant is not None]
        dropped = fewest_zones(variants) if len(variants) == len(built) else None
        if not dropped:
            return None
        # Alignment in a user's linker script can swallow what a zone frees.
        everything = [(z.name, z.core) for variant in variants for z in variant.zones if z.on]
        tries = (Change(steps, tuple(name_zones(z, variants))) for z in (dropped, everything))
        return next(filter(self.fits, tries), None)

    def offers(self) -> list[Change]:
        """A few changes, with the best of each kind among them."""
        changes = list(self.changes())
        best = {(c.steps[:1] and c.steps[0].option, bool(c.zones)): c for c in reversed(changes)}
        chosen = list(dict.fromkeys([*best.values(), *changes]))[:MAX_OFFERED]
        return [change for change in changes if change in chosen]

    def with_fixes(self, variant: Variant, changes: Sequence[Change], caveat: str = "") -> Variant:
        fixes = []
        for change in changes:
            result = self.build(change, variant)
            assert result is not None
            arguments = change.arguments(variant.options)
            fixes.append(Fix(change.summary() + caveat, arguments, _freed(variant, result).free))
        return variant._replace(fixes=tuple(fixes))

    def adopt(self, variant: Variant, change: Change | None) -> Variant:
        result = None if change is None else self.build(change, variant)
        if change is None or result is None:
            return variant
        limit = _freed(variant, result)
        over = next(-x.free for x in variant.overflows if x.name == limit.name)
        done = f"{change.summary(done=True)}, which leaves {limit.free:,} free"
        note = f"was {over:,} bytes over {limit.name}; {done}"
        return result._replace(notes=(note,))
