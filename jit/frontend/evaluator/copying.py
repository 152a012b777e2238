"""Copies what one call of the library wrote and returned, for another with other values."""

from collections.abc import Iterable
from typing import Any

from ttc.frontend.evaluator.context import Context
from ttc.frontend.values import (
    FACT_PACKAGES,
    Class,
    Function,
    Record,
    identity,
    is_lanes,
    parts,
    rebuild,
)
from ttc.ir import nodes as ir
from ttc.ir.linkage import Placeholder
from ttc.lang.intrinsics import Declared

_CONSTANTS = frozenset(
    (int, str, bool, float, type(None), type, Class, Declared, ir.Literal, Placeholder)
)
_new = tuple.__new__  # a NamedTuple's own constructor takes twice as long


class Unfit(Exception):
    """A value that belongs to one build, or that it would take long to compare or copy."""


def is_fixed(leaf: Any) -> bool:
    """Whether it means the same in every build."""
    if type(leaf) is Function:
        return leaf.file.library and not leaf.scope
    return type(leaf) in _CONSTANTS or type(leaf).__module__.startswith(FACT_PACKAGES)


class Copier:
    """Whatever it meets twice, it copies once."""

    def __init__(
        self,
        cx: Context,
        replaced: Iterable[tuple[Any, Any]],
        old_call: ir.DebugLoc | None,
        new_call: ir.DebugLoc | None,
    ) -> None:
        self.cx = cx
        self.copies: dict[int, Any] = {id(old): new for old, new in replaced}
        self.labels: dict[int, int] = {}
        self.old_call, self.new_call = old_call, new_call

    def matches(self, old: Any, new: Any) -> bool:
        """Whether two answers are alike. This build's functions and storage replace the old."""
        if type(old) is not type(new):
            return False
        if type(old) is ir.Function or type(old) is ir.Storage:
            return self.copies.setdefault(id(old), new) is new
        if type(old) is tuple:
            return len(old) == len(new) and all(map(self.matches, old, new))
        return old is new or identity(old) == identity(new)

    def value(self, value: Any) -> Any:
        """A value of the evaluator's, or an operand of the IR's."""
        kind = type(value)
        if kind in _CONSTANTS:
            return value
        if (copy := self.copies.get(id(value))) is not None:
            return copy
        if kind is ir.Value or kind is ir.Variable:
            copy = kind(value.type, value.non_negative)
        elif kind is tuple:
            return tuple([self.value(part) for part in value])
        elif is_fixed(value):
            return value
        elif isinstance(value, tuple):
            return _new(kind, [self.value(part) for part in value])
        elif (
            (inner := parts(value)) is None
            or is_lanes(value)
            or (kind is Record and value.under_construction)
        ):
            raise Unfit
        else:
            copy = rebuild(value, [self.value(part) for part in inner])
        self.copies[id(value)] = copy
        return copy

    def block(self, body: ir.Block) -> ir.Block:
        """Statements, with the blocks in them."""
        copied: list[Any] = []
        value, site, block = self.value, self.site, self.block
        for each in body:
            fields: tuple[Any, ...]
            if type(each) is ir.Op:
                operands = tuple([value(operand) for operand in each.operands])
                fields = site(each.site), value(each.result), each.operation, operands
            elif isinstance(each, ir.Scope):
                self.labels[each.label] = self.cx.labels = self.cx.labels + 1
                fields = self.labels[each.label], block(each.body)
            elif type(each) is ir.Break:
                fields = site(each.site), self.labels[each.label], block(each.moves)
            else:
                rest = (block(part) if type(part) is list else value(part) for part in each[1:])
                fields = site(each.site), *rest
            copied.append(_new(type(each), fields))
        return copied

    def site(self, site: ir.DebugLoc | None) -> ir.DebugLoc | None:
        """A location, as it is under the new call."""
        if site is None or site == self.old_call:
            return self.new_call
        if (copy := self.copies.get(id(site))) is None:
            function, file, line, number, caller = site
            copy = _new(ir.DebugLoc, (function, file, line, number, self.site(caller)))
            self.copies[id(site)] = copy
        return copy
