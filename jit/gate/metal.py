"""The gate on C++ kernels: two tt-metal caches, or one and a saved report."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ttc.abi.archs import abi_of
from ttc.chips.chip import CHIPS, L1_ALIGNMENT
from ttc.diagnostics import Diagnostic, Error, Span
from ttc.gate.baseline import read_baseline
from ttc.gate.blame import blame
from ttc.gate.git import Waiver
from ttc.gate.measure import command
from ttc.gate.ops import Op, read_ops
from ttc.gate.settings import Settings, names_kernel
from ttc.gate.verdict import Line, Report, Row, Subject, Verdict, judge, with_lines
from ttc.link.limits.check import overridden
from ttc.link.limits.model import Limit
from ttc.size.read import metal
from ttc.size.read.binary import read_binary
from ttc.size.read.metal_inputs import INLINE, is_part_of_metal

Name = tuple[str, str]
"""A kernel or an op, and a limit."""

_UPPER_BOUND = (
    "this is an upper bound, since the op runs different kernels on different cores and the CSV "
    "does not say which share a core. If it does fit, raise `limits.program` in its override"
)


class Usage(NamedTuple):
    """One limit of a C++ kernel, and the binary that it was measured on."""

    limit: Limit
    arch: str | None = None
    elf: Path | None = None
    stem: str = ""  # of its folder in the cache, which all inline sources share
    is_upper_bound: bool = False


class MetalCache(NamedTuple):
    """What the gate keeps of one tt-metal cache."""

    largest: Mapping[Name, Usage]
    loaded: Mapping[str, Mapping[str, int]]
    """For each `<name>/<hash>`, what each RISC's binary takes of the kernel config buffer."""
    problems: tuple[Diagnostic, ...]
    of_runtime: set[str]
    """The names of the kernels that are part of tt-metal itself."""


class MetalRequest(NamedTuple):
    """Which tt-metal cache the gate is asked to check, and against what."""

    folder: str
    base: str | None
    ops: str | None
    settings: Settings
    policy: Mapping[str, Any]
    waivers: tuple[Waiver, ...]
    l1_base: int | None = None
    """Where the kernel config buffer ends, if not where it does on ttnn's usual device."""


def check_metal(request: MetalRequest) -> Report:
    """Judge each kernel by its largest variant in the cache."""
    overrides = request.settings.overrides
    ops = None if request.ops is None else read_ops(request.ops)
    cache = _read_cache(request.folder)
    if not cache.largest and not cache.problems:
        help = "name the folder that TT_METAL_CACHE pointed to, after the tests have run"
        raise Error(Diagnostic("E0705", f"{request.folder} holds no tt-metal build", help=help))
    archs = (usage.arch for usage in cache.largest.values() if usage.arch in CHIPS)
    arch = next(archs, None) or "wormhole"
    room = abi_of(arch, "metal", request.l1_base).config.size
    new = {**cache.largest, **_programs(ops or [], cache, room, from_csv=True)}
    old = {} if request.base is None else _read_base(request.base, ops or [], room)

    def lines(row: Row) -> tuple[Line, ...]:
        before, after = (side.get((row.subject.kernel, row.name)) for side in (old, new))
        binaries = ([read_binary(x.elf)] if x and x.elf else [] for x in (before, after))
        return blame(next(binaries), next(binaries), lambda _: None, lambda _: None)

    named = (x for x in cache.of_runtime for glob, _ in overrides if names_kernel(glob, x, x))
    passed_over = cache.of_runtime.difference(named)
    judged = (
        row
        for row in _rows(request, new, old)
        if row.verdict is Verdict.OVER or row.subject.kernel not in passed_over
    )
    rows = with_lines(judged, lines)
    if ops is None:
        subject = Subject("", "every program", (), None, None, "metal")
        rows.append(Row(subject, Limit("", "program", 0, room), None, Verdict.NOT_CHECKED))
        note = "`program` is not checked: a cache does not say which kernels form one; give --ops"
    else:
        note = "`program` leaves out arguments, semaphores and buffers, which the op CSV lacks"
    checked = {kernel for kernel, _ in new}
    removed = {kernel for kernel, name in old if kernel not in checked and name != "program"}
    problems = cache.problems
    if request.base is not None and not old.keys() & new.keys():
        message = f"growth is not checked: {request.base} has none of these kernels"
        problems += (Diagnostic("E0705", message, severity="warning"),)
    return Report(
        tuple(rows),
        problems,
        request.base,
        tuple(sorted(removed)),
        waivers=request.waivers,
        notes=(note, *_notes(request.settings, passed_over, checked)),
    )


def _notes(settings: Settings, passed_over: set[str], checked: set[str]) -> Iterator[str]:
    policies = [settings.for_kernel(kernel, kernel) for kernel in checked]
    if any(x.max_l1_growth or x.min_l1_headroom or x.max_slowdown for x in policies):
        yield "L1 and cycles are not checked: a cache has neither buffers nor arguments"
    if passed_over:
        yield f"held to their limits alone, being tt-metal's own: {', '.join(sorted(passed_over))}"
    if unnamed := sum(kernel.startswith(INLINE) for kernel in checked):
        yield (
            f"inline sources with no name ({unnamed:,}) count as new kernels once they are edited: "
            'start each with `#line 1 "NAME.cpp"` to have its growth checked'
        )


def _rows(
    request: MetalRequest, new: Mapping[Name, Usage], old: Mapping[Name, Usage]
) -> Iterator[Row]:
    for (kernel, name), usage in new.items():
        policy = request.settings.for_kernel(usage.stem or kernel, kernel).changed(request.policy)
        subject = Subject("", kernel, (), usage.arch, None, "metal")
        base = old[kernel, name].limit.used if (kernel, name) in old else None
        (limit,) = overridden([usage.limit], policy.limits)
        row = judge(subject, limit, base, policy, bool(request.waivers))
        if row.reason and usage.is_upper_bound:
            row = row._replace(reason=f"{row.reason}; {_UPPER_BOUND}")
        yield row._replace(
            command=row.reason and _reproduce(request, usage, old.get((kernel, name)))
        )


def _reproduce(request: MetalRequest, new: Usage, old: Usage | None) -> str:
    if new.elf is None:
        base = [] if request.base is None else ["--metal-base", request.base]
        return command("gate", [], ["--metal", request.folder, *base, "--ops", str(request.ops)])
    against = ["--diff", str(old.elf)] if old and old.elf else []
    return command("size", [str(new.elf)], ["--by", "line", *against])


def _read_cache(folder: str) -> MetalCache:
    if not os.path.isdir(folder):
        raise Error(Diagnostic("E0705", f"there is no folder `{folder}`"))
    largest: dict[Name, Usage] = {}
    loaded: dict[str, dict[str, int]] = {}
    problems, of_runtime, of_user = [], set[str](), set[str]()
    for build in metal.scan(folder):
        stem = build.name if build.firmware else build.folder.parent.name
        (of_runtime if is_part_of_metal(build.folder) else of_user).add(build.name)
        if build.unfinished or not build.elfs:
            riscs = f" for {', '.join(build.unfinished)}" if build.unfinished else ""
            message = f"the build of {build.label} left no ELF{riscs}"
            help = (
                "it failed to compile or to link, as when it overflows: see the log in its folder"
            )
            problems.append(Diagnostic("E0706", message, Span(str(build.folder)), help))
        for elf in build.elfs.values():
            try:
                binary = read_binary(elf)
            except Error as error:
                problems.append(error.diagnostic)
                continue
            sizes = loaded.setdefault(build.reference, {})
            sizes[binary.risc] = max(binary.loaded, sizes.get(binary.risc, 0))
            for name, limit in {x.name: x for x in (*binary.usage, *binary.limits)}.items():
                _keep_largest(largest, (build.name, name), Usage(limit, binary.arch, elf, stem))
    return MetalCache(largest, loaded, tuple(problems), of_runtime - of_user)


def _keep_largest(largest: dict[Name, Usage], name: Name, usage: Usage) -> None:
    """Variants may have different limits, and a smaller one that overflows must not be hidden."""

    def rank(usage: Usage) -> tuple[bool, int]:
        return usage.limit.free < 0, usage.limit.used

    largest[name] = max(largest.get(name, usage), usage, key=rank)


def _programs(ops: Sequence[Op], cache: MetalCache, room: int, from_csv: bool) -> dict[Name, Usage]:
    """Sizes come from the cache where it has all of an op's kernels: the CSV may be older."""
    largest: dict[Name, Usage] = {}
    for op in ops:
        if op.builds and all(build in cache.loaded for build in op.builds):
            builds = [cache.loaded[build] for build in op.builds]
            riscs = {risc for sizes in builds for risc in sizes if "erisc" not in risc}
            used = sum(max(sizes.get(risc, 0) for sizes in builds) for risc in riscs)
        elif not from_csv:
            continue
        elif op.sizes:
            used = sum(size + -size % L1_ALIGNMENT for size in op.sizes)
        else:
            message = f"{op.name} has no sizes in the op CSV, and its kernels are not in the cache"
            raise Error(Diagnostic("E0707", message, op.span, "take both from the same run"))
        usage = Usage(Limit("", "program", used, room), is_upper_bound=op.has_groups)
        _keep_largest(largest, (op.name, "program"), usage)
    return largest


def _read_base(base: str, ops: Sequence[Op], room: int) -> Mapping[Name, Usage]:
    if os.path.isdir(base):
        cache = _read_cache(base)
        return {**cache.largest, **_programs(ops, cache, room, from_csv=False)}
    saved = read_baseline(base, of_metal=True).used.items()
    used = {(subject.kernel, name): n for subject, rows in saved for name, n in rows.items()}
    return {name: Usage(Limit.named(name[1], n, 0)) for name, n in used.items()}
