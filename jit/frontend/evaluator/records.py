"""The device library's classes, and their instances."""

import ast
from collections.abc import Iterable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, NoReturn

from ttc.diagnostics import suggest
from ttc.frontend.evaluator import advice, calls, expressions, functions, memo, modules, sequences
from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import (
    FACT_PACKAGES,
    Class,
    Foreign,
    Function,
    Method,
    Record,
    Subscripted,
    describe,
)
from ttc.lang.intrinsics import Declared, Target


class Described(NamedTuple):
    """A method under `property`, `staticmethod` or `classmethod`."""

    descriptor: Any
    function: Function


class _Lazy(NamedTuple):
    """A class constant or a field's default. It may depend on the target, and the class may not."""

    owner: Class
    node: ast.expr


def is_native(value: Any) -> bool:
    """Whether `value` is one of ttc's own facts, whose attributes CPython may read."""
    kind = type(value)
    return kind is Target or kind is Declared or kind.__module__.startswith(FACT_PACKAGES)


def define(cx: Context, node: ast.ClassDef) -> Class:
    """The class that a `class` statement of the library makes."""
    bases = expressions.evaluate_all(cx, node.bases)
    bases = [base.origin if type(base) is Subscripted else base for base in bases]
    cls = Class(node, cx.frame.file, next((base for base in bases if type(base) is Class), None))
    cls.is_tuple |= Foreign("typing.NamedTuple") in bases
    for statement in node.body:
        match statement:
            case ast.FunctionDef(name=name):
                member = cls.members[name] = functions.define(cx, statement)
                function = member.function if type(member) is Described else member
                if type(function) is Function:
                    function.owner, function.name = cls, f"{cls.name}.{name}"
            case ast.AnnAssign(target=ast.Name(id=name), value=value):
                if name not in cls.fields and "ClassVar" not in ast.dump(statement.annotation):
                    cls.fields.append(name)
                if value:
                    cls.members[name] = _Lazy(cls, value)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                alias = cls.members.get(value.id) if isinstance(value, ast.Name) else None
                cls.members[name] = alias or _Lazy(cls, value)
    return cls


def construct(cx: Context, cls: Class, arguments: list[Any], keywords: dict[str, Any]) -> Record:
    """A new record: by its `__init__`, or else from its fields in order."""
    if initialiser := cls.members.get("__init__"):
        bound = calls.bind(cx, initialiser, [cls, *arguments], keywords)
        initialise = partial(_initialised, cx, cls, initialiser, bound)
        return memo.remembered(cx, initialiser, bound.values(), initialise)  # type: ignore[no-any-return]
    record = Record(cls, {})
    given = dict(zip(cls.fields, arguments, strict=False))
    if len(given) < len(arguments) or not keywords.keys() <= set(cls.fields[len(given) :]):
        cx.fail("E0208", f"`{cls.name}` is made from {', '.join(cls.fields) or 'nothing'}")
    given |= keywords
    for name in cls.fields:
        if name not in given and name not in cls.members:
            cx.fail("E0208", f"`{cls.name}` needs `{name}`")
        record.fields[name] = given[name] if name in given else attribute(cx, cls, name)
    return record


def _initialised(cx: Context, cls: Class, initialiser: Function, bound: dict[str, Any]) -> Record:
    """In `bound`, the class stands in for `self`."""
    record = bound[initialiser.positional[0]] = Record(cls, {})
    record.under_construction = cx.code.run_time_depth + 1
    functions.expand(cx, initialiser, bound)
    record.under_construction = 0
    record.fields = dict(sorted(record.fields.items(), key=itemgetter(0)))
    return record


def set_field(cx: Context, record: Any, name: str, value: Any) -> None:
    """`record.name = value`, which only the record's `__init__` may do."""
    if type(record) is not Record or record.under_construction != cx.code.run_time_depth + 1:
        cx.fail("E0203", f"the attributes of {describe(record)} cannot be assigned")
    record.fields[name] = value


def attribute(cx: Context, owner: Record | Class, name: str, start: Class | None = None) -> Any:
    """`owner.name`, looked up from the class `start` if `super()` gives one."""
    cls = owner.cls if isinstance(owner, Record) else owner
    fields = owner.fields if isinstance(owner, Record) else {}
    if name in fields and start is None:
        return fields[name]
    member = (start or cls).members.get(name)
    if member is None:
        refuse_attribute(cx, owner, name, (*fields, *cls.members))
    if type(member) is _Lazy:
        return modules.class_constant(cx, member.owner.file, member.node)
    if type(member) is Described:
        if member.descriptor is property and isinstance(owner, Record):
            return calls.call(cx, member.function, [owner], {})
        return Method(member.function, cls) if member.descriptor is classmethod else member.function
    return Method(member, owner) if isinstance(owner, Record) else member


def refuse_attribute(cx: Context, owner: Any, name: str, known: Iterable[str]) -> NoReturn:
    """Fail, with the nearest of the `known` attributes as help."""
    public = [candidate for candidate in known if not candidate.startswith("_")]
    help = advice.for_attribute(owner, name) or suggest(name, public)
    cx.fail("E0211", f"{describe(owner)} has no attribute `{name}`", help)


def call_method(cx: Context, record: Record, name: str, *arguments: Any) -> Any:
    """`record.name(*arguments)`."""
    return calls.call(cx, attribute(cx, record, name), list(arguments), {})


def unpack(cx: Context, value: Any, count: int | None) -> tuple[Any, ...]:
    """The items for `count` targets, or for any number if it is None."""
    if type(value) is Record and "__unpack__" in value.cls.members:
        value = call_method(cx, value, "__unpack__", count)
    return sequences.items(cx, value)
