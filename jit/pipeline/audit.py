"""Questions to the cache that take a build to answer: why a miss, and is an entry right?"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from ttc.cache.entries import Entry, entries
from ttc.cache.eviction import Eviction, evictions
from ttc.cache.explain import Difference, differences, nearest, recompiled_riscs
from ttc.cache.keys import key_of, toolchain
from ttc.cache.store import Damaged, ReadOnlyStore, Store
from ttc.diagnostics import Error
from ttc.options.labels import label
from ttc.options.model import Options
from ttc.pipeline.builder import Builder, check_consts, variant_inputs
from ttc.pipeline.source import Target, read

State = Literal["hit", "miss", "evicted", "damaged"]


class Explanation(NamedTuple):
    """Why a variant is, or is not, in the cache."""

    label: str
    key: str
    state: State
    eviction: Eviction | None
    nearest: Entry | None
    """On a hit, the nearest of the entries that were there before this one."""
    differences: list[Difference]
    recompiled: list[str]
    """The RISCs whose code differs from the nearest entry's."""


def why(store: Store, target: Target, options: Options) -> Iterator[Explanation]:
    """What `ttc build` would find for each variant. Nothing is written, and no hit is counted."""
    builder = Builder(ReadOnlyStore(store.root))
    jobs = builder.plan(target, options)
    check_consts(options, jobs)
    path, kernels = os.path.abspath(target.path), {job.target.kernel for job in jobs}
    related = [e for e in entries(store) if e.summary.kernel in kernels or e.summary.file == path]
    evicted = evictions(store)
    manifests = [builder.manifest(job) for job in jobs]
    options.profile.check({zone for manifest in manifests for zone in manifest.zones})
    for job, manifest in zip(jobs, manifests, strict=True):
        inputs = variant_inputs(job, manifest)
        key = key_of(inputs)
        state = _state(store, key, key in evicted)
        written = next((entry.written for entry in related if entry.key == key), float("inf"))
        others = [entry for entry in related if entry.key != key and entry.written <= written]
        near = nearest(inputs, path, others) if state in ("hit", "miss") else None
        old = near.summary.inputs if near else inputs
        name = label(str(job.target.kernel), job.options.consts)
        eviction = evicted[key] if state == "evicted" else None
        changes = differences(old, inputs), recompiled_riscs(old, inputs)
        yield Explanation(name, key, state, eviction, near, *changes)


def rebuild(variants: Sequence[Entry]) -> Iterator[tuple[Entry, list[str] | None]]:
    """Each entry with the RISCs whose bytes a fresh build does not repeat.

    None instead if its inputs can no longer be had: the source or ttc has changed.
    """
    builder = Builder(cache=False)
    for entry in variants:
        summary = entry.summary
        fresh = None
        is_ours = toolchain().items() <= summary.inputs.items()
        if is_ours and summary.options.keys() == {*Options._fields}:
            with suppress(Error):
                options = Options.from_environment(**summary.options)
                fresh = builder.variant(Target(summary.file, summary.kernel), options)
        if fresh is None or fresh.key != entry.key:
            yield entry, None
        else:
            yield entry, [c for c, x in fresh.cores.items() if read(entry.elfs[c]) != x.binary]


def _state(store: Store, key: str, was_evicted: bool) -> State:
    try:
        store.read("variants", key)
    except Damaged:
        return "damaged"
    except OSError:
        return "evicted" if was_evicted else "miss"
    return "hit"
