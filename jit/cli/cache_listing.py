"""A cache folder as rows, whether ttc or tt-metal wrote it."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ttc.cache.entries import Entry, entries
from ttc.cache.explain import Multiplier, multipliers
from ttc.cache.store import Store
from ttc.diagnostics import Error
from ttc.link.limits.model import Limit, tightest
from ttc.size.read import metal


class Listed(NamedTuple):
    """One cached build."""

    kernel: str
    consts: dict[str, Any]
    arch: str | None
    modes: str
    """The runtime unless it is ttc's, and the instruments; in tt-metal's cache, the build key."""
    key: str
    bytes: dict[str, int]
    tightest: Limit | None
    hits: int | None
    """tt-metal does not count them."""
    written: float
    used: float
    problem: str | None = None
    runtime: str = "metal"


class KernelStats(NamedTuple):
    """The totals of one kernel's cached builds."""

    kernel: str
    variants: int
    bytes: int
    hits: int | None
    multipliers: list[Multiplier]


def is_metal(store: Store) -> bool:
    """Whether the folder is tt-metal's cache, and not ttc's."""
    return not os.path.isdir(store.folder) and metal.is_metal_cache(store.root)


def listed(store: Store, kernels: str = "*") -> Iterator[Listed]:
    """The variants of the kernels whose names match a glob."""
    if is_metal(store):
        builds = metal.scan(store.root)
        return (_from_metal(build) for build in builds if fnmatchcase(build.name, kernels))
    return (_from_entry(e) for e in entries(store) if fnmatchcase(e.summary.kernel, kernels))


def stats(store: Store) -> list[KernelStats]:
    """For each kernel, how many variants it has and what multiplies them. The most come first."""
    found = _metal_stats(store) if is_metal(store) else _own_stats(store)
    return sorted(found, key=lambda kernel: (-kernel.variants, kernel.kernel))


def _from_entry(entry: Entry) -> Listed:
    summary = entry.summary
    switches = ("--profile", "--profile-sync", "--watcher", "--dprint")
    on = [name[2:] for name in switches if summary.inputs.get(name, "off") != "off"]
    modes = " ".join(on if summary.runtime == "native" else [summary.runtime, *on])
    sizes = (
        summary.bytes,
        _tightest(summary.checked_limits()),
        entry.hits,
        entry.written,
        entry.used,
    )
    return Listed(
        summary.kernel,
        summary.consts,
        summary.arch,
        modes,
        entry.key,
        *sizes,
        None,
        summary.runtime,
    )


def _from_metal(build: metal.MetalBuild) -> Listed:
    from ttc.size.read.binary import read_binary  # pyelftools is slow to import

    key = build.hash or build.build_key
    row = Listed(
        build.name, {}, None, build.build_key, key, {}, None, None, build.mtime, build.mtime
    )
    try:
        binaries = [read_binary(path) for path in build.elfs.values()]
    except Error as error:
        return row._replace(problem=error.diagnostic.message)
    return row._replace(
        arch=next((binary.arch for binary in binaries if binary.arch), None),
        bytes={binary.risc: binary.text + binary.data for binary in binaries},
        tightest=_tightest([limit for binary in binaries for limit in binary.limits]),
        problem="no ELF: the build failed" if build.unfinished or not binaries else None,
    )


def _tightest(limits: list[Limit]) -> Limit | None:
    return tightest(limits) if limits else None


def _own_stats(store: Store) -> Iterator[KernelStats]:
    by_kernel: dict[str, list[Entry]] = {}
    for entry in entries(store):
        by_kernel.setdefault(entry.summary.kernel, []).append(entry)
    for kernel, group in by_kernel.items():
        size, hits = sum(entry.size for entry in group), sum(entry.hits for entry in group)
        yield KernelStats(kernel, len(group), size, hits, multipliers(group))


def _metal_stats(store: Store) -> Iterator[KernelStats]:
    """tt-metal keeps only hashes of its inputs, so those are all that can be told apart."""
    by_kernel: dict[str, list[metal.MetalBuild]] = {}
    for build in metal.scan(store.root):
        by_kernel.setdefault(build.name, []).append(build)
    for kernel, group in by_kernel.items():
        build_keys = [build.build_key for build in group]
        counts = {
            "compile-time arguments, defines or formats": max(map(build_keys.count, {*build_keys})),
            "build key (device set-up, profiler or watcher)": len({*build_keys}),
        }
        varying = [Multiplier(label, count) for label, count in counts.items() if count > 1]
        size = sum(elf.stat().st_size for build in group for elf in build.elfs.values())
        yield KernelStats(kernel, len(group), size, None, sorted(varying, key=lambda m: -m.values))
