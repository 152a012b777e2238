"""Finding the builds in a tt-metal cache folder.

The levels above a build have changed with nearly every release; those below have not:

    .../<build key>/kernels/<name>/<hash>/<core>/<core>.elf
    .../<build key>/firmware[/<hash>]/<core>/<core>.elf
    .../pre-compiled/<build key>/<core>/<core>.elf             (firmware in the ttnn wheel)

So a build is recognised by its own shape, at any depth. Scanning opens no ELF.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ttc.chips.chip import RISCS
from ttc.size.read.metal_inputs import INLINE, inline_name

_ETHERNET = ("active_erisc", "idle_erisc", "subordinate_active_erisc", "subordinate_idle_erisc")
RISC_FOLDERS = (*RISCS, *_ETHERNET, "drisc")
_DEEPEST = 100  # folders; os.walk recurses


class MetalBuild(NamedTuple):
    """One variant of one C++ kernel, or one set of firmware."""

    build_key: str
    name: str
    hash: str
    folder: Path
    elfs: dict[str, Path]  # by RISC; empty if the build failed
    firmware: bool
    unfinished: tuple[str, ...]  # RISCs that have a folder but no ELF
    mtime: float

    @property
    def label(self) -> str:
        """Its folder, as `<name>/<hash>`."""
        return f"{self.name}/{self.hash or self.build_key}"

    @property
    def reference(self) -> str:
        """What tt-metal's op CSV calls it."""
        return f"{self.folder.parent.name}/{self.folder.name}"


def scan(root: str | Path) -> list[MetalBuild]:
    """Every build at or below `root`, in the order of their paths."""
    return list(_builds(Path(root)))


def is_metal_cache(root: str | Path) -> bool:
    """Whether there is a build at or below `root`."""
    return next(_builds(Path(root)), None) is not None


def is_kernel_folder(folder: Path) -> bool:
    """Whether a folder is a `kernels/<name>/<hash>`."""
    return folder.parent.parent.name == "kernels" and folder.name.isdigit()


def risc_of(path: Path) -> str:
    """The RISC that an ELF is for, by its name or its folder's."""
    stem = path.name.split(".")[0].removesuffix("_weakened")
    return next((name for name in (stem, path.parent.name) if name in RISC_FOLDERS), stem)


def is_firmware(path: Path) -> bool:
    """Whether an ELF lies where tt-metal keeps firmware."""
    above = [folder.name for folder in path.absolute().parents][:4]
    return above[3:] != ["kernels"] and not {"firmware", "pre-compiled"}.isdisjoint(above[1:3])


def _walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    for here, children, files in os.walk(root):
        children[:] = sorted(children) if here.count(os.sep) < _DEEPEST else ()
        yield Path(here), children, files


def _builds(root: Path) -> Iterator[MetalBuild]:
    for folder, children, _ in _walk(root.resolve()):
        riscs = [risc for risc in RISC_FOLDERS if risc in children]
        elfs = {risc: elf for risc in riscs if (elf := folder / risc / f"{risc}.elf").is_file()}
        if elfs or is_kernel_folder(folder) or (riscs and folder.name == "firmware"):
            children.clear()
            yield _build(folder, elfs, tuple(risc for risc in riscs if risc not in elfs))


def _build(folder: Path, elfs: dict[str, Path], unfinished: tuple[str, ...]) -> MetalBuild:
    firmware = folder.parent.parent.name != "kernels"
    if not firmware:
        tree, name, digest = folder.parents[2], folder.parent.name, folder.name
        name = inline_name(folder) if name == INLINE else name
    elif folder.name == "firmware":
        tree, name, digest = folder.parent, "firmware", ""
    elif folder.parent.name == "firmware":
        tree, name, digest = folder.parents[1], "firmware", folder.name
    else:
        tree, name, digest = folder, "firmware", ""
    key = tree.name.removeprefix("tt-metal-cache")  # TT_METAL_CACHE=D gives D/tt-metal-cache<key>
    mtime = max(path.stat().st_mtime for path in elfs.values() or [folder])
    return MetalBuild(key, name, digest, folder, elfs, firmware, unfinished, mtime)
