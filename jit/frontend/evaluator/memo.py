"""Remembers calls of the device library, so that a process evaluates each only so often.

What a call does follows from the target, the form of its arguments, and the answers to what it asks
of the compiler. So its recording has those questions, which are asked again; its code and its
result, which are copied; and its notes for diagnostics, which are made again. A call that does
anything not provided for here is never recorded, and no code of the user's ever is.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from ttc.frontend.evaluator import forms, functions, templates
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.frames import Frame
from ttc.frontend.evaluator.state import Question
from ttc.frontend.evaluator.templates import Recipe, Slots, Template
from ttc.frontend.values import SCALAR_TYPES, Function
from ttc.ir import nodes as ir
from ttc.lang import intrinsics, kernel, planning, scalars

SELF_CONTAINED, QUESTION, NOTE, UNREPEATABLE = range(4)
# These touch nothing but their arguments and the code, as do Python's builtins but for `print`.
_SELF_CONTAINED = (
    *(intrinsics.barrier, intrinsics.charged_to, intrinsics.constant, intrinsics.consume),
    *(intrinsics.current_thread, intrinsics.encode, intrinsics.float_bits, intrinsics.forget),
    *(intrinsics.float_from_bits, intrinsics.is_constant, intrinsics.issue, intrinsics.load),
    *(intrinsics.load_fixed, intrinsics.machine_word, intrinsics.replace, intrinsics.require),
    *(intrinsics.store, intrinsics.symbol_address, intrinsics.tile_format, kernel.unroll),
    *(intrinsics.mark, planning.BlockRef, planning.run_lanes, planning.store_block),
    *(scalars.Ptr, *SCALAR_TYPES),
)
# These emit nothing, and a second call changes nothing that the first did not.
_QUESTIONS = (
    *(intrinsics.assume_at_start, intrinsics.claim, intrinsics.declared_buffers),
    *(intrinsics.exclusive, intrinsics.is_entered, intrinsics.reserve, intrinsics.state),
    *(intrinsics.thread_option, intrinsics.writes_argument, planning.declared_formats),
    *(intrinsics.declare, intrinsics.kernel_consts, intrinsics.kernel_parameters),
    *(intrinsics.raw_access, planning.called_name),
)
# These emit nothing and give nothing, and no question depends on them.
_NOTES = (
    *(intrinsics.exact_if_constant, planning.note_broadcast, planning.note_dst),
    *(planning.note_pack, planning.note_reduction),
)
# Comparing calls and recording them take time, which one small build would not win back.
_CALLS_BEFORE_COMPARING = 200  # of any functions, for one target
_CALLS_BEFORE_RECORDING = 2
_RECORDINGS_PER_CALL = 8
_MOST_SLOTS = 400_000  # of all recordings together: about 45 MB, of which `sdpa` takes 11
_SLOTS_PER_KEY = 4


class _Recording(NamedTuple):
    slots: Slots
    questions: list[tuple[Callable[..., Any], Recipe, Any]]  # each with the pattern of its answer
    outcome: Recipe  # of its code, its result and the arguments of its notes
    noters: list[Callable[..., Any]]
    cost: tuple[int, ...]  # as `Budget.spend` takes it
    effects: int


class _Call:
    """What is known of the calls of one function with one form of arguments."""

    times = 0
    can_be_recorded = True
    recordings: tuple[_Recording, ...] = ()  # for different answers, the latest first


class _Calls(dict[object, _Call]):
    """It forgets them all when they take too much memory."""

    slots = 0

    def __missing__(self, key: object) -> _Call:
        if self.slots > _MOST_SLOTS:
            self.clear()
            self.slots = 0
        self.slots += _SLOTS_PER_KEY
        return self.setdefault(key, _Call())


_calls = _Calls()
_calls_of_target: Counter[str] = Counter()


def kind_of(builtin: Any) -> int:
    """What a call of a builtin or an intrinsic is to a recording."""
    if builtin in _SELF_CONTAINED or (builtin.__module__ == "builtins" and builtin is not print):
        return SELF_CONTAINED
    return QUESTION if builtin in _QUESTIONS else NOTE if builtin in _NOTES else UNREPEATABLE


def expand(cx: Context, function: Function, arguments: dict[str, Any], root: bool = False) -> Any:
    """As `functions.expand`, but from a recording if there is one."""
    evaluate = partial(functions.expand, cx, function, arguments, root)
    return remembered(cx, function, arguments.values(), evaluate, root)


def remembered(
    cx: Context,
    function: Function,
    values: Iterable[Any],
    evaluate: Callable[[], Any],
    root: bool = False,
) -> Any:
    """`evaluate()`, which calls `function`, and depends on no values but these."""
    if function.scope or cx.mode.folding or not function.file.library:
        return evaluate()
    if _calls_of_target[cx.target_key] < _CALLS_BEFORE_COMPARING:
        _calls_of_target[cx.target_key] += 1
        return evaluate()
    try:
        form, given = forms.split(values)
        call = _calls[function, cx.target_key, cx.thread, cx.mode, root, form]
    except (forms.Unfit, TypeError):
        call = None
    if call is None or not call.can_be_recorded:
        return evaluate()
    for recording in call.recordings:
        slots = recording.slots.copy()
        slots[: 1 + len(given)] = cx.site, *given
        if not recording.questions or _has_same_answers(cx, function, recording, slots):
            return _repeat(cx, recording, slots)
    call.times += 1
    if call.times <= _CALLS_BEFORE_RECORDING:
        return evaluate()
    return _record(cx, call, Template(None if root else cx.site, given), evaluate)


def _has_same_answers(cx: Context, function: Function, recording: _Recording, slots: Slots) -> bool:
    """Up to the first that differs, evaluating the call would ask the same."""
    caller, declarations, asked = cx.frame, cx.declarations, len(cx.code.questions)
    cx.frame = Frame(function.name, function.file, function.node, caller)
    try:
        for handler, recipe, pattern in recording.questions:
            arguments, keywords = recipe.follow(slots)
            if not templates.matches(pattern, cx.ask(handler, *arguments, **keywords), slots):
                cx.declarations = declarations  # so that `declare` gives the same buffers again
                del cx.code.questions[asked:]
                return False
        return True
    finally:
        cx.frame = caller


def _repeat(cx: Context, recording: _Recording, slots: Slots) -> Any:
    code, result, notes = recording.outcome.follow(slots)
    cx.budget.spend(*recording.cost)
    cx.step(0)
    if code:
        cx.code.block += code[:-1]
        cx.emit(code[-1])  # which holds them all to the limit
        cx.code.effects += recording.effects
    for noter, arguments in zip(recording.noters, notes, strict=True):
        cx.note(noter, *arguments)
    return result


def _record(cx: Context, call: _Call, template: Template, evaluate: Callable[[], Any]) -> Any:
    code, before = cx.code, cx.budget.own()
    start, asked, noted = len(code.block), len(code.questions), len(code.notes)
    effects, unrepeatable = code.effects, code.unrepeatable
    result = evaluate()
    block, notes = code.block[start:], code.notes[noted:]
    try:
        if code.unrepeatable != unrepeatable:
            raise forms.Unfit
        questions = [
            (handler, template.recipe(asked_with), template.pattern(answer))
            for handler, asked_with, answer in _distinct(code.questions[asked:])
        ]
        outcome = template.recipe((block, result, tuple(each.arguments for each in notes)))
    except forms.Unfit:
        call.can_be_recorded = False
        return result
    steps, expressions = (a - b for a, b in zip(before, cx.budget.own(), strict=True))
    cost = (steps, expressions, len(ir.statements_in(block)) - bool(block))
    noters = [each.handler for each in notes]
    recording = _Recording(template.slots, questions, outcome, noters, cost, code.effects - effects)
    call.recordings = (recording, *call.recordings[: _RECORDINGS_PER_CALL - 1])
    _calls.slots += len(template.slots)
    return result


def _distinct(questions: list[Question]) -> list[Question]:
    """One that is about constants alone, and got the very same answer, need not be asked twice."""
    distinct: dict[object, Question] = {}
    for position, question in enumerate(questions):
        handler, (arguments, keywords), answer = question
        is_constant = not keywords and all(map(forms.is_fixed, arguments))
        key = (handler, repr(arguments), id(answer)) if is_constant else position
        distinct.setdefault(key, question)
    return list(distinct.values())
