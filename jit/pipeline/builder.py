"""One variant's way through the stages, with the cache asked before each.

    request -> Plan -> Recipe -> key -> Binaries -> limits -> Variant

A request is a file's bytes and the options. Which other files matter is known only once the front
end has run, so a Plan and a Recipe each list the files that it looked for, and hold for as long as
those are unchanged. That is how a hit is decided without the front end.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeVar

from ttc.cache.keys import Inputs, key_of
from ttc.cache.store import Store
from ttc.cache.tiers import Cache, Kind, Recent
from ttc.chips.chip import CHIPS
from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.link.linked import Linked
from ttc.pipeline import inputs
from ttc.pipeline.options import Options
from ttc.pipeline.products import (
    FIRMWARE,
    PLANS,
    PROGRAMS,
    RECIPES,
    VARIANTS,
    Binaries,
    Job,
    Plan,
    Recipe,
)
from ttc.pipeline.result import Image, Variant, ZonePrice
from ttc.pipeline.selector import Selector
from ttc.pipeline.source import Target, checksum, read, read_linker_script
from ttc.size.limits import Limit, check_limits, stack_use

Answer = TypeVar("Answer", bound=Plan | Recipe)
_ANSWERS_PER_REQUEST = 8
_LAUNCHES_REMEMBERED = 1024


class _Remembered(NamedTuple):
    variant: Variant
    files: tuple[tuple[str, str | None], ...]  # each path, and its checksum


class Builder:
    def __init__(self, cache: bool | Store = True) -> None:
        self.cache = Cache(Store.default() if cache is True else cache or None)
        self._remembered: Recent[tuple[object, ...], _Remembered] = Recent(_LAUNCHES_REMEMBERED)

    @staticmethod
    def shared() -> "Builder":
        """This process's builder for the cache that the environment names."""
        return _shared(os.environ.get("TTC_CACHE_DIR"), os.environ.get("TTC_CACHE_SIZE"))

    def variant(self, target: Target, options: Options) -> Variant:
        """Build one kernel with one set of constants. Asking again only rereads its sources."""
        request = (target, os.path.isabs(target.path) or os.getcwd(), repr(options.exact()))
        known = self._remembered.recall(request)
        if known and all(checksum(read(path)) == was for path, was in known.files):
            return known.variant

        options.check()
        script = read_linker_script(options.linker_script)
        plan = self._plan(target, options._replace(sweep=False))
        jobs = _jobs(target, options, plan)
        check_consts(options, jobs)
        if len(jobs) > 1:
            names = ", ".join(f"{target.path}::{name}" for name, _ in plan.variants)
            message = f"{target.path} holds {len(jobs)} kernels"
            raise Error(Diagnostic("E0605", message, Span(target.path), f"name one: {names}"))
        recipe = self.recipe(jobs[0])
        variant = self._build(jobs[0], recipe)

        files = target.paths({**plan.probes, **recipe.probes})
        if script:
            files[os.path.abspath(script.path)] = script.checksum
        self._remembered.keep(
            request, _Remembered(variant._replace(cached=True), (*files.items(),))
        )
        return variant

    def plan(self, target: Target, options: Options) -> list[Job]:
        """A job for each kernel of the target, or with `options.sweep` for each of its variants."""
        return _jobs(target, options, self._plan(target, options))

    def build(self, job: Job) -> Variant:
        return self._build(job, self.recipe(job))

    def cached(self, job: Job) -> Variant | None:
        """The variant, if having it takes no work."""
        recipe = self._recall(RECIPES, inputs.recipe_key(job), job.target)
        binaries = recipe and self.cache.get(VARIANTS, key_of(variant_inputs(job, recipe)))
        return self._assemble(job, recipe, binaries, cached=True) if recipe and binaries else None

    def firmware(self, arch: str) -> Mapping[str, Image]:
        key = inputs.firmware_key(arch)
        return {
            core: Image(x.elf, x.text, x.data, 0, self.cache.path(FIRMWARE, key, f"{core}.elf"))
            for core, x in self._linked_firmware(arch).items()
        }

    def recipe(self, job: Job) -> Recipe:
        def compile_kernel() -> Recipe:
            from ttc.pipeline import stages

            recipe, units = stages.compile_kernel(job, self.cache)
            self.cache.put(PROGRAMS, key_of(recipe.inputs), units)
            return recipe

        return self._answer(RECIPES, inputs.recipe_key(job), job.target, compile_kernel)

    def link(self, job: Job, recipe: Recipe) -> tuple[Recipe, Binaries]:
        """The recipe comes back too: if its code was evicted, it is made anew from the source."""
        from ttc.pipeline import stages

        options = job.options
        units = self.cache.get(PROGRAMS, key_of(recipe.inputs))
        if units is None:
            recipe, units = stages.compile_kernel(job, self.cache)
            self.cache.put(PROGRAMS, key_of(recipe.inputs), units)
        script = read_linker_script(options.linker_script)
        firmware = self._linked_firmware(options.arch)
        cores = stages.link_variant(options, recipe, units, firmware, script, self.cache)
        return recipe, Binaries(inputs.of_variant(options, recipe, script), cores)

    def adopt(self, job: Job, recipe: Recipe, binaries: Binaries) -> Variant:
        """Keep what was just linked, here or on another machine."""
        from ttc.cache.entries import Summary

        target, options = job
        script = options.linker_script and os.path.abspath(options.linker_script)
        summary = Summary(
            recipe.interface.name,
            os.path.abspath(target.path) if target.text is None else target.path,
            options.arch,
            recipe.interface.consts,
            options._replace(linker_script=script)._asdict(),
            binaries.inputs,
            {core: linked.text + linked.data for core, linked in binaries.cores.items()},
            {x.name: (x.used, x.limit) for x in self._limits(options, recipe, binaries.cores)},
        )
        self._answer(RECIPES, inputs.recipe_key(job), target, lambda: recipe)
        self.cache.put(
            VARIANTS, key_of(binaries.inputs), binaries._replace(summary=summary._asdict())
        )
        return self._assemble(job, recipe, binaries, cached=False)

    def _build(self, job: Job, recipe: Recipe) -> Variant:
        if binaries := self.cache.get(VARIANTS, key_of(variant_inputs(job, recipe))):
            return self._assemble(job, recipe, binaries, cached=True)
        return self.adopt(job, *self.link(job, recipe))

    def _plan(self, target: Target, options: Options) -> Plan:
        options = options.exact()

        def plan_variants() -> Plan:
            from ttc.pipeline import stages

            return stages.plan_variants(target, options)

        return self._answer(PLANS, inputs.plan_key(target, options), target, plan_variants)

    def _linked_firmware(self, arch: str) -> Mapping[str, Linked]:
        def build_firmware() -> Mapping[str, Linked]:
            from ttc.pipeline import stages

            return stages.build_firmware(arch, self.cache)

        return self.cache.through(FIRMWARE, inputs.firmware_key(arch), build_firmware)

    def _recall(self, kind: Kind[tuple[Answer, ...]], key: str, target: Target) -> Answer | None:
        return next(
            (a for a in self.cache.get(kind, key) or () if target.still_has(a.probes)), None
        )

    def _answer(
        self, kind: Kind[tuple[Answer, ...]], key: str, target: Target, make: Callable[[], Answer]
    ) -> Answer:
        answer = self._recall(kind, key, target)
        if answer is None:
            answer = make()
            earlier = self.cache.get(kind, key) or ()
            self.cache.put(kind, key, (answer, *earlier[: _ANSWERS_PER_REQUEST - 1]))
        return answer

    def _limits(
        self, options: Options, recipe: Recipe, cores: Mapping[str, Linked]
    ) -> tuple[Limit, ...]:
        firmware = self._linked_firmware(options.arch)
        return check_limits(CHIPS[options.arch], firmware, cores, recipe.interface, options.limits)

    def _assemble(self, job: Job, recipe: Recipe, binaries: Binaries, cached: bool) -> Variant:
        """No verdict is ever taken from the cache: the limits are checked here, hit or miss."""
        target, options = job
        key = key_of(binaries.inputs)
        selector = Selector.parse(options.profile)
        linked_firmware = self._linked_firmware(options.arch)
        firmware = self.firmware(options.arch)
        cores = {
            core: Image(
                linked.elf,
                linked.text,
                linked.data,
                stack_use(linked_firmware[core], linked),
                self.cache.path(VARIANTS, key, f"{core}.elf"),
                firmware[core].elf,
            )
            for core, linked in binaries.cores.items()
        }
        zones = tuple(
            ZonePrice(name, core, selector.selects(name, core), price)
            for core, linked in binaries.cores.items()
            for name, price in linked.zones.items()
        )
        return Variant(
            kernel=recipe.interface.name,
            arch=options.arch,
            consts=recipe.interface.consts,
            key=key,
            cached=cached,
            target=target,
            options=options,
            interface=recipe.interface,
            shrinkable=recipe.shrinkable,
            cores=cores,
            firmware=firmware,
            limits=self._limits(options, recipe, binaries.cores),
            zones=zones,
            sources={name: target.path_of(name) for name, found in recipe.probes.items() if found},
        )


def variant_inputs(job: Job, recipe: Recipe) -> Inputs:
    return inputs.of_variant(job.options, recipe, read_linker_script(job.options.linker_script))


def check_consts(options: Options, jobs: Iterable[Job]) -> None:
    """Refuse a pinned constant that none of a command's kernels has."""
    declared = {name: None for job in jobs for name in job.options.consts}
    for name in options.consts:
        if name not in declared:
            known = f"the constants are {', '.join(declared)}" if declared else None
            nearest = suggest(name, declared)
            notes = () if nearest else ("a parameter before `*` gets its value at each launch",)
            help = nearest or known or f"declare it as `*, {name}: Const[int]`"
            message = f"no kernel has a constant `{name}`"
            raise Error(Diagnostic("E0607", message, help=help, notes=notes))


def _jobs(target: Target, options: Options, plan: Plan) -> list[Job]:
    return [
        Job(target._replace(kernel=kernel), options._replace(consts=consts, sweep=False))
        for kernel, consts in plan.variants
    ]


@lru_cache(maxsize=4)
def _shared(*_environment: str | None) -> Builder:
    return Builder()
