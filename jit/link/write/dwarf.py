"""Writes DWARF 4 from origins: a line table, and a tree of inlined calls for each function."""

from collections.abc import Sequence
from functools import cache, lru_cache
from struct import pack

from ttc.link.elf import STT_FUNC, terminated
from ttc.link.objects.line_program import (
    ADVANCE_LINE,
    ADVANCE_PC,
    COPY,
    END_SEQUENCE,
    EXTENDED,
    SET_ADDRESS,
    SET_COLUMN,
    SET_DISCRIMINATOR,
    SET_FILE,
)
from ttc.link.sections import Section
from ttc.link.unit import Frame, Origin

_VERSION = 4
_LANGUAGE_PYTHON = 0x14
_UNIT, _ABSTRACT, _FUNCTION, _INLINED = 1, 2, 3, 5  # the last two: one more if they have children
# Pairs of attribute and form: name, linkage_name, decl_file, low_pc, high_pc.
_OF_FUNCTION = 3, 8, 0x6E, 8, 0x3A, 0x0F, 0x11, 1, 0x12, 6
# abstract_origin, ranges, call_file, call_line, call_column, GNU_discriminator
_OF_INLINED = 0x31, 0x13, 0x55, 0x17, 0x58, 0x0F, 0x59, 0x0F, 0x57, 0x0F, 0xB6, 0x42, 0x0F
# Each: its code, its tag, whether it has children, then its pairs.
_ABBREVIATIONS = bytes(
    [
        # compile_unit: producer, language, name, low_pc, ranges, stmt_list
        *(_UNIT, 0x11, 1, 0x25, 8, 0x13, 0x0B, 3, 8, 0x11, 1, 0x55, 0x17, 0x10, 0x17, 0, 0),
        # subprogram: name, linkage_name, decl_file, inline
        *(_ABSTRACT, 0x2E, 0, 3, 8, 0x6E, 8, 0x3A, 0x0F, 0x20, 0x0B, 0, 0),
        *(_FUNCTION, 0x2E, 0, *_OF_FUNCTION, 0, 0),
        *(_FUNCTION + 1, 0x2E, 1, *_OF_FUNCTION, 0, 0),
        *(_INLINED, 0x1D, 0, *_OF_INLINED, 0, 0),
        *(_INLINED + 1, 0x1D, 1, *_OF_INLINED, 0, 0),
        0,
    ]
)
_UNIT_HEADER_SIZE = 11
_OPERAND_COUNTS = bytes([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
_LINE_PARAMETERS = pack("<BBBbBB", 1, 1, 1, -5, 14, len(_OPERAND_COUNTS) + 1) + _OPERAND_COUNTS

Code = Sequence[tuple[int, Section]]
"""Executable sections, each with its address."""


class _Scope:
    """A function's code, or what of it comes from one inlined call."""

    __slots__ = ("bounds", "calls")

    def __init__(self) -> None:
        self.bounds: list[int] = []  # start, end, start, end, ...
        self.calls: dict[tuple[Frame, str, str], _Scope] = {}  # by site, callee and its file


def write_dwarf(name: str, code: Code) -> dict[str, bytes]:
    """The contents of each debug section."""
    code = [(address, section) for address, section in code if section.size]
    files: dict[str, int] = {}
    program = b"".join(_sequence(address, section, files) for address, section in code)
    info, ranges = _tree(name, code, files)
    names = b"".join(terminated(file) + b"\0\0\0" for file in files or [name])
    header = _LINE_PARAMETERS + b"\0" + names + b"\0"
    return {
        ".debug_abbrev": _ABBREVIATIONS,
        ".debug_info": _with_length(pack("<HIB", _VERSION, 0, 4) + info),
        ".debug_line": _with_length(pack("<HI", _VERSION, len(header)) + header + program),
        ".debug_ranges": ranges,
    }


def _sequence(address: int, section: Section, files: dict[str, int]) -> bytes:
    """One section's rows. Code with no origin has line 0."""
    out = bytearray(pack("<BBBI", EXTENDED, 5, SET_ADDRESS, address))
    at, file, line, column = 0, 1, 1, 0
    rows = section.lines
    for offset, origin in rows if rows and rows[0][0] == 0 else ((0, ()), *rows):
        new_file, new_line, new_column = file, 0, 0
        if origin:
            _, path, new_line, new_column, copy = origin[0]
            new_file = files.setdefault(path, len(files) + 1)
            if copy:
                out += bytes([EXTENDED, 1 + len(_leb(copy)), SET_DISCRIMINATOR]) + _leb(copy)
        if new_file != file:
            out += _operation(SET_FILE, new_file)
        if new_column != column:
            out += _operation(SET_COLUMN, new_column)
        out += _operation(ADVANCE_LINE, new_line - line)
        out += _operation(ADVANCE_PC, offset - at)
        out.append(COPY)
        at, file, line, column = offset, new_file, new_line, new_column
    return bytes(out + _operation(ADVANCE_PC, section.size - at)) + bytes([0, 1, END_SEQUENCE])


def _tree(name: str, code: Code, files: dict[str, int]) -> tuple[bytes, bytes]:
    """The entries of .debug_info, and the lists of .debug_ranges."""
    whole = [bound for address, section in code for bound in (address, address + section.size)]
    ranges = bytearray(_range_list(whole))
    head = bytearray([_UNIT]) + terminated("ttc") + bytes([_LANGUAGE_PYTHON]) + terminated(name)
    head += pack("<III", 0, 0, 0)
    body = bytearray()
    abstract: dict[tuple[str, str], int] = {}

    def write_calls(scope: _Scope) -> None:
        for (site, callee, file), inner in scope.calls.items():
            if (callee, file) not in abstract:
                abstract[callee, file] = _UNIT_HEADER_SIZE + len(head)
                number = files.setdefault(file, len(files) + 1)
                head.extend(bytes([_ABSTRACT]) + _names(callee) + _leb(number) + b"\1")
            kind = _INLINED + bool(inner.calls)
            body.extend(pack("<BII", kind, abstract[callee, file], len(ranges)))
            number = files.setdefault(site.file, len(files) + 1)
            body.extend(_leb(number) + _leb(site.line) + _leb(site.column) + _leb(site.copy))
            ranges.extend(_range_list(inner.bounds))
            if inner.calls:
                write_calls(inner)
        body.append(0)

    for address, section in code:
        for symbol in section.symbols:
            if symbol.type != STT_FUNC or not symbol.size:
                continue
            end = symbol.offset + symbol.size
            rows = [row for row in section.lines if symbol.offset <= row[0] < end]
            own = next((origin[-1] for _, origin in rows if origin), None)
            file = files.setdefault(own.file, len(files) + 1) if own else 0
            root = _scopes(rows, end, address)
            body.append(_FUNCTION + bool(root.calls))
            body.extend(_names(own.function if own else symbol.name) + _leb(file))
            body.extend(pack("<II", address + symbol.offset, symbol.size))
            if root.calls:
                write_calls(root)
    return bytes(head + body + b"\0"), bytes(ranges)


def _scopes(rows: list[tuple[int, Origin]], end: int, base: int) -> _Scope:
    root = _Scope()
    paths: dict[Origin, list[list[int]]] = {}  # the bounds of each scope that holds an origin
    for index, (offset, origin) in enumerate(rows):
        path = paths.get(origin)
        if path is None:
            scope, path = root, paths.setdefault(origin, [])
            for depth in range(len(origin) - 1, 0, -1):
                key = origin[depth], origin[depth - 1].function, origin[depth - 1].file
                scope = scope.calls.get(key) or scope.calls.setdefault(key, _Scope())
                path.append(scope.bounds)
        start, stop = base + offset, base + (rows[index + 1][0] if index + 1 < len(rows) else end)
        for bounds in path:
            if bounds and bounds[-1] == start:
                bounds[-1] = stop
            else:
                bounds += start, stop
    return root


@lru_cache(maxsize=1024)
def _names(function: str) -> bytes:
    """Name and linkage name: without the second, binutils show the nearest symbol instead."""
    return terminated(function) * 2


def _range_list(bounds: list[int]) -> bytes:
    return pack(f"<{len(bounds)}I8x", *bounds)


def _with_length(unit: bytes) -> bytes:
    return pack("<I", len(unit)) + unit


@cache
def _operation(opcode: int, operand: int) -> bytes:
    return bytes([opcode]) + _leb(operand)


@cache
def _leb(value: int) -> bytes:
    """Signed LEB128, which for a value that is not negative also reads as unsigned."""
    low, rest = value & 0x7F, value >> 7
    return bytes([low]) if rest == -(low >> 6) else bytes([low | 0x80]) + _leb(rest)
