"""The intrinsics that emit code: memory, instructions, marks and engine state."""

from collections.abc import Callable
from typing import Any

from ttc.chips.instruction import PUSH_ADDRESS, Instruction, inline_form
from ttc.frontend.evaluator import access, checks, constants, integers, operators, specialise
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import describe
from ttc.ir import nodes as ir
from ttc.ir.linkage import Placeholder
from ttc.lang import intrinsics


def encode(cx: Context, instruction: Instruction, /, **fields: Any) -> Any:
    """The word of a Tensix instruction, some of whose fields may be run-time values."""
    if type(instruction) is not Instruction:
        cx.fail("E0204", f"expected a Tensix instruction, found {describe(instruction)}")
    family = cx.target.chip.family
    late = {name: value for name, value in fields.items() if type(value) is ir.Value}
    early = {name: 0 if name in late else integers.number(value) for name, value in fields.items()}
    try:
        word = instruction.encode(family, **early)
    except (TypeError, ValueError) as error:
        cx.fail("E0213", str(error))
    for name, value in late.items():
        shift = instruction.fields[family][name].shift
        field = operators.binary(cx, "<<", integers.convert(cx, value, ir.INT), shift)
        # A sum rather than an `or`, so that LLVM can fold a field's own offset into the word.
        word = operators.binary(cx, "+", field, word)
    return word


def issue(cx: Context, word: Any) -> None:
    """Issue a Tensix word: in line if it is a constant, else by a store."""
    word = integers.convert(cx, word, ir.U32)
    if isinstance(word, ir.Value):
        access.store(cx, PUSH_ADDRESS, word, ir.U32)
    else:
        cx.emit_effect(ir.RawInstruction(cx.site, Placeholder("word", inline_form(word.number))))


def _machine_word(cx: Context, word: Any) -> None:
    cx.emit_effect(
        ir.RawInstruction(cx.site, Placeholder("word", constants.known(cx, word, int, "a word")))
    )


def _bits(cx: Context, value: Any) -> Any:
    """A word to store: a `float` is stored as its bits."""
    if type(value) is float:
        return integers.float_bits(value)
    if type(value) is ir.Value and value.type == ir.FLOAT:
        return cx.compute("bitcast", ir.INT, value)
    return value


def _float_bits(cx: Context, value: Any) -> Any:
    if type(value) is ir.Value:
        return _bits(cx, integers.convert(cx, value, ir.FLOAT))
    return _bits(cx, constants.guarded(cx, float, value))


def _float_from_bits(cx: Context, word: Any) -> ir.Value:
    return cx.compute("bitcast", ir.FLOAT, integers.convert(cx, word, ir.INT))


def _load_fixed(cx: Context, address: Any, non_negative: bool = False, size: int = 4) -> ir.Operand:
    type = {1: ir.U8, 2: ir.U16, 4: ir.INT}[size]
    result = ir.Value(type, non_negative is True)  # and not if only run time can tell
    cx.emit(ir.Load(cx.site, result, integers.convert(cx, address, ir.INT), fixed=True))
    return integers.convert(cx, result, ir.INT)


def _consume(cx: Context, value: Any) -> None:
    cx.emit_effect(
        ir.RawInstruction(cx.site, Placeholder("use"), integers.convert(cx, value, ir.INT))
    )


def _call_address(cx: Context, address: Any) -> None:
    cx.emit_effect(ir.Call(cx.site, (), integers.convert(cx, address, ir.INT), ()))


def _symbol_address(cx: Context, name: Any) -> ir.Value:
    if not (type(name) is str and name.isidentifier() and name.isascii()):
        cx.fail("E0204", "a symbol's name is an identifier")
    result = ir.Value(ir.INT)
    cx.emit(ir.AddressOf(cx.site, result, name))
    return result


def _mark(cx: Context, routine: Any, label: Any) -> None:
    checks.mark(
        cx,
        constants.known(cx, routine, str, "a routine"),
        constants.known(cx, label, str, "a label"),
    )


def _state(cx: Context, name: str, initial: Any = 0) -> ir.Storage:
    cx.not_while_folding()
    first = ir.INT.wrap(constants.known(cx, initial, int, "the initial value"))
    return cx.storage.setdefault(name, ir.Storage(name, "state", ir.INT, 1, (first,)))


def _require(cx: Context, key: str, set_up: Any, /, *given: Any) -> None:
    cx.not_while_folding()
    cx.only_in_thread("this")
    cx.emit(ir.Require(cx.site, key, cx.ask(specialise.set_up, set_up, given)))


def _assume_at_start(cx: Context, key: str, set_up: Any, /, *given: Any) -> None:
    cx.not_while_folding()
    cx.initial_state[key] = specialise.set_up(cx, set_up, given)


HANDLERS: dict[object, Callable[..., Any]] = {
    intrinsics.assume_at_start: _assume_at_start,
    intrinsics.barrier: lambda cx: cx.emit_effect(ir.Barrier(cx.site)),
    intrinsics.call_address: _call_address,
    intrinsics.consume: _consume,
    intrinsics.encode: encode,
    intrinsics.float_bits: _float_bits,
    intrinsics.float_from_bits: _float_from_bits,
    intrinsics.forget: lambda cx, key: cx.emit(ir.Assume(cx.site, key, None)),
    intrinsics.issue: issue,
    intrinsics.load: lambda cx, address: access.load(cx, address, ir.INT),
    intrinsics.load_fixed: _load_fixed,
    intrinsics.machine_word: _machine_word,
    intrinsics.mark: _mark,
    intrinsics.require: _require,
    intrinsics.state: _state,
    intrinsics.store: lambda cx, address, value: access.store(
        cx, address, _bits(cx, value), ir.INT
    ),
    intrinsics.symbol_address: _symbol_address,
}
