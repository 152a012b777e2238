"""A run-time loop, and the variables that it carries from one round to the next."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from ttc.frontend.evaluator import integers, phi, shadows, stale_expressions, widths
from ttc.frontend.evaluator.context import Context, PathTerminated
from ttc.frontend.values import SCALARS, SEQUENCES, Poison, parts, rebuild
from ttc.ir import nodes as ir

_LOST = Poison(
    "E0212",
    "is assigned in this loop, and only numbers can be carried from one round to the next",
    "assign it before this line in every round, or repeat the loop with `ttc.unroll`",
)


class _WrongGuess(Exception):
    """`total = 0` was taken for an `int`, and then met a `u32`."""


def repeat(
    cx: Context, assigned: dict[str, bool], one_round: Callable[[], None], finite: bool
) -> NoReturn:
    """Emit a loop. What a round changes is carried in variables, whose types are first guessed."""
    frame = cx.frame
    entry = {name: frame.names.get(name, phi.SOMETIMES_UNBOUND) for name in assigned}
    patterns = {name: _first_guess(entry[name], is_read) for name, is_read in assigned.items()}
    arrivals = [(join, len(join.arrivals)) for join in cx.code.open_joins]
    guessed_wrong, types_noted = True, len(cx.shrinking.types)

    def guess_again(name: str, other: ir.Type) -> None:
        if other.holds(entry[name]):
            patterns[name] = shadows.variable_for(other, [entry[name]])
            raise _WrongGuess(patterns)

    def attempt() -> None:
        nonlocal guessed_wrong
        at_head = {name: phi.read(cx, pattern) for name, pattern in patterns.items()}
        frame.names.update(at_head)
        for name, value in at_head.items():
            if type(value) is not ir.Value:
                continue
            if type(entry[name]) is int and value.type == ir.INT:
                cx.code.guessed_types[value] = partial(guess_again, name)
            elif type(entry[name]) is ir.Value and entry[name] in cx.code.guessed_types:
                cx.code.guessed_types[value] = cx.code.guessed_types[entry[name]]
        one_round()
        for name, pattern in patterns.items():
            if type(pattern) is not Poison and not _fits(pattern, frame.names[name]):
                guessed_wrong = True
                patterns[name] = _second_guess(entry[name], pattern, frame.names[name])
        for name, pattern in patterns.items():
            if not guessed_wrong and type(pattern) is not Poison:
                phi.assign(cx, pattern, frame.names[name])

    while guessed_wrong:
        guessed_wrong = False
        for join, count in arrivals:
            del join.arrivals[count:]
        while len(cx.shrinking.types) > types_noted:
            cx.shrinking.types.popitem()
        known_guesses, earlier = dict(cx.code.guessed_types), len(cx.overwrites)
        stale = 0 if frame.file.library else stale_expressions.count(cx)
        try:
            body = cx.nested(attempt)
        except _WrongGuess as wrong:
            if wrong.args[0] is not patterns:
                raise
            guessed_wrong = True
        finally:
            cx.code.guessed_types = known_guesses
        if not frame.file.library:  # what one round overwrites, the next may read
            stale_expressions.repeat(cx, stale_expressions.since(cx, earlier))
            guessed_wrong |= stale_expressions.count(cx) != stale
    for name, pattern in patterns.items():
        if type(pattern) is not Poison:
            widths.check_carried(cx, name, entry[name], pattern)
            phi.assign(cx, pattern, entry[name])
    cx.emit(ir.Loop(cx.site, body, finite))
    raise PathTerminated


def _first_guess(value: Any, is_read: bool) -> Any:
    """Numbers are taken to change, even in tuples; the constant parts of records are not."""
    kind = type(value)
    if kind in SCALARS:
        guess = integers.type_of(value) or integers.smallest_type(value)
        return shadows.variable_for(guess, [value]) if guess else value
    if kind in SEQUENCES:
        guesses = [_first_guess(part, is_read) for part in value]
        return _LOST if _LOST in guesses else rebuild(value, guesses)
    return value if is_read or kind is Poison else _LOST


def _fits(pattern: Any, value: Any) -> bool:
    try:
        return _types(phi.generalise([_sample(pattern), value])) == _types(pattern)
    except phi.Mismatch:
        return False


def _second_guess(entry: Any, pattern: Any, value: Any) -> Any:
    """A pattern that also holds `value`: wider than the last, so that guessing ends."""
    try:
        return _any_sign(phi.generalise([_sample(pattern), value]))
    except phi.Mismatch as mismatch:
        # A constant that was taken for an `int` may start a variable of another type.
        own = integers.type_of(value) if type(value) in SCALARS else None
        if (
            type(entry) is int
            and getattr(pattern, "type", None) == ir.INT
            and own
            and own.holds(entry)
        ):
            return shadows.variable_for(own, [entry, value])
        return mismatch.poison()


def _sample(pattern: Any) -> Any:
    def sample(variable: ir.Variable) -> ir.Value:
        value = ir.Value(variable.type)
        value.shadow = sample(variable.shadow) if variable.shadow else None
        return value

    return _map_variables(pattern, sample)


def _any_sign(pattern: Any) -> Any:
    return _map_variables(pattern, lambda each: shadows.variable_for(each.type, [each]))


def _map_variables(pattern: Any, change: Callable[[ir.Variable], Any]) -> Any:
    if type(pattern) is ir.Variable:
        return change(pattern)
    inner = parts(pattern)
    if inner is None:
        return pattern
    return rebuild(pattern, [_map_variables(part, change) for part in inner])


def _types(pattern: Any) -> Sequence[object]:
    inner = parts(pattern)
    if inner is None:
        return [(pattern.type, bool(pattern.shadow)) if type(pattern) is ir.Variable else None]
    return [found for part in inner for found in _types(part)]
