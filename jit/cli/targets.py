"""The TARGET of `ttc size` and `ttc disasm`: a kernel file, an ELF, a cache key or a folder."""

import argparse
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ttc.cache.entries import find
from ttc.cache.store import Store
from ttc.chips.chip import firmware_of
from ttc.cli.options import build_from, options_from
from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.link.limits.check import overridden
from ttc.link.limits.model import Limit
from ttc.options.labels import label
from ttc.pipeline.result import Variant
from ttc.size.read import metal
from ttc.size.read.binary import MAGIC, Binary, parse_binary, read_binary
from ttc.size.read.files import Reader, read_source
from ttc.size.read.metal_inputs import linked_firmware
from ttc.size.report.build import Build
from ttc.support.installation import installed_file

HELP = "FILE[::KERNEL], a module, an ELF, a folder of ELFs, a cache key or a tt-metal cache folder"


def builds_of(target: str, args: argparse.Namespace) -> Iterator[Build]:
    """The target's builds one at a time, each with only the RISC that `args.core` names."""

    def is_chosen(risc: str) -> bool:
        return args.core in (risc, firmware_of(risc))  # `erisc` is both Ethernet cores

    riscs: dict[str, None] = {}
    for build in _builds(target, args):
        riscs |= dict.fromkeys(binary.risc for binary in build.binaries)
        if args.core:
            binaries = tuple(binary for binary in build.binaries if is_chosen(binary.risc))
            limits = tuple(x for x in build.limits if is_chosen(x.risc))
            build = build._replace(binaries=binaries, limits=limits)
        if build.binaries or build.warnings:
            yield build
    if args.core and not any(map(is_chosen, riscs)):
        help = suggest(args.core, riscs) or f"it has {', '.join(riscs) or 'none'}"
        raise Error(Diagnostic("E0505", f"`{target}` has no core `{args.core}`", help=help))


def is_source(target: str) -> bool:
    """Whether a target has to be built: it is a kernel file or a module."""
    return not (os.path.isdir(target) or _is_binary(target) or _is_key(target))


def _builds(target: str, args: argparse.Namespace) -> Iterable[Build]:
    overrides = options_from(args).limits
    if os.path.isdir(target):
        return _in_folder(Path(target), args.firmware, overrides)
    if _is_binary(target):
        return [_of_files(target, [read_binary(target)], overrides)]
    if _is_key(target):
        return [_in_cache(target, overrides)]
    if target.endswith(".elf"):
        raise Error(Diagnostic("E0501", f"there is no file `{target}`", Span(target)))
    result = build_from(args, [target], find_fixes=False)
    for problem in result.problems:
        if problem.severity == "error":
            raise Error(problem)
    warnings = result.problems
    if args.firmware and not all(variant.firmware for variant in result.variants):
        warnings += (_no_firmware("the firmware under an op of ttnn is tt-metal's"),)
    return _warning_once(warnings, (_of_variant(x, args.firmware) for x in result.variants))


def _warning_once(warnings: tuple[Diagnostic, ...], builds: Iterable[Build]) -> Iterator[Build]:
    """Warnings about a whole target go with its first build."""
    for build in builds:
        yield build._replace(warnings=(*warnings, *build.warnings))
        warnings = ()


def _is_key(target: str) -> bool:
    is_a_file = os.path.exists(target) or os.path.exists(f"{target}.py")
    return not is_a_file and re.fullmatch("[0-9a-fA-F]{4,64}", target) is not None


def _is_binary(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    if path.endswith((".elf", ".o", ".so", ".hex", ".bin")):
        return True
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def _of_variant(variant: Variant, with_firmware: bool) -> Build:
    images = [*variant.cores.values(), *(variant.firmware.values() if with_firmware else ())]
    binaries = tuple(parse_binary(image.binary, image.elf or "") for image in images)
    read = _reader(os.path.dirname(variant.target.path), variant.sources)
    return Build(variant.kernel, variant.label, binaries, _relevant(variant.limits, binaries), read)


def _in_cache(key: str, overrides: Mapping[str, int]) -> Build:
    entry = find(Store.default(), key)
    summary = entry.summary
    binaries = tuple(read_binary(path) for path in entry.elfs.values())
    read = _reader(os.path.dirname(summary.file), {})
    shown = _relevant(overridden(summary.checked_limits(), overrides), binaries)
    return Build(summary.kernel, label(summary.kernel, summary.consts), binaries, shown, read)


def _in_folder(root: Path, with_firmware: bool, overrides: Mapping[str, int]) -> Iterator[Build]:
    found = metal.scan(root)
    if found:
        elsewhere, warnings = _firmware_elsewhere(found) if with_firmware else ([], ())
        yield from _warning_once(warnings, (_of_metal(x, overrides) for x in (*found, *elsewhere)))
        return
    # What `ttc build -o` wrote, or one RISC's folder of a tt-metal cache.
    folders: dict[Path, list[Path]] = {}
    for path in sorted(root.rglob("*.elf")):
        is_beside = path.parent.name == "firmware" and path.parent != root
        if path.stem in metal.RISC_FOLDERS and (with_firmware or not is_beside):
            folders.setdefault(path.parents[is_beside], []).append(path)
    if not folders:
        help = "name a kernel file, an ELF, or a folder that tt-metal or `ttc build -o` wrote"
        raise Error(Diagnostic("E0501", f"`{root}` holds no builds", Span(str(root)), help))
    for folder, paths in folders.items():
        yield _of_files(str(folder), [read_binary(path) for path in paths], overrides)


def _firmware_elsewhere(
    builds: list[metal.MetalBuild],
) -> tuple[list[metal.MetalBuild], tuple[Diagnostic, ...]]:
    """The firmware of kernels that lack theirs, as they do if it came precompiled with ttnn."""
    served = {build.build_key for build in builds if build.firmware}
    found: dict[str, Path | None] = {}
    for build in builds:
        for elf in build.elfs.values() if build.build_key not in served else ():
            found[build.build_key] = found.get(build.build_key) or linked_firmware(elf)
    folders = dict.fromkeys(filter(None, found.values()))
    firmware = [build for folder in folders for build in metal.scan(folder)]
    if all(found.values()):
        return firmware, ()
    lacking = ", ".join(key for key, folder in found.items() if not folder)
    return firmware, (_no_firmware(f"the firmware of build key {lacking} is not here"),)


def _no_firmware(cause: str) -> Diagnostic:
    help = "name tt-metal's cache, or a folder under tt_metal/pre-compiled in the ttnn package"
    message = f"--firmware: {cause}, so it is not counted"
    return Diagnostic("E0507", message, help=help, severity="warning")


def _of_metal(build: metal.MetalBuild, overrides: Mapping[str, int]) -> Build:
    """One bad build, as a killed compiler leaves it, does not hide the rest of a cache."""
    binaries, warnings = [], []
    for path in build.elfs.values():
        try:
            binaries.append(read_binary(path))
        except Error as error:
            warnings.append(error.diagnostic._replace(severity="warning"))
    if build.unfinished or not build.elfs:
        message = f"{build.label} has no ELF for {', '.join(build.unfinished) or 'any core'}"
        help = "its build failed or was interrupted: see the log in that folder"
        warnings.append(
            Diagnostic("E0507", message, Span(str(build.folder)), help, severity="warning")
        )
    found = _of_files(build.label, binaries, overrides)
    return found._replace(name=build.name, warnings=(*warnings, *found.warnings))


def _of_files(name: str, binaries: list[Binary], overrides: Mapping[str, int]) -> Build:
    limits: list[Limit] = []
    for binary in binaries:
        # An ELF of 2024 states no limit, since the linker checked them: --limit can.
        limits += binary.limits or [x for x in binary.usage if x.name in overrides]
    kernels = [binary.notes.kernel for binary in binaries if binary.notes and binary.notes.kernel]
    kernel = kernels[0] if kernels else name
    warnings = tuple(_compressed(binary) for binary in binaries if binary.is_compressed)
    shown = tuple(overridden(limits, overrides))
    return Build(kernel, name, tuple(binaries), shown, _reader("", {}), warnings)


def _compressed(binary: Binary) -> Diagnostic:
    message = "this ELF is built with compressed instructions, which a Tensix core cannot run"
    help = "its sizes are right, and `ttc disasm` shows each as `.half`; build it for rv32im"
    return Diagnostic("E0508", message, Span(binary.path), help, severity="warning")


def _relevant(limits: Iterable[Limit], binaries: Iterable[Binary]) -> tuple[Limit, ...]:
    """A kernel's author can do nothing about firmware's limits, so they show only when broken."""
    if any(binary.firmware for binary in binaries):
        return tuple(limits)
    return tuple(limit for limit in limits if limit.free < 0 or not limit.of_firmware)


def _reader(folder: str, paths: Mapping[str, str]) -> Reader:
    """ttc's ELFs name a file relative to the kernel's, or as part of the installed package."""

    def read(file: str) -> str | None:
        return read_source(installed_file(file) or paths.get(file) or os.path.join(folder, file))

    return read
