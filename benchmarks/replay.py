"""Compare the text and data of every library kernel, chip and mode between two commits.

    python benchmarks/replay.py OLD [NEW]       without NEW, the work tree as it is

A change that should move no byte must leave this silent but for its last line. Each side is built
by its own ttc, through the public interface, with this environment's dependencies.
"""

import argparse
import hashlib
import io
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from elftools.elf.elffile import ELFFile

ROOT = Path(__file__).parents[1]
BENEATH_THE_PACKAGE = ("firmware", "kernels", "linker_scripts")
ARCHS = ("wormhole", "blackhole", "wormhole-2024")
MODES = {
    "plain": {},
    "zones": {"profile": "all"},
    "synchronised zones": {"profile": "all", "profile_sync": True},
    "watcher and prints": {"watcher": True, "dprint": True},
}


def loaded_bytes(elf: bytes) -> str:
    """The size and a digest of what a loader would copy, with the addresses."""
    segments = [
        (segment["p_vaddr"], segment["p_paddr"], segment["p_memsz"], segment.data())
        for segment in ELFFile(io.BytesIO(elf)).iter_segments("PT_LOAD")
    ]
    size = sum(len(data) for *_, data in segments)
    return f"{size:,} bytes ({hashlib.sha256(repr(segments).encode()).hexdigest()[:8]})"


def build_everything(quick: bool) -> dict[str, str]:
    import ttc

    package = Path(ttc.__file__).parent
    files = sorted(package.glob("kernels/[!_]*.py")) + list(package.glob("firmware/**/dispatch.py"))
    binaries = {}
    for file, arch, mode in itertools.product(files, ARCHS[: 2 if quick else None], MODES):
        result = ttc.build(file, arch=arch, sweep=not quick, **MODES[mode])
        if not result.variants:
            sys.exit(f"{file.name} does not build: {result.diagnostics[0].message}")
        for variant in result.variants:
            for risc, image in variant.cores.items():
                binaries[f"{variant.label} {arch} {mode}: {risc}"] = loaded_bytes(image.binary)
                firmware = Path(image.firmware_elf).read_bytes()
                binaries[f"firmware {arch}: {risc}"] = loaded_bytes(firmware)
    return binaries


def binaries_of(commit: str | None, quick: bool) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        source = ROOT
        if commit:
            source = Path(scratch, "source")
            archive = Path(scratch, "source.zip")
            subprocess.run(["git", "archive", "-o", archive, commit], cwd=ROOT, check=True)
            shutil.unpack_archive(archive, source)
        shutil.copytree(source / "jit", Path(scratch, "ttc"))
        for folder in BENEATH_THE_PACKAGE:
            shutil.copytree(source / folder, Path(scratch, "ttc", folder))
        command = [sys.executable, __file__, "--here", *["--quick"] * quick]
        variables = os.environ | {"PYTHONPATH": scratch, "TTC_CACHE_DIR": f"{scratch}/cache"}
        return json.loads(subprocess.check_output(command, env=variables))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("old", nargs="?", default="HEAD")
    parser.add_argument("new", nargs="?")
    parser.add_argument("--quick", action="store_true", help="default constants, on two chips")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.here:
        print(json.dumps(build_everything(args.quick)))
        return 0
    with ThreadPoolExecutor() as threads:
        old, new = threads.map(binaries_of, (args.old, args.new), [args.quick] * 2)
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    for name in changed:
        print(f"{name}: {old.get(name, 'absent')} -> {new.get(name, 'absent')}")
    print(f"{len(changed):,} of {len(old | new):,} binaries differ")
    return bool(changed)


if __name__ == "__main__":
    sys.exit(main())
