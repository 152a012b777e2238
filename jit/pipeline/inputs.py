"""What goes into the key of each thing that the cache keeps."""

import json
import os
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from ttc.abi.archs import ARCHS
from ttc.cache.keys import Inputs, digest, kernel_library, key_of, toolchain
from ttc.ir.interface import Program
from ttc.options.model import Options
from ttc.options.selector import Selector
from ttc.pipeline.products import Job, Manifest
from ttc.pipeline.source import LinkerScript, Target, checksum

if TYPE_CHECKING:
    from ttc.link.unit import Unit

_LONGEST_VALUE = 60  # that a manifest spells out


def plan_key(target: Target, options: Options) -> str:
    return _request_key(target, sorted(options.consts.items()), options.sweep)


def manifest_key(job: Job) -> str:
    return _request_key(job.target, sorted(job.options.consts.items()), job.options.for_front_end())


@lru_cache
def firmware_key(arch: str) -> str:
    return key_of({**toolchain(), "arch": arch})


def of_program(job: Job, program: Program, units: Mapping[str, "Unit"]) -> Inputs:
    """What a person would call the inputs, and then digests of all that the linker will see.

    The first explain a miss. The second would keep the key right even if the first left one out.
    """
    options = job.options
    inputs = {
        "file": program.interface.file,
        "kernel": program.interface.name,
        **{f"-D {name}": repr(value) for name, value in program.interface.consts.items()},
        "--arch": options.arch,
        "ABI": ARCHS[options.arch].runtime,
        "--watcher": "on" if options.watcher else "off",
        "--dprint": "on" if options.dprint else "off",
        "--roll": " ".join(sorted(set(options.roll))) or "none",
        "--outline": " ".join(sorted(set(options.outline))) or "none",
        **{label: shortened(text) for label, text in program.reached.items()},
        **toolchain(),
    }
    for risc, unit in units.items():
        words = [(place.kind, place.word, place.routine) for place in unit.placeholders]
        inputs[f"code for {risc}"] = digest(unit.elf + repr(words).encode())
    tables = [program.interface, *(unit._replace(elf=b"")[1:] for unit in units.values())]
    return inputs | {"lines and names": digest(json.dumps(tables).encode())}


def of_variant(options: Options, manifest: Manifest, script: LinkerScript | None) -> Inputs:
    """All that a variant's bytes depend on. Its key is their digest."""
    # The zones that are on, not the words that chose them: `kernel` and `off` are one binary.
    selects = Selector.parse(options.profile).selects
    zones = ",".join(f"{zone}@{risc}" for zone, risc in manifest.zones if selects(zone, risc))
    return {
        **manifest.inputs,
        "--profile": zones or "off",
        "--profile-sync": "on" if options.profile_sync and zones else "off",
        **{f"--limit {name}": str(size) for name, size in options.limits.items()},
        "--linker-script": "none" if script is None else digest(script.text.encode()),
        "firmware": firmware_key(options.arch),
    }


def _request_key(target: Target, *details: object) -> str:
    """The same from any folder, except where the folder changes what an import finds."""
    root = target.repository()
    place = (target.name, root and os.path.relpath(root, target.folder), target.kernel)
    source = f"{checksum(target.content())} {kernel_library()}"
    python = repr(sys.version_info[:2])  # which parses the source and folds its constants
    return key_of(
        {**toolchain(), "python": python, "source": source, "request": repr((place, details))}
    )


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else digest(text.encode(errors="replace"))
