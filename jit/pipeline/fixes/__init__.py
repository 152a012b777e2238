"""Makes an overflowing build fit, or finds the arguments that would. Each has been built.

A fix is appended to a whole command, so it must serve every variant of that command. `--fit` and
a launch change one variant at a time, and each loses only what it must.
"""

from collections.abc import Callable, Sequence

from ttc.diagnostics import Error
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.fixes.change import Change
from ttc.pipeline.fixes.search import Search, excess, freed
from ttc.pipeline.result import Fix, Result, Variant

MAX_SEARCHED_ALONE = 4  # the worst variants of each kernel, when no fix serves a whole command


def with_fixes(
    builder: Builder, result: Result, options: Options, command: Callable[[Options], Result]
) -> list[Variant]:
    """A command's variants after `--fit`, or else with their fixes.

    `result` is `command(options)`, and a fix is kept only if `command` succeeds with it.
    """

    def succeeds(change: Change) -> bool:
        try:
            return command(change.applied_to(options)).ok
        except Error:  # as when pinning a constant takes away the zone that --profile names
            return False

    variants = result.variants
    if options.fit:
        return [fit(builder, variant) for variant in variants]
    together = Search(builder, variants)
    if not result.failure and (changes := list(filter(succeeds, together.offers()))):
        return [v if v.ok else _offering(v, together, changes) for v in variants]

    over = sorted((variant for variant in variants if not variant.ok), key=excess, reverse=True)
    kernels = {variant.target for variant in over}

    def alone(variant: Variant) -> Variant:
        if variant not in [v for v in over if v.target == variant.target][:MAX_SEARCHED_ALONE]:
            return variant
        search = Search(builder, [variant])
        offers = search.offers()
        pins = _pins(variant, variants)
        can_succeed = pins and len(kernels) == 1 and not result.failure
        pinned = [change._replace(pins=pins) for change in offers if can_succeed]
        if changes := list(filter(succeeds, pinned)):
            return _offering(variant, search, changes)
        return _unfixed(variant, search)._replace(fixable_alone=bool(offers))

    return [variant if variant.ok else alone(variant) for variant in variants]


def fit(builder: Builder, variant: Variant) -> Variant:
    """The variant after the fix that loses least: smaller code first, then zones."""
    if variant.ok:
        return variant
    search = Search(builder, [variant])
    return _after(variant, search, next(search.changes(), None))


def drop_zones(builder: Builder, variant: Variant) -> Variant:
    """The same code with the fewest zones off; unchanged if that cannot make it fit."""
    search = Search(builder, [variant])
    return _after(variant, search, search.with_fewer_zones(()))


def _pins(variant: Variant, variants: Sequence[Variant]) -> tuple[tuple[str, str], ...]:
    """The constants in which it differs from its kernel's other variants, as `-D` spells them."""
    family = [other for other in variants if other.target == variant.target]
    return tuple(
        (name, str(value))
        for name, value in variant.consts.items()
        if any(other.consts[name] != value for other in family)
    )


def _offering(variant: Variant, search: Search, changes: Sequence[Change]) -> Variant:
    fixes = (
        Fix(change.summary(), change.arguments(variant.options), search.room(change, variant))
        for change in changes
    )
    return variant._replace(fixes=tuple(fixes), search_ran_out=search.ran_out)


def _unfixed(variant: Variant, search: Search) -> Variant:
    return variant._replace(
        unsafe_fixes=tuple(map(str, search.unsafe)), search_ran_out=search.ran_out
    )


def _after(variant: Variant, search: Search, change: Change | None) -> Variant:
    result = None if change is None else search.build(change, variant)
    if change is None or result is None:
        return _unfixed(variant, search)
    limit = freed(variant, result)
    over = next(-x.free for x in variant.overflows if x.name == limit.name)
    done = f"{change.summary(done=True)}, which leaves {limit.free:,} free"
    return result._replace(notes=(f"was {over:,} bytes over {limit.name}; {done}",))
