"""`print`. The text stays on the host: a RISC sends the number of the print, and its values."""

from typing import Any

from ttc.frontend import library
from ttc.frontend.evaluator import (
    calls,
    constants,
    floats,
    integers,
    operators,
    records,
    sequences,
    widths,
)
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import SEQUENCES, List, Pointer, Record, Text, describe, is_block, is_plain
from ttc.ir import nodes as ir
from ttc.ir.interface import Print, PrintedValue
from ttc.ir.linkage import PRINT_FRAME

_SILENT_RISCS = ("trisc1", "trisc2")  # a compute thread prints once, from TRISC0


def emit_print(cx: Context, values: tuple[Any, ...], sep: Any, end: Any) -> None:
    """Check a `print`, and send it if prints are on."""
    cx.not_while_folding()
    cx.only_in_thread("`print`")
    sep, end = " " if sep is None else sep, "\n" if end is None else end
    if type(sep) is not str or type(end) is not str:
        cx.fail("E0207", "`sep` and `end` must be strings that are known at compile time")
    with cx.charged_to(PRINT_FRAME):
        pieces = [piece for value in values for piece in (sep, *_pieces(cx, value, ""))]
        if cx.target.dprint and cx.target.risc not in _SILENT_RISCS:
            _send(cx, [*pieces[1:], end])


def _pieces(cx: Context, value: Any, spec: str, quoted: bool = False) -> list[Any]:
    """`value` as strings and (run-time value, format spec) pairs."""
    kind = type(value)
    if kind is ir.Literal or is_plain(value):
        if kind is float and repr(float(f"{floats.rounded(value):.6g}")) != repr(value):
            widths.note(cx, floats.TOO_FINE)
        is_quoted = quoted and kind is not ir.Literal
        return [repr(value) if is_quoted else constants.formatted(cx, value, spec)]
    if kind is ir.Value:
        sample = 0.0 if value.type == ir.FLOAT else False if value.type == ir.BOOL else 0
        constants.formatted(cx, sample, spec)
        return [(value, spec)]
    if kind is Pointer:
        return _pieces(cx, integers.convert(cx, value.address, ir.U32), spec or "#x")
    if kind is Record and "__printed__" in value.cls.members:
        return [(value, spec)]
    if spec:
        cx.fail("E0204", f"the format `{spec}` does not apply to {describe(value)}")
    if kind is Text:
        inner = ([piece] if type(piece) is str else _pieces(cx, *piece) for piece in value.pieces)
        return [piece for pieces in inner for piece in pieces]
    if kind in SEQUENCES or kind is ir.Storage:
        items = sequences.items(cx, value)
        listed = [piece for item in items for piece in (", ", *_pieces(cx, item, "", quoted=True))]
        if kind is List or kind is ir.Storage:
            return ["[", *listed[1:], "]"]
        return ["(", *listed[1:], ",)" if len(items) == 1 else ")"]
    help = "store it first, and print that block" if is_block(value) else "print numbers or blocks"
    cx.fail("E0204", f"{describe(value)} cannot be printed", help)


def _send(cx: Context, pieces: list[Any]) -> None:
    def run(routine: library.Routine, *arguments: Any) -> None:
        calls.call(cx, library.resolve(cx, routine), list(arguments), {})

    def put_values() -> None:
        parts.clear()
        for piece in pieces:
            if type(piece) is str:
                parts.append(parts.pop() + piece if parts and type(parts[-1]) is str else piece)  # type: ignore[operator]
                continue
            value, spec = piece
            if type(value) is Record:
                details = records.call_method(cx, value, "__printed__")
                parts.append(PrintedValue(value.cls.name, spec, details))
                continue
            original = ("or", "int" if value.type == ir.FLOAT else "bool") if value.shadow else ()
            parts.append(PrintedValue(value.type.name, spec, original))
            bits = cx.compute("bitcast", ir.INT, value) if value.type == ir.FLOAT else value
            for sent in filter(None, (bits, value.shadow)):
                for shift in range(0, sent.type.bits, 32):
                    word = operators.binary(cx, ">>", sent, shift) if shift else sent
                    run(library.Routine.PRINT_PUT, integers.convert(cx, word, ir.INT))

    # The print's number depends on what its records say of themselves, and is sent before them.
    parts: list[str | PrintedValue] = []
    cx.check_only(put_values)
    prints = cx.shared.prints
    index = prints.setdefault(Print(tuple(parts), *cx.user_line()), len(prints))
    run(library.Routine.PRINT_BEGIN, index)
    put_values()
    run(library.Routine.PRINT_END)
