"""One variant's way through the stages, with the cache asked before each.

    request -> VariantList -> Manifest -> key -> Binaries -> limits -> Variant

A request is a file's bytes and the options. Which other files matter is known only once the front
end has run, so a VariantList and a Manifest each list the files that it looked for, and hold
while those are unchanged. That is how a hit is decided without the front end.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ttc.abi.archs import abi_of
from ttc.cache.keys import Inputs, key_of
from ttc.cache.store import Store
from ttc.cache.tiers import Cache, Kind
from ttc.chips.chip import firmware_of
from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.link.limits.check import check_limits, stack_use
from ttc.link.limits.model import Limit
from ttc.link.linked import Linked
from ttc.link.unit import Unit
from ttc.options.model import Options
from ttc.pipeline import inputs
from ttc.pipeline.products import (
    FIRMWARE,
    MANIFESTS,
    PLANS,
    PROGRAMS,
    VARIANTS,
    Binaries,
    Job,
    Manifest,
    VariantList,
)
from ttc.pipeline.result import Image, Variant, ZonePrice
from ttc.pipeline.source import Dependencies, Target, checksum, read, read_linker_script
from ttc.support import environment
from ttc.support.lazy import LazyModule
from ttc.support.recent import Recent

if TYPE_CHECKING:
    from ttc.pipeline import stages
else:
    stages = LazyModule("ttc.pipeline.stages")  # a cache hit never loads it

Candidate = TypeVar("Candidate", bound=VariantList | Manifest)
_CANDIDATES_PER_REQUEST = 8
_LAUNCHES_REMEMBERED = 1024


class _Remembered(NamedTuple):
    variant: Variant
    files: Dependencies  # by their paths


class Builder:
    """Builds variants against one cache."""

    def __init__(self, cache: bool | Store = True) -> None:
        self.cache = Cache(Store.default() if cache is True else cache or None)
        self._remembered: Recent[tuple[object, ...], _Remembered] = Recent(_LAUNCHES_REMEMBERED)

    @staticmethod
    def shared() -> "Builder":
        """This process's builder for the cache that the environment names."""
        return _shared(environment.CACHE_DIR.text, environment.CACHE_SIZE.text)

    def variant(self, target: Target, options: Options) -> Variant:
        """Build one kernel with one set of constants. Asking again only rereads its sources."""
        request = (target, os.path.isabs(target.path) or os.getcwd(), repr(options.exact()))
        known = self._remembered.recall(request)
        if known and all(checksum(read(path)) == was for path, was in known.files.items()):
            return known.variant

        script = read_linker_script(options.linker_script)
        plan = self._plan(target, options._replace(sweep=False))
        jobs = _jobs(target, options, plan)
        check_consts(options, jobs)
        if len(jobs) > 1:
            names = ", ".join(f"{target.path}::{name}" for name, _ in plan.variants)
            message = f"{target.path} holds {len(jobs)} kernels"
            raise Error(Diagnostic("E0605", message, Span(target.path), f"name one: {names}"))
        manifest = self.manifest(jobs[0])
        variant = self._build(jobs[0], manifest)

        files = target.paths({**plan.dependencies, **manifest.dependencies})
        if script:
            files[os.path.abspath(script.path)] = script.checksum
        self._remembered.keep(request, _Remembered(variant._replace(cached=True), files))
        return variant

    def plan(self, target: Target, options: Options) -> list[Job]:
        """A job for each kernel of the target, or with `options.sweep` for each of its variants."""
        return _jobs(target, options, self._plan(target, options))

    def build(self, job: Job) -> Variant:
        """The job's variant, from the cache if it is there."""
        return self._build(job, self.manifest(job))

    def cached(self, job: Job) -> Variant | None:
        """The variant, if having it takes no work."""
        manifest = self._recall(MANIFESTS, inputs.manifest_key(job), job.target)
        binaries = manifest and self.cache.get(VARIANTS, key_of(variant_inputs(job, manifest)))
        return manifest and binaries and self._make_variant(job, manifest, binaries, cached=True)

    def firmware(self, arch: str, runtime: str = "native") -> Mapping[str, Image]:
        """Each RISC's firmware, which is built once for a chip. Of tt-metal's there is none."""
        key = inputs.firmware_key(arch, runtime)
        return {
            risc: Image(x.elf, x.text, x.data, 0, self.cache.path(FIRMWARE, key, f"{risc}.elf"))
            for risc, x in self._linked_firmware(arch, runtime).items()
            if x.elf
        }

    def manifest(self, job: Job) -> Manifest:
        """What the front end makes of a job, which is compiled if need be."""
        key = inputs.manifest_key(job)
        return self._recall_or_make(MANIFESTS, key, job.target, lambda: self._compile(job)[0])

    def link(self, job: Job, manifest: Manifest) -> tuple[Manifest, Binaries]:
        """The manifest comes back too: if its code was evicted, it is made anew from the source."""
        options = job.options
        units = self.cache.get(PROGRAMS, key_of(manifest.inputs))
        if units is None:
            manifest, units = self._compile(job)
        script = read_linker_script(options.linker_script)
        firmware = self._linked_firmware(options.arch, options.runtime)
        riscs = stages.link_variant(options, manifest, units, firmware, script, self.cache)
        return manifest, Binaries(inputs.of_variant(options, manifest, script), riscs)

    def store(self, job: Job, manifest: Manifest, binaries: Binaries) -> Variant:
        """Keep what was just linked, here or on another machine."""
        from ttc.cache.summary import Summary

        target, options = job
        script = options.linker_script and os.path.abspath(options.linker_script)
        summary = Summary(
            manifest.interface.name,
            os.path.abspath(target.path) if target.text is None else target.path,
            options.arch,
            manifest.interface.consts,
            options._replace(linker_script=script)._asdict(),
            binaries.inputs,
            {risc: linked.text + linked.data for risc, linked in binaries.riscs.items()},
            {x.name: (x.used, x.limit) for x in self._limits(options, manifest, binaries.riscs)},
        )
        self._recall_or_make(MANIFESTS, inputs.manifest_key(job), target, lambda: manifest)
        self.cache.put(
            VARIANTS, key_of(binaries.inputs), binaries._replace(summary=summary._asdict())
        )
        return self._make_variant(job, manifest, binaries, cached=False)

    def _build(self, job: Job, manifest: Manifest) -> Variant:
        if binaries := self.cache.get(VARIANTS, key_of(variant_inputs(job, manifest))):
            return self._make_variant(job, manifest, binaries, cached=True)
        return self.store(job, *self.link(job, manifest))

    def _compile(self, job: Job) -> tuple[Manifest, Mapping[str, Unit]]:
        manifest, units = stages.compile_kernel(job, self.cache)
        return manifest, self.cache.put(PROGRAMS, key_of(manifest.inputs), units)

    def _plan(self, target: Target, options: Options) -> VariantList:
        options = options.exact()
        key = inputs.plan_key(target, options)
        return self._recall_or_make(
            PLANS, key, target, lambda: stages.plan_variants(target, options)
        )

    def _linked_firmware(self, arch: str, runtime: str) -> Mapping[str, Linked]:
        key, abi = inputs.firmware_key(arch, runtime), abi_of(arch, runtime, None)
        return self.cache.through(FIRMWARE, key, lambda: stages.build_firmware(abi, self.cache))

    def _recall(
        self, kind: Kind[tuple[Candidate, ...]], key: str, target: Target
    ) -> Candidate | None:
        return next(
            (a for a in self.cache.get(kind, key) or () if target.still_has(a.dependencies)), None
        )

    def _recall_or_make(
        self,
        kind: Kind[tuple[Candidate, ...]],
        key: str,
        target: Target,
        make: Callable[[], Candidate],
    ) -> Candidate:
        candidate = self._recall(kind, key, target)
        if candidate is None:
            candidate = make()
            earlier = self.cache.get(kind, key) or ()
            self.cache.put(kind, key, (candidate, *earlier[: _CANDIDATES_PER_REQUEST - 1]))
        return candidate

    def _limits(
        self, options: Options, manifest: Manifest, riscs: Mapping[str, Linked]
    ) -> tuple[Limit, ...]:
        firmware = self._linked_firmware(options.arch, options.runtime)
        return check_limits(options.abi, firmware, riscs, manifest.interface, options.limits)

    def _make_variant(
        self, job: Job, manifest: Manifest, binaries: Binaries, cached: bool
    ) -> Variant:
        """No verdict is ever taken from the cache: the limits are checked here, hit or miss."""
        target, options = job
        key = key_of(binaries.inputs)
        linked_firmware = self._linked_firmware(options.arch, options.runtime)
        firmware = self.firmware(options.arch, options.runtime)
        riscs = {
            risc: Image(
                linked.elf,
                linked.text,
                linked.data,
                stack_use(linked_firmware[firmware_of(risc)], linked),
                self.cache.path(VARIANTS, key, f"{risc}.elf"),
                firmware[firmware_of(risc)].elf if firmware else None,
                linked.wrapped,
            )
            for risc, linked in binaries.riscs.items()
        }
        zones = tuple(
            ZonePrice(name, risc, options.profile.selects(name, risc), price)
            for risc, linked in binaries.riscs.items()
            for name, price in linked.zones.items()
        )
        return Variant(
            kernel=manifest.interface.name,
            arch=options.arch,
            consts=manifest.interface.consts,
            key=key,
            cached=cached,
            target=target,
            options=options,
            interface=manifest.interface,
            shrinkable=manifest.shrinkable,
            cores=riscs,
            firmware=firmware,
            limits=self._limits(options, manifest, binaries.riscs),
            zones=zones,
            sources={
                name: target.path_of(name) for name, found in manifest.dependencies.items() if found
            },
        )


def variant_inputs(job: Job, manifest: Manifest) -> Inputs:
    """What the variant's key is made of, with the linker script as it is now."""
    return inputs.of_variant(job.options, manifest, read_linker_script(job.options.linker_script))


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


def _jobs(target: Target, options: Options, plan: VariantList) -> list[Job]:
    return [
        Job(target._replace(kernel=kernel), options._replace(consts=consts, sweep=False))
        for kernel, consts in plan.variants
    ]


@lru_cache(maxsize=4)
def _shared(*_environment: str | None) -> Builder:
    return Builder()
