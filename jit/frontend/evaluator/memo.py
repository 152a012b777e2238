"""Remembers calls of the device library, so that each is evaluated only once.

Most of them compute a constant, or issue a few constant instructions. Such a call can be repeated
from its record, if all that it asked of the compiler is on the lists below. The record is kept for
the process if it depends on the target alone, and otherwise for the thread being compiled.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ttc.frontend.evaluator import functions
from ttc.frontend.evaluator.context import ON_CALL, ON_TARGET, ON_THREAD, Context
from ttc.frontend.values import FACT_PACKAGES, SCALAR_TYPES, SERIALS, Function, Record
from ttc.ir import nodes as ir
from ttc.lang import intrinsics, kernel, planning, scalars

_FROM_ARGUMENTS_ALONE = (
    *(intrinsics.charged_to, intrinsics.constant, intrinsics.current_thread, intrinsics.encode),
    *(intrinsics.float_bits, intrinsics.forget, intrinsics.is_constant, intrinsics.issue),
    *(intrinsics.machine_word, intrinsics.replace, intrinsics.store, intrinsics.tile_format),
    *(kernel.unroll, planning.BlockRef, scalars.Ptr, *SCALAR_TYPES),
)
_SAME_THROUGHOUT_A_THREAD = (
    *(intrinsics.assume_at_start, intrinsics.claim, intrinsics.require, intrinsics.thread_option),
    planning.declared_formats,
)
_CONSTANTS = frozenset((int, str, bool, type(None), type, ir.Literal))
_WITHOUT_BLOCKS = (ir.RawInstruction, ir.Store, ir.Require, ir.Assume)
_PER_USE = frozenset((ir.Value, ir.Variable, ir.Element))
_MOST_PER_FILE = 4096


class _Call(NamedTuple):
    result: Any
    # Each statement, and the frames of its location that are inside the call, outermost first.
    statements: list[tuple[Any, list[ir.DebugLoc]]]
    steps: int
    expressions: int
    effects: int


def dependence_of(builtin: Any) -> int:
    """What a call of a builtin or an intrinsic depends on, or changes."""
    if builtin in _FROM_ARGUMENTS_ALONE or (
        builtin.__module__ == "builtins" and builtin is not print
    ):
        return ON_TARGET
    return ON_THREAD if builtin in _SAME_THROUGHOUT_A_THREAD else ON_CALL


def expand(cx: Context, function: Function, arguments: dict[str, Any]) -> Any:
    """As `functions.expand`, for a function of the library."""
    if function.scope or cx.mode.folding:
        return functions.expand(cx, function, arguments)
    outer, cx.dependence = cx.dependence, ON_TARGET
    try:
        try:
            key = (function, cx.target_key, cx.thread, cx.mode, _keys(cx, arguments.values()))
            known = None if cx.dependence else function.file.calls.get(key)
            if not known and (known := cx.library_calls.get(key)):
                cx.dependence = ON_THREAD
        except TypeError:
            return functions.expand(cx, function, arguments)
        if known:
            return _repeat(cx, known)
        code, budget, newest = cx.code, cx.budget, next(SERIALS)
        start, steps, expressions = len(code.block), budget.steps, budget.expressions
        effects, result = code.effects, functions.expand(cx, function, arguments)
        if cx.dependence < (ON_CALL if cx.thread else ON_THREAD) and _is_reusable(result, newest):
            spent = steps - budget.steps, expressions - budget.expressions, code.effects - effects
            _record(cx, function, key, code.block[start:], _Call(result, [], *spent))
        return result
    finally:
        if outer > cx.dependence:
            cx.dependence = outer


def _keys(cx: Context, values: Iterable[Any]) -> tuple[object, ...]:
    """Raises TypeError for an argument that is not worth comparing."""
    keys: list[object] = []
    for value in values:
        kind = type(value)
        if kind in _CONSTANTS:
            keys += kind, value
        elif kind is ir.Value or (kind is Record and not value.under_construction):
            cx.dependence = ON_THREAD
            keys += kind, value if kind is ir.Value else value.serial
        elif kind is tuple or kind is float:
            keys += kind, _keys(cx, value) if kind is tuple else value.hex()
        elif _is_the_librarys(value):
            keys += kind, value
        else:
            raise TypeError
    return tuple(keys)


def _is_the_librarys(value: Any) -> bool:
    if type(value) is Function:
        return value.file.library and not value.scope
    return type(value).__module__.startswith(FACT_PACKAGES)


def _is_reusable(result: Any, newest: int) -> bool:
    """A record that the call has made is not: which of two is older can matter."""
    kind = type(result)
    if kind in _CONSTANTS or kind is float or kind is ir.Value:
        return True
    if kind is tuple or kind is planning.BlockRef:
        return all(_is_reusable(part, newest) for part in result)
    return result.serial < newest if kind is Record else _is_the_librarys(result)


def _record(cx: Context, function: Function, key: object, emitted: ir.Block, call: _Call) -> None:
    if emitted and (cx.mode.in_kernel_body or not all(map(_is_constant, emitted))):
        return
    outside = len(_frames(cx.site)) if emitted else 0
    for statement in emitted:
        call.statements.append((statement, _frames(statement.site)[outside:]))  # type: ignore[union-attr]
    calls = cx.library_calls if cx.dependence else function.file.calls
    if len(calls) == _MOST_PER_FILE:
        calls.clear()
    calls[key] = call


def _is_constant(statement: ir.Statement) -> bool:
    """Whether it has no values and no blocks, which a copy would need anew."""
    if type(statement) is ir.Call:
        return not statement.results and ir.Value not in map(type, statement.arguments)
    return type(statement) in _WITHOUT_BLOCKS and _PER_USE.isdisjoint(map(type, statement))


def _frames(site: ir.DebugLoc | None) -> list[ir.DebugLoc]:
    frames = []
    while site:
        frames.append(site)
        site = site.caller
    return frames[::-1]


def _repeat(cx: Context, call: _Call) -> Any:
    cx.budget.expressions -= call.expressions
    cx.step(call.steps)
    if call.statements:
        here, new = cx.site, tuple.__new__
        for statement, frames in call.statements:
            site = here
            for function, file, line, copy, _ in frames:
                site = new(ir.DebugLoc, (function, file, line, copy, site))
            cx.emit(new(type(statement), (site, *statement[1:])))
        cx.code.effects += call.effects
    return call.result
