"""What goes into the key of each thing that the cache keeps."""

import json
import os
import sys
from collections.abc import Mapping
from functools import lru_cache

from ttc.cache.keys import (
    CODE_FOR,
    FIRMWARE_KEY,
    LINES_AND_NAMES,
    Inputs,
    digest,
    kernel_library,
    key_of,
    toolchain,
)
from ttc.ir.interface import Program
from ttc.link.unit import Unit
from ttc.options.model import Options
from ttc.pipeline.products import Job, Manifest
from ttc.pipeline.source import Dependencies, LinkerScript, Target, checksum

_LONGEST_VALUE = 60  # that a manifest spells out


def plan_key(target: Target, options: Options) -> str:
    """The key of the list of variants that a target and its pinned constants come to."""
    return _request_key(target, sorted(options.inputs("variants").items()))


def manifest_key(job: Job) -> str:
    """The key of what the front end makes of a job."""
    return _request_key(job.target, sorted(job.options.consts.items()), job.options.for_front_end())


@lru_cache
def firmware_key(arch: str, runtime: str) -> str:
    """The key of a chip's firmware."""
    return key_of({**toolchain(), "arch": arch, "runtime": runtime})


def _of_program(job: Job, program: Program, units: Mapping[str, Unit]) -> Inputs:
    """What a person would call the inputs, and then digests of all that the linker will see.

    The first explain a miss. The second would keep the key right even if the first left one out.
    """
    inputs = {
        "file": program.interface.file,
        "kernel": program.interface.name,
        **{f"-D {name}": repr(value) for name, value in program.interface.consts.items()},
        **job.options.inputs("code"),
        **{definition.label: definition.text for definition in program.definitions},
        **toolchain(),
    }
    for risc, unit in units.items():
        words = [(each.kind, each.word, each.routine) for each in unit.placeholders]
        inputs[CODE_FOR + risc] = digest(unit.elf + repr(words).encode())
    tables = [program.interface, *(unit._asdict() | {"elf": None} for unit in units.values())]
    return inputs | {LINES_AND_NAMES: digest(json.dumps(tables).encode())}


def manifest_of(
    job: Job, program: Program, units: Mapping[str, Unit], dependencies: Dependencies
) -> Manifest:
    """What is kept of a compile beside its code."""
    definitions = tuple(x._replace(text=shortened(x.text)) for x in program.definitions)
    program = program._replace(definitions=definitions)
    zones = {
        (placeholder.label, risc): None
        for risc, unit in units.items()
        for placeholder in unit.placeholders
        if placeholder.kind == "zone"
    }
    inputs, interface = _of_program(job, program, units), program.interface
    return Manifest(dependencies, inputs, interface, program.shrinkable, (*zones,), definitions)


def of_variant(options: Options, manifest: Manifest, script: LinkerScript | None) -> Inputs:
    """All that a variant's bytes depend on. Its key is their digest."""
    # The zones that are on, not the words that chose them: `kernel` and `off` are one binary,
    # unless it is a wrapper that takes the times.
    selects = options.profile.selects
    zones = ",".join(f"{zone}@{risc}" for zone, risc in manifest.zones if selects(zone, risc))
    takes_times = options.profile.timed and options.runtime == "metal"
    return {
        **manifest.inputs,
        **options.inputs("link"),
        "--profile": zones or ("kernel" if takes_times else "off"),
        "--profile-sync": "on" if options.profile_sync and zones else "off",
        "--linker-script": "none" if script is None else digest(script.text.encode()),
        FIRMWARE_KEY: firmware_key(options.arch, options.runtime),
    }


def _request_key(target: Target, *details: object) -> str:
    """The same from any folder, except where the folder changes what an import finds."""
    root = target.repository()
    where = (target.name, root and os.path.relpath(root, target.folder), target.kernel)
    source = f"{checksum(target.content())} {kernel_library()}"
    python = repr(sys.version_info[:2])  # which parses the source and folds its constants
    return key_of({**toolchain(), "request": repr((python, source, where, details))})


def shortened(text: str) -> str:
    """The text itself, or its digest if it is too long to show."""
    return text if len(text) <= _LONGEST_VALUE else digest(text.encode(errors="replace"))
