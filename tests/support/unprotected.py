"""Takes pieces of the device library out of the binaries that a device loads, with no rebuild."""

import linecache
import struct
from pathlib import Path

from ttc.chips import isa
from ttc.chips.instruction import pushed_form
from ttc.ir.linkage import LIBRARY_PREFIX
from ttc.link.reader import read_executable
from ttc.size.read.binary import parse_binary
from ttc.size.read.sources import SourceMap
from ttc.support.installation import package_folder

NOP = 0x13
LOAD, FENCE, STORE, BRANCH, JALR, JAL = 0x03, 0x0F, 0x23, 0x63, 0x67, 0x6F


def tensix_name(word):
    """Of a Tensix instruction that stands in the code; otherwise None."""
    instruction = isa.BY_OPCODE.get(pushed_form(word) >> 24) if word & 3 != 3 else None
    return instruction and instruction.name


def dropping(*kinds):
    """An edit that removes the instructions of these RISC-V opcodes or Tensix names, or all."""

    def edit(words, index):
        word = words[index]
        return NOP if not kinds or (tensix_name(word) or word & 0x7F) in kinds else word

    return edit


def edit_library(monkeypatch, within, edit):
    """Replace `words[index]` by `edit(words, index)` wherever it comes from the library's function
    called `within`, or from a line that holds that text; or anywhere, for None.

    Gives a list that gets the address of each word that changes.
    """
    changed = []

    def edited(binary):
        sources, result = SourceMap(parse_binary(binary)), bytearray(binary)
        for segment in (each for each in read_executable(binary).segments if each.executable):
            offset, words = binary.index(segment.data), [*struct.iter_unpack("<I", segment.data)]
            words = [word for (word,) in words]
            for index, word in enumerate(words):
                address = segment.address + 4 * index
                is_picked = within is None or any(_names(f, within) for f in sources.chain(address))
                if is_picked and (new := edit(words, index)) != word:
                    struct.pack_into("<I", result, offset + 4 * index, new)
                    changed.append(address)
        return read_executable(bytes(result))

    for module in "supervisor", "program":  # which load the firmware, and kernels
        monkeypatch.setattr(f"ttc.runtime.{module}.read_executable", edited)
    return changed


def _names(frame, text):
    path = Path(package_folder("firmware"), frame.file.removeprefix(LIBRARY_PREFIX))
    return frame.function == text or (
        " " in text and text in linecache.getline(str(path), frame.line)
    )
