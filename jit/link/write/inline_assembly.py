"""A linked binary as the body of a naked C++ function, which another linker can move anywhere.

Calls and branches are relative and already final. Each reference to data, or to a symbol of the
other toolchain, gets a relocation. `#line` carries the Python lines into that toolchain's DWARF.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from struct import iter_unpack

from ttc.diagnostics import Diagnostic, Error
from ttc.ir.linkage import LIBRARY_PREFIX
from ttc.link.linker import Arranged
from ttc.link.sections import Kind, Relocation, Section
from ttc.link.unit import Origin
from ttc.link.write.relocate import relocate

_ABSOLUTE = {
    Kind.HI20: "R_RISCV_HI20",
    Kind.LO12_I: "R_RISCV_LO12_I",
    Kind.LO12_S: "R_RISCV_LO12_S",
    Kind.WORD: "R_RISCV_32",
}
_WORDS_PER_LINE = 8
KERNEL_FILE = "kernel.o"  # every other section is the wrapper's


def c_string(text: str) -> str:
    """A literal in which nothing of `text` can act as C++."""
    encoded = text.encode(errors="replace")
    escaped = re.sub(rb"[^\w ./<>:=,()\[\]-]", lambda found: b"\\%03o" % found[0][0], encoded)
    return f'"{escaped.decode()}"'


def identifier(name: str) -> str:
    """A name with only what C++ and the assembler allow in one."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def inline_assembly(arranged: Arranged) -> str:
    """The text from the entry on, and the data."""
    writer = _Writer(arranged)
    sections, placement, entry = arranged
    in_order = sorted(placement.addresses, key=placement.addresses.__getitem__)
    lines = []
    for index in in_order:
        if not sections[index].executable:
            lines.append(_statement(writer.data(index)))
        elif placement.addresses[index] >= entry:
            lines += writer.code(index)
    return "\n".join(lines)


class _Writer:
    def __init__(self, arranged: Arranged) -> None:
        self.sections, self.placement, _ = arranged

    def code(self, index: int) -> Iterator[str]:
        section, name = self.sections[index], self._label(index)
        yield _statement([f".type {name}, @function", f"{name}:", ".loc_mark_labels 1"])
        words = list(self._words(index))
        origins, located = dict(section.lines), []
        origin: Origin = ()
        for offset in range(0, section.size, 4):
            located.append(_location(origin := origins.get(offset, origin)))
        for location, run in groupby(zip(located, words, strict=True), key=lambda pair: pair[0]):
            yield f"#line {location[1]} {c_string(location[0])}"
            # The assembler notes a line at an instruction or a label, and these words are data.
            yield _statement(["1:", *_packed([word for _, word in run])])
        yield _statement([".loc_mark_labels 0", f".size {name}, {section.size}"])

    def data(self, index: int) -> list[str]:
        section, name = self.sections[index], self._label(index)
        if section.data is None:
            home, contents = ".bss", [f".zero {section.size}"]
        else:
            home, contents = ".data", _packed(list(self._words(index)))
        head = [f".pushsection {home}", ".balign 4", f".type {name}, @object", f"{name}:"]
        return [*head, *contents, f".size {name}, {section.size}", ".popsection"]

    def _label(self, index: int) -> str:
        symbols = self.sections[index].symbols
        name = symbols[0].name if symbols else self.sections[index].name
        owner = "" if self.sections[index].file == KERNEL_FILE else "wrapper."
        return f"ttc.{owner}{identifier(name)}.{index}"

    def _words(self, index: int) -> Iterator[tuple[str, int]]:
        """Each word, after the directive that relocates it, if it needs one."""
        section, addresses = self.sections[index], self.placement.addresses
        relative = tuple(each for each in section.relocations if each.kind not in _ABSOLUTE)
        fixed = section._replace(relocations=relative)
        data = relocate(fixed, addresses[index], addresses, self.placement.symbols)
        directives = {
            each.offset: self._directive(section, each)
            for each in section.relocations
            if each.kind in _ABSOLUTE
        }
        for number, (word,) in enumerate(iter_unpack("<I", data + bytes(-len(data) % 4))):
            yield directives.get(4 * number, ""), word

    def _directive(self, section: Section, relocation: Relocation) -> str:
        target = relocation.target
        if isinstance(target, int) and self.sections[target].executable:
            message = f"{section.name} holds an address of code, which tt-metal could not move"
            raise Error(Diagnostic("E0699", message, section.span_at(relocation.offset)))
        symbol = target if isinstance(target, str) else self._label(target)
        return f".reloc ., {_ABSOLUTE[relocation.kind]}, {symbol}{relocation.addend:+}"


def _location(origin: Origin) -> tuple[str, int]:
    """The innermost line of the user's, or else the library's outermost."""
    frames = [frame for frame in origin if frame.line]
    users = (frame for frame in frames if not frame.file.startswith(LIBRARY_PREFIX))
    frame = next(users, frames[-1] if frames else None)
    return (frame.file, frame.line) if frame else (f"{LIBRARY_PREFIX}no line", 1)


def _packed(words: list[tuple[str, int]]) -> list[str]:
    lines: list[str] = []
    for number, (directive, word) in enumerate(words):
        if directive or number % _WORDS_PER_LINE == 0:
            lines += [*filter(None, [directive]), f".4byte {word:#010x}"]
        else:
            lines[-1] += f", {word:#010x}"
    return lines


def _statement(lines: list[str]) -> str:
    return '    asm("' + '\\n"\n        "'.join(lines) + '");'
