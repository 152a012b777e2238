"""The ledger: every loaded byte of a binary, once, with its owner.

Each section is cut wherever a symbol, a source line or an inlined call begins or ends, and each
piece becomes one entry. Views only group entries, so they cannot disagree with the ELF.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from ttc.chips import riscv
from ttc.link.unit import Frame, Mark
from ttc.size.attribution.no_line import FRAMES, LEFT_OVER, OUTLINED_CALLS, infer_chains, name_rows
from ttc.size.attribution.zones import Zones
from ttc.size.read.binary import Binary, Section, Symbol
from ttc.size.read.conventions import Kind, conventions_of
from ttc.size.read.demangle import demangle, short_name
from ttc.size.read.files import location
from ttc.size.read.ranges import RangeMap
from ttc.size.read.sources import Chain, SourceMap
from ttc.size.read.wrapper import as_ttc_has_it, is_generated, wrapper_in

PADDING = "padding"
REPEATED = "repeated code"

_OUTLINED = "OUTLINED_FUNCTION_"
_WIDEST_ALIGNMENT = 64
_MOST_CALLS_FOLLOWED = 50  # upwards from a shared function
_PURPOSES = (Kind.ZONES, Kind.ASSERTS, Kind.PRINTS, Kind.SET_UP)


class Entry(NamedTuple):
    """Bytes that lie together and have one owner: a source line, or else a named row."""

    risc: str
    section: str
    address: int
    size: int
    kind: Kind
    symbol: str = ""  # demangled
    chain: Chain = ()
    depth: int = 0  # `chain[:depth]` ends in the line that pays
    row: str = ""  # the name of the row that pays, if no line does
    zone: str = ""
    is_moved: bool = False  # a mark that is charged to its zone's line, wherever it stands
    callers: tuple[str, ...] = ()  # of code that is called, not copied
    build: str = ""  # which kernel or variant, where a report holds several

    @property
    def owner(self) -> Frame | None:
        """The frame that these bytes are charged to, if any."""
        return self.chain[self.depth - 1] if self.depth else None


class _Piece(NamedTuple):
    section: Section
    start: int
    end: int
    symbol: Symbol | None
    chain: Chain
    is_wrapper: bool
    row: str = ""


def ledger(*binaries: Binary) -> tuple[Entry, ...]:
    """The entries of several binaries, one after another."""
    return tuple(entry for binary in binaries for entry in account(binary, SourceMap(binary)))


def account(binary: Binary, sources: SourceMap) -> list[Entry]:
    """One binary's entries, in the order of their addresses within each section."""
    return _Accountant(binary, sources).entries()


class _Accountant:
    def __init__(self, binary: Binary, sources: SourceMap) -> None:
        self.binary = binary
        self.conventions = conventions_of(binary)
        self.marks = {mark.address: mark for mark in binary.notes.marks} if binary.notes else {}
        self.pieces = [
            piece for section in binary.sections for piece in _cut(binary, section, sources)
        ]
        self.is_python = binary.notes is not None or is_generated(binary)
        if self.is_python and not sources.problem:
            functions = groupby(self.pieces, lambda piece: piece.symbol)
            self.pieces = [piece for _, body in functions for piece in self.complete(list(body))]
        self.zones = Zones(binary, {piece.chain for piece in self.pieces})
        self.functions = {
            piece.start: piece.symbol
            for piece in self.pieces
            if piece.section.executable and piece.symbol and piece.symbol.address == piece.start
        }
        self.calls: dict[Symbol | None, list[_Piece]] = {}
        for piece in self.pieces:
            for callee in () if piece.is_wrapper else self.callees(piece):
                self.calls.setdefault(callee, []).append(piece)
        self.users_functions = {
            piece.symbol for piece in self.pieces if self.conventions.user_depth(piece.chain)
        }
        self.purposes: dict[Symbol | None, Kind | None] = {}
        self.callers: dict[Symbol | None, tuple[str, ...]] = {}

    def entries(self) -> list[Entry]:
        return [self.entry(piece) for piece in self.pieces]

    def complete(self, function: list[_Piece]) -> Iterator[_Piece]:
        """Give a line or a named row to each instruction of one of the user's functions."""
        known = [p.chain if self.conventions.user_depth(p.chain) else () for p in function]
        if not (function[0].section.executable and any(known)):
            yield from function
            return
        words = [piece.section.word(piece.start) for piece in function]
        rows = list(name_rows(words))
        # A prologue bears the line of its `def`, and so do constants that were hoisted up to it.
        heading = known[0] if (FRAMES, known[0]) in zip(rows, known, strict=True) else ()
        inferred = infer_chains(words, known)
        last = next(filter(None, known))
        for piece, chain, row, guess in zip(function, known, rows, inferred, strict=True):
            last = chain if chain and not row else last
            if row == OUTLINED_CALLS:  # a line that it bears is only left over from before
                yield piece._replace(chain=last[: self.conventions.user_depth(last)], row=row)
            elif row and chain in ((), heading):
                yield piece._replace(row=row)
            else:
                yield piece._replace(chain=guess) if guess else piece._replace(row=LEFT_OVER)

    def callees(self, piece: _Piece) -> Iterator[Symbol]:
        for address in range(piece.start, piece.end, 4) if piece.section.executable else ():
            callee = self.functions.get(_jump_target(piece.section, address))
            if callee and callee != piece.symbol:
                yield callee

    def callers_of(self, symbol: Symbol | None, climbed: int = 0) -> tuple[str, ...]:
        """The user's lines that lead to a function, through whatever shared code lies between."""
        if symbol not in self.callers:
            self.callers[symbol] = ()  # ends a cycle of calls
            calls = self.calls_to(symbol, climbed)
            names = (name for call in calls for name in self.name_call(call, climbed))
            self.callers[symbol] = tuple(dict.fromkeys(names))
        return self.callers[symbol]

    def calls_to(self, symbol: Symbol | None, climbed: int) -> list[_Piece]:
        return self.calls.get(symbol, []) if climbed < _MOST_CALLS_FOLLOWED else []

    def name_call(self, call: _Piece, climbed: int) -> tuple[str, ...]:
        if depth := self.conventions.user_depth(call.chain):
            return (location(call.chain[depth - 1].file, call.chain[depth - 1].line),)
        function = short_name((call.chain and call.chain[0].function) or _name_of(call.symbol))
        is_outlined = function.startswith(_OUTLINED)
        is_between = is_outlined or (call.chain and self.is_shared(call.symbol))
        return (self.callers_of(call.symbol, climbed + 1) if is_between else ()) or (function,)

    def entry(self, piece: _Piece) -> Entry:
        section, start, end, symbol, chain, is_wrapper, row = piece
        kind = Kind.FIRMWARE if self.binary.firmware else self.kind(piece)
        name = _name_of(symbol)
        entry = Entry(self.binary.risc, section.name, start, end - start, kind, name, chain)
        if is_wrapper:
            return entry._replace(kind=Kind.WRAPPER, row=Kind.WRAPPER.value)
        if symbol is None and not chain:
            if _is_padding(piece):
                return entry._replace(kind=Kind.PADDING, row=PADDING)
            return entry._replace(row=f"{section.name} with no symbol")
        depth = self.conventions.user_depth(chain)
        if not section.executable:
            return entry._replace(depth=len(chain), row="" if chain else name)
        entry = entry._replace(zone=self.zones.around(chain))
        if mark := self.marks.get(start):
            if mark.routine.startswith(("begin", "end")):
                entry = entry._replace(zone=mark.label)
            at = chain[depth - 1] if depth and not row else None
            if mark.line and (at is None or (at.file, at.line) != (mark.file, mark.line)):
                return _moved_to(mark, entry, depth)
        callers = self.callers_of(symbol)
        if name.startswith(_OUTLINED):
            row = f"{REPEATED} after {callers[0]}" if callers else REPEATED
            return entry._replace(chain=(), row=row, callers=callers)
        if row:
            return entry._replace(row=row)
        if depth:
            return entry._replace(depth=depth, callers=callers if depth == 1 else ())
        if chain and self.is_shared(symbol):
            row = f"shared: {short_name(chain[0].function or name)}"
            return entry._replace(row=row, callers=callers)
        if chain and chain[0].line:
            return entry._replace(depth=1)
        return entry._replace(row=name or LEFT_OVER)

    def is_shared(self, symbol: Symbol | None) -> bool:
        """Whether this is a function of the library that was not inlined."""
        return symbol in self.calls and symbol not in self.users_functions

    def is_outlined(self, piece: _Piece) -> bool:
        """Whether this is repeated code, or a helper of the user's that is called, not copied."""
        if piece.row == OUTLINED_CALLS or _name_of(piece.symbol).startswith(_OUTLINED):
            return True
        is_called = piece.symbol in self.calls and piece.symbol in self.users_functions
        return is_called and self.is_python  # in C++, kernel_main is called too

    def kind(self, piece: _Piece) -> Kind:
        if not piece.section.executable:
            return Kind.DATA
        if mark := self.marks.get(piece.start):
            return Kind.ZONES if mark.routine.startswith(("begin", "end")) else Kind.ASSERTS
        if purpose := self.purpose(piece):
            return purpose
        if self.is_outlined(piece):
            return Kind.OUTLINED
        if piece.chain and not self.conventions.is_users(piece.chain[-1]):
            return Kind.LIBRARY
        return Kind.KERNEL

    def purpose(self, piece: _Piece, climbed: int = 0) -> Kind | None:
        """What the code is for, by its frames or, if they all agree, by its function's callers."""
        stated = {self.conventions.purpose(frame) for frame in piece.chain}
        if own := next((kind for kind in _PURPOSES if kind in stated), None):
            return own
        if piece.symbol not in self.purposes:
            self.purposes[piece.symbol] = None  # ends a cycle of calls
            wanted = {
                self.purpose(call, climbed + 1) for call in self.calls_to(piece.symbol, climbed)
            }
            self.purposes[piece.symbol] = wanted.pop() if len(wanted) == 1 else None
        return self.purposes[piece.symbol]


def _cut(binary: Binary, section: Section, sources: SourceMap) -> Iterator[_Piece]:
    symbols, wrapper = _symbol_map(section), wrapper_in(binary, section)
    start, end = section.address, section.end
    edges = {start, end, *symbols.edges(start, end), *sources.edges(start, end)}
    edges.update(wrapper.edges(start, end))
    generated = is_generated(binary)
    if (binary.notes or generated) and section.executable:  # marks and named rows go by instruction
        edges.update(range(start, end, 4))
    for low, high in pairwise(sorted(edges)):
        symbol, chain = symbols[low], sources.chain(low)
        if generated and symbol and not wrapper[low]:
            symbol, chain = as_ttc_has_it(binary, symbol, chain)
        yield _Piece(section, low, high, symbol, chain, wrapper[low])


def _moved_to(mark: Mark, entry: Entry, depth: int) -> Entry:
    """Where LLVM merged or outlined a mark, the ELF's notes still know its line."""
    outer = entry.chain[: max(depth - 1, 0)]
    inner = entry.chain[len(outer)] if entry.chain else Frame(entry.symbol, "", 0, 0)
    chain = (*outer, inner._replace(file=mark.file, line=mark.line))
    return entry._replace(chain=chain, depth=len(chain), is_moved=True)


def _name_of(symbol: Symbol | None) -> str:
    return demangle(symbol.name) if symbol else ""


def _symbol_map(section: Section) -> RangeMap[Symbol | None]:
    """A symbol owns its size. In code, a label without one owns everything up to the next."""
    owners = RangeMap[Symbol | None](None)
    for symbol in sorted(section.symbols, key=lambda symbol: (symbol.address, symbol.size)):
        if section.executable and not symbol.size:
            owners.paint(symbol.address, section.end, symbol)
        elif symbol.size:
            owners.paint(symbol.address, section.end, None)
    for symbol in sorted(section.symbols, key=lambda symbol: (-symbol.size, symbol.name)):
        owners.paint(symbol.address, symbol.address + symbol.size, symbol)
    return owners


def _is_padding(piece: _Piece) -> bool:
    section = piece.section
    if not section.symbols or piece.end - piece.start >= _WIDEST_ALIGNMENT:
        return False
    contents = section.contents[piece.start - section.address : piece.end - section.address]
    return not contents.replace(riscv.NOP.to_bytes(4, "little"), b"").strip(b"\0")


def _jump_target(section: Section, address: int) -> int:
    """Where the `jal`, or the `auipc` and `jalr`, at `address` goes; -1 for anything else."""
    word = section.word(address)
    if word & 0x7F == riscv.JAL:
        return address + riscv.jump_offset(word)
    if word & 0x7F == riscv.AUIPC and (after := section.word(address + 4)) & 0x7F == riscv.JALR:
        return (address + (word & ~0xFFF) + riscv.signed(after >> 20, 12)) & riscv.WORD
    return -1
