"""The steps of a build, in order. A cache hit never imports this module.

    plan_variants    source -> the kernels and constants to build
    compile_kernel   source -> program -> LLVM IR -> an object for each RISC
    link_variant     objects, linker scripts and firmware -> an ELF for each RISC
    build_firmware   the same steps, for what the RISCs run between kernels

Each step imports what it needs, so that a relink loads neither the front end nor LLVM.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from ttc.abi.model import Abi
from ttc.abi.services import SERVICES
from ttc.cache.keys import key_of, toolchain
from ttc.cache.tiers import Cache
from ttc.chips.chip import RISCS, firmware_of
from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.ir.interface import Constant
from ttc.ir.linkage import FIRMWARE_ENTRY, LIBRARY_PREFIX
from ttc.link.linked import Linked
from ttc.link.unit import Unit
from ttc.options.compiling import CompileOptions
from ttc.options.model import Options
from ttc.pipeline import inputs
from ttc.pipeline.products import SCRIPTS, Job, Manifest, VariantList
from ttc.pipeline.source import Dependencies, LinkerScript, NoKernel, Target, checksum, read
from ttc.support.installation import package_folder

if TYPE_CHECKING:
    from ttc.frontend.sources import Sources
    from ttc.link.sections import Object


def plan_variants(target: Target, options: Options) -> VariantList:
    """A pinned constant applies to the kernels that declare it."""
    from ttc.frontend.consts import variants
    from ttc.frontend.kernels import find_kernels

    with sources_of(target) as (sources, dependencies):
        kernels = find_kernels(sources)
        chosen = [info for info in kernels if target.kernel in (None, info.name)]
        if not chosen:
            raise _no_kernel(target, [info.name for info in kernels])
        planned = []
        for info in chosen:
            pinned = {k: value for k, value in options.consts.items() if k in info.const_types}
            planned += [(info.name, consts) for consts in variants(info, pinned, options.sweep)]
    return VariantList(dependencies, tuple(planned))


def compile_kernel(job: Job, cache: Cache) -> tuple[Manifest, Mapping[str, Unit]]:
    """One variant's code, as an object for each RISC."""
    from ttc.frontend.lower import lower_kernel
    from ttc.pipeline.objects import ObjectMaker

    target, options = job
    consts = cast(dict[str, Constant], options.consts)
    with sources_of(target) as (sources, dependencies), closing(ObjectMaker(cache)) as objects:
        name = str(target.kernel)
        program = lower_kernel(sources, name, consts, options.for_front_end(), objects.add)
        import_module("ttc.link.program")  # while LLVM is still at work
        made = objects.units()
    units = {risc: made[risc] for risc in program.modules}
    return inputs.manifest_of(job, program, units, dependencies), units


def link_variant(
    options: Options,
    manifest: Manifest,
    units: Mapping[str, Unit],
    firmware: Mapping[str, Linked],
    script: LinkerScript | None,
    cache: Cache,
) -> Mapping[str, Linked]:
    """Its ELFs, with their stacks measured."""
    from ttc.link.limits.stack import measure_kernel
    from ttc.link.program import link_kernels

    abi, interface = options.abi, manifest.interface
    choices = options.profile.selects, options.profile_sync, options.limits
    if abi.runtime == "metal":
        from ttc.link.wrapped import link_wrapped
        from ttc.pipeline.wrapper import wrapper_for

        wrapper = wrapper_for(options, interface, units, cache)
        scripts = _scripts(abi, (*units,), "wrapped", None, cache)
        riscs = link_wrapped(abi, interface.name, units, wrapper, scripts, *choices)
    else:
        scripts = _scripts(abi, (*units,), "kernel", script, cache)
        arguments = interface.argument_bytes
        riscs = link_kernels(abi, interface.name, units, firmware, scripts, arguments, *choices)
    return {risc: measure_kernel(x, firmware[firmware_of(risc)]) for risc, x in riscs.items()}


def build_firmware(abi: Abi, cache: Cache) -> Mapping[str, Linked]:
    """Each RISC's firmware, compiled and linked. Of tt-metal's there are only sizes."""
    if abi.runtime == "metal":
        from ttc.link.wrapped import firmware_sizes

        return firmware_sizes(abi)
    from ttc.frontend.lower import lower_firmware
    from ttc.link.limits.stack import measure_firmware
    from ttc.link.program import link_firmware
    from ttc.pipeline.objects import ObjectMaker

    options = CompileOptions(abi.arch)
    with closing(ObjectMaker(cache)) as objects:
        for risc in RISCS:
            module = f"ttc.firmware.native.{risc}"
            entries = [FIRMWARE_ENTRY, *(SERVICES if risc == "erisc" else ())]
            objects.add(risc, lower_firmware(options, risc, module, entries))
        scripts = _scripts(abi, RISCS, "firmware", None, cache)
        units = objects.units()
    firmware = {}
    for risc in RISCS:
        linked = link_firmware(abi, risc, units[risc], _start_up(abi, risc), scripts[risc])
        firmware[risc] = measure_firmware(linked)
    return firmware


def _start_up(abi: Abi, risc: str) -> list["Object"]:
    """The part of a RISC's firmware that is written in assembly."""
    from ttc.abi.native import ethernet, mailbox
    from ttc.link.assembly.assembler import assemble

    names, symbols = ("start.S", "worker.S"), mailbox.assembly_symbols(risc)
    if risc not in abi.tensix.riscs:
        names, symbols = ("start.S", "ethernet.S"), symbols | ethernet.assembly_symbols(abi.chip)
    folder = Path(package_folder("firmware/native"))
    return [
        assemble((folder / name).read_text("utf-8"), f"{LIBRARY_PREFIX}native/{name}", symbols)
        for name in names
    ]


@contextmanager
def sources_of(target: Target) -> Iterator[tuple["Sources", Dependencies]]:
    """The front end's view of the user's files, and a record of each one that it looks for."""
    from ttc.frontend.sources import Sources

    dependencies: dict[str, str | None] = {}

    def probe(path: Path) -> bytes | None:
        name = os.path.relpath(path, target.folder).replace(os.sep, "/")
        data = target.content() if name == target.name else read(str(path))
        if data is None and path.is_file():
            message, help = f"cannot read `{name}`", "check its permissions"
            raise Error(Diagnostic("E0601", message, Span(str(path)), help))
        dependencies[name] = checksum(data)
        return data

    folders = dict.fromkeys(map(Path, (target.folder, target.repository() or target.folder)))
    try:
        yield Sources(Path(target.path), read=probe, folders=list(folders)), dependencies
    except Error as error:
        error.dependencies = dependencies
        raise


def _scripts(
    abi: Abi,
    riscs: tuple[str, ...],
    kind: Literal["kernel", "firmware", "wrapped"],
    user: LinkerScript | None,
    cache: Cache,
) -> Mapping[str, Any]:
    def render_and_parse() -> Mapping[str, Any]:
        from ttc.link.script.templates import load_script

        named = user and (user.path, user.text)
        return {risc: load_script(abi, risc, kind, named) for risc in riscs}

    key = key_of({**toolchain(), "ABI": abi.name, "kind": f"{kind} {riscs}", "script": repr(user)})
    return cache.through(SCRIPTS, key, render_and_parse)


def _no_kernel(target: Target, names: list[str]) -> Error:
    if names:
        message = f"{target.path} has no kernel called `{target.kernel}`"
        help = suggest(str(target.kernel), names) or f"its kernels are {', '.join(names)}"
        return Error(Diagnostic("E0605", message, Span(target.path), help))
    help = "a kernel is a function at the top level of the file, under `@ttc.kernel`"
    return NoKernel(Diagnostic("E0605", f"{target.path} holds no kernel", Span(target.path), help))
