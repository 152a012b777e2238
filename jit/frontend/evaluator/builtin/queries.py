"""The intrinsics by which the library asks the compiler something."""

from collections.abc import Callable
from typing import Any

from ttc.chips.formats import FORMATS, Format, as_format
from ttc.frontend.evaluator import constants
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import NUMBERS, Charge, Record, Text, describe, is_constant
from ttc.ir import nodes as ir
from ttc.lang import intrinsics


def _tile_format(cx: Context, value: Any) -> Format:
    format = as_format(value)
    if format is None:
        help = f"use one of {', '.join(f'`ttc.{name}`' for name in FORMATS)}"
        cx.fail("E0204", f"expected a tile format, found {describe(value)}", help, deliberate=True)
    return format


def _text(given: Any) -> Any:
    """A message of the library's, with each run-time value in it described."""
    if type(given) is not Text:
        return given
    return "".join(piece if type(piece) is str else describe(piece[0]) for piece in given.pieces)


def _refuse(cx: Context, code: str, message: Any, help: Any = None) -> None:
    cx.fail(code, _text(message), _text(help), deliberate=True)


def _warn(cx: Context, code: str, message: Any, help: Any = None) -> None:
    cx.warn(code, _text(message), _text(help))


def _exact_if_constant(cx: Context, value: Any) -> None:
    if type(value) in NUMBERS:
        cx.shrinking.note_exact(cx.user_line(), value)
    elif type(value) is ir.Value and cx.mode.generalising:
        cx.fail("E0207", "this may have been a constant")  # the helper then keeps its constants


def _is_entered(cx: Context, record: Record) -> bool:
    # Joins and calls copy records. A copy of a manager is younger than it, and what an earlier
    # `with` left behind is older.
    return any(manager == record and manager.serial <= record.serial for manager in cx.entered())


def _kernel_consts(cx: Context) -> tuple[tuple[str, Any], ...]:
    cx.not_while_folding()
    return tuple(cx.shared.consts.items())


def _kernel_parameters(cx: Context) -> tuple[tuple[str, int], ...]:
    cx.not_while_folding()
    return cx.shared.parameters


HANDLERS: dict[object, Callable[..., Any]] = {
    intrinsics.charged_to: lambda cx, frame: Charge(frame),
    intrinsics.constant: lambda cx, value, what: constants.known_value(cx, value, what),
    intrinsics.exact_if_constant: _exact_if_constant,
    intrinsics.is_constant: lambda cx, value: is_constant(value),
    intrinsics.is_entered: _is_entered,
    intrinsics.kernel_consts: _kernel_consts,
    intrinsics.kernel_parameters: _kernel_parameters,
    intrinsics.refuse: _refuse,
    intrinsics.replace: lambda cx, record, /, **fields: Record(record.cls, record.fields | fields),
    intrinsics.tile_format: _tile_format,
    intrinsics.warn: _warn,
}
