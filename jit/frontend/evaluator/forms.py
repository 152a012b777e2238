"""The form of a call's arguments: all that is constant in them, as a key for `memo`."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from ttc.frontend.evaluator import closures
from ttc.frontend.values import FACT_PACKAGES, Class, Function, Record, form, identity, parts
from ttc.ir import nodes as ir
from ttc.ir.linkage import Placeholder
from ttc.lang.intrinsics import Declared

SIMPLE = frozenset((int, str, bool, type(None)))
CONSTANTS = SIMPLE | {float, type, Class, Declared, ir.Literal, Placeholder}
# The parts of an expression may be shared, so that a short one can be a very large tree.
_MOST_PARTS = 400
_DEEPEST = 100
_MOST_NAMES = 20_000

_names: dict[object, object] = {}  # of the forms of records, which would be slow to hash each time


class Unfit(Exception):
    """A value that belongs to one build, or that it would take long to compare or copy."""


def is_fixed(leaf: Any) -> bool:
    """Whether it means the same in every build."""
    if type(leaf) is Function:
        return leaf.file.library and not leaf.scope
    return type(leaf) in CONSTANTS or type(leaf).__module__.startswith(FACT_PACKAGES)


def is_closure(value: Any) -> bool:
    """Whether it is one of the library's nested functions."""
    return type(value) is Function and value.file.library and value.scope is not None


def split(values: Iterable[Any]) -> tuple[object, list[Any]]:
    """The form of `values`, and what fills it: run-time values, records and closures."""
    given: list[Any] = []
    forms = _forms(values, given, 0)
    if len(given) < 2:
        return forms, given
    first_places: dict[int, int] = {}  # these tell which of them are one and the same
    return (forms, *map(first_places.setdefault, map(id, given), count())), given


def _forms(values: Iterable[Any], given: list[Any], depth: int) -> tuple[object, ...]:
    if depth > _DEEPEST:
        raise Unfit
    forms: list[object] = []
    for value in values:
        kind = type(value)
        if kind in SIMPLE:
            forms += kind, value
        elif kind is Record:
            name, inside = value.form or _name_form(value, depth)
            if name is None:
                raise Unfit
            forms.append(name)
            given.append(value)
            given += inside
        elif kind is ir.Value and not value.shadow:
            forms += value.type, value.non_negative
            given.append(value)
        elif (inner := parts(value)) is not None:
            forms.append((form(value), _forms(inner, given, depth + 1)))
        elif is_fixed(value):
            forms.append(identity(value))
        elif is_closure(value):
            given.append(value)
            held = closures.captured(value), value.defaults
            forms.append((value.node, value.inline, _forms(held, given, depth + 1)))
        else:
            raise Unfit
        if len(given) > _MOST_PARTS:
            raise Unfit
    return tuple(forms)


def _name_form(record: Record, depth: int) -> tuple[object, list[Any]]:
    """A finished record never changes, so it keeps the answer: no name if it is unfit."""
    if record.under_construction:
        raise Unfit
    inside: list[Any] = []
    record.form = None, []
    whole = form(record), _forms(record.fields.values(), inside, depth + 1)
    if len(_names) >= _MOST_NAMES:
        _names.clear()
    named = _names.setdefault(whole, object()), inside
    record.form = None if Function in map(type, inside) else named  # a closure's names may change
    return named
