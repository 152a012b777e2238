"""Remembers calls of the device library, so that a process evaluates each only so often.

What a call does follows from the target, the form of its arguments, and the answers to what it asks
of the compiler. So its recording has those questions, which are asked again, and its code and its
result, which are copied. A call that does anything not provided for here is never recorded.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from ttc.frontend.evaluator import functions
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.copying import Copier, Unfit, is_fixed
from ttc.frontend.evaluator.state import Question
from ttc.frontend.values import (
    SCALAR_TYPES,
    Function,
    Record,
    form,
    identity,
    is_computed_block,
    is_lanes,
    parts,
)
from ttc.ir import nodes as ir
from ttc.lang import intrinsics, kernel, planning, scalars

SELF_CONTAINED, QUESTION, UNREPEATABLE = range(3)
# These touch nothing but their arguments and the code, as do Python's builtins but for `print`.
_SELF_CONTAINED = (
    *(intrinsics.barrier, intrinsics.charged_to, intrinsics.constant, intrinsics.consume),
    *(intrinsics.current_thread, intrinsics.encode, intrinsics.float_bits, intrinsics.forget),
    *(intrinsics.float_from_bits, intrinsics.is_constant, intrinsics.issue, intrinsics.load),
    *(intrinsics.load_fixed, intrinsics.machine_word, intrinsics.replace, intrinsics.require),
    *(intrinsics.store, intrinsics.symbol_address, intrinsics.tile_format, kernel.unroll),
    *(planning.BlockRef, scalars.Ptr, *SCALAR_TYPES),
)
# These emit nothing, and a second call changes nothing that the first did not.
_QUESTIONS = (
    *(intrinsics.assume_at_start, intrinsics.claim, intrinsics.declared_buffers),
    *(intrinsics.exclusive, intrinsics.is_entered, intrinsics.reserve, intrinsics.state),
    *(intrinsics.thread_option, intrinsics.writes_argument, planning.declared_formats),
)
_SIMPLE = frozenset((int, str, bool, type(None)))
_MOST_PER_FILE = 2048
_CALLS_BEFORE_RECORDING = 2  # which takes time that a single build would seldom win back


class _Recording(NamedTuple):
    given: list[Any]  # the run-time values and the records in its arguments
    questions: list[Question]
    code: ir.Block  # whose locations end where the call would be
    result: Any
    cost: tuple[int, ...]  # as `Budget.spend` takes it
    effects: int


def kind_of(builtin: Any) -> int:
    """What a call of a builtin or an intrinsic is to a recording."""
    if builtin in _SELF_CONTAINED or (builtin.__module__ == "builtins" and builtin is not print):
        return SELF_CONTAINED
    return QUESTION if builtin in _QUESTIONS else UNREPEATABLE


def expand(cx: Context, function: Function, arguments: dict[str, Any]) -> Any:
    """As `functions.expand`, for a function of the library."""
    if function.scope or cx.mode.folding:
        return functions.expand(cx, function, arguments)
    calls = function.file.calls
    given: list[Any] = []
    try:
        forms = _forms(arguments.values(), given)
        aliases = len(given) > 1 and _aliases(given)
        key = (function, cx.target_key, cx.thread, cx.mode, forms, aliases)
        recording = calls.get(key, 0)  # or else the calls so far; None if it cannot be recorded
    except (Unfit, TypeError):
        return functions.expand(cx, function, arguments)
    if type(recording) is _Recording:
        copier = Copier(cx, zip(recording.given, given, strict=True), None, cx.site)
        if _has_same_answers(cx, recording.questions, copier):
            cx.budget.spend(*recording.cost)
            cx.step(0)
            for statement in copier.block(recording.code):
                cx.emit(statement)
            cx.code.effects += recording.effects
            return copier.value(recording.result)
    elif recording is None:
        return functions.expand(cx, function, arguments)
    elif recording < _CALLS_BEFORE_RECORDING:
        if len(calls) >= _MOST_PER_FILE:
            calls.clear()
        calls[key] = recording + 1
        return functions.expand(cx, function, arguments)
    return _record(cx, function, arguments, key, given)


def _forms(values: Iterable[Any], given: list[Any]) -> tuple[object, ...]:
    """All that is constant in the values. The rest, and each record, is added to `given`."""
    forms: list[object] = []
    for value in values:
        kind = type(value)
        if kind in _SIMPLE:
            forms += kind, value
        elif kind is Record:
            if value.memo is None:
                if value.under_construction or is_lanes(value) or is_computed_block(value):
                    raise Unfit
                inside: list[Any] = []
                value.memo = (form(value), _forms(value.fields.values(), inside)), inside
            forms.append(value.memo[0])
            given += value, *value.memo[1]
        elif kind is ir.Value and not value.shadow:
            forms += value.type, value.non_negative
            given.append(value)
        elif (inner := parts(value)) is not None:
            forms.append((form(value), _forms(inner, given)))
        elif is_fixed(value):
            forms.append(identity(value))
        else:
            raise Unfit
    return tuple(forms)


def _aliases(given: list[Any]) -> tuple[int, ...]:
    """Which of them are one and the same."""
    identities = list(map(id, given))
    return tuple(map(identities.index, identities))


def _record(
    cx: Context, function: Function, arguments: dict[str, Any], key: object, given: list[Any]
) -> Any:
    code, before = cx.code, cx.budget.own()
    start, asked, unrepeatable = len(code.block), len(code.questions), code.unrepeatable
    effects, result = code.effects, functions.expand(cx, function, arguments)
    questions, effects = code.questions[asked:], code.effects - effects
    function.file.calls[key] = None
    # What may have an effect outside the threads depends on the calls around this one.
    if code.unrepeatable == unrepeatable and not (
        cx.mode.in_kernel_body and (effects or questions)
    ):
        copier = Copier(cx, zip(given, given, strict=True), cx.site, None)
        with suppress(Unfit):
            copied = _copy_questions(questions, copier)
            block = copier.block(code.block[start:])
            steps, expressions = (a - b for a, b in zip(before, cx.budget.own(), strict=True))
            cost = (steps, expressions, len(ir.statements_in(block)) - len(block))
            recording = _Recording(given, copied, block, copier.value(result), cost, effects)
            function.file.calls[key] = recording
    return result


def _copy_questions(questions: list[Question], copier: Copier) -> list[Question]:
    """One that is about constants alone need not be asked twice."""
    copied: dict[object, Question] = {}
    for position, (handler, arguments, answer) in enumerate(questions):
        copier.matches(answer, answer)
        key: object = position
        if not arguments[1] and _SIMPLE.issuperset(map(type, arguments[0])):
            key = handler, repr(arguments)
        copied.setdefault(key, Question(handler, copier.value(arguments), answer))
    return list(copied.values())


def _has_same_answers(cx: Context, questions: list[Question], copier: Copier) -> bool:
    """Up to the first that differs, evaluating the call would ask the same."""
    for handler, given, answer in questions:
        arguments, keywords = copier.value(given)
        if not copier.matches(answer, cx.ask(handler, *arguments, **keywords)):
            return False
    return True
