"""What a tt-metal build was made from, as far as the files beside its ELFs say."""

import re
from hashlib import sha256
from pathlib import Path

from ttc.size.read.files import read_source

INLINE = "Kernel_Source_Code"
"""The folder of every kernel whose source was given as text."""

_SOURCES = ("kernel_includes.hpp", "chlkc_math.cpp")  # each is the text, or includes the file
_SELF_NAMED = re.compile(r'^#line +\d+ +"(?:[^"\n]*/)?([\w-]{1,100})[\w.]*"', re.M)
_RUNTIME_NAME = re.compile(r"cq_(prefetch|dispatch|realtime_profiler)\w*|fabric_erisc_router")
_FIRMWARE = re.compile(rb'^"([^"\0\n]+)/\w+/\w+_weakened\.elf"', re.M)
_LONGEST_LIST = 1 << 16


def inline_name(folder: Path) -> str:
    """The name in the source's first `#line` directive, or else a digest of the source."""
    source = _source(folder)
    if named := _SELF_NAMED.search(source):
        return named[1]
    digest = sha256(source.encode()).hexdigest()[:8] if source else folder.name
    return f"{INLINE}-{digest}"


def is_part_of_metal(folder: Path) -> bool:
    """Whether a kernel is part of tt-metal itself, as those of fast dispatch are."""
    if not _RUNTIME_NAME.fullmatch(folder.parent.name):
        return False
    source = _source(folder)
    return not source or "tt_metal/impl/" in source or "tt_metal/fabric/" in source


def linked_firmware(elf: Path) -> Path | None:
    """The folder of the firmware that a kernel was linked against, if that is still there."""
    inputs = elf.with_name(f"{elf.name}.dephash")
    if not inputs.is_file():
        return None
    with inputs.open("rb") as stream:
        found = _FIRMWARE.search(stream.read(_LONGEST_LIST))
    folder = Path(found[1].decode(errors="replace")) if found else None
    return folder if folder and (folder / elf.stem / elf.name).is_file() else None


def _source(folder: Path) -> str:
    return next(filter(None, (read_source(str(folder / name)) for name in _SOURCES)), "")
