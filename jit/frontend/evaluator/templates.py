"""What one call of the library asked, wrote and returned, in a shape that is quick to make again.

Each object has a numbered slot. Constants are in theirs from the start, and a new call puts its
location and its arguments in the first ones. Steps make the rest, each from earlier slots.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

from ttc.frontend.evaluator import closures, forms, phi
from ttc.frontend.values import Record, identity, parts, rebuild
from ttc.ir import nodes as ir
from ttc.ir.linkage import Placeholder

Slots = list[Any]
_CALL = 0  # the slot of the call's location
_MADE_FOR_ONE_BUILD = (ir.Function, ir.Storage, Placeholder)


class Recipe(NamedTuple):
    """How to make one value. Each step fills a slot by `make(pick(slots))`."""

    steps: list[tuple[int, Callable[[Any], Any], Callable[[Slots], Any]]]
    slot: int

    def follow(self, slots: Slots) -> Any:
        """The value. The recipes that were written before this one must have been followed."""
        for slot, make, pick in self.steps:
            slots[slot] = make(pick(slots))
        return slots[self.slot]


class _Blank(int):
    """The slot for a part of an answer that each build has its own of."""


def matches(pattern: Any, answer: Any, slots: Slots) -> bool:
    """Whether an answer is like the recorded one. Its parts fill the pattern's blanks."""
    if pattern is answer:
        return True
    if type(pattern) is _Blank:
        slots[pattern] = slots[pattern] or answer
        return slots[pattern] is answer
    if type(pattern) is tuple and type(answer) is tuple:
        pairs = zip(pattern, answer, strict=False)
        return len(pattern) == len(answer) and all(matches(*pair, slots) for pair in pairs)
    return identity(pattern) == identity(answer)


class Template:
    """Writes the recipes of one call. Whatever it meets twice, they make once."""

    def __init__(self, call: ir.DebugLoc | None, given: Sequence[Any]) -> None:
        self.slots: Slots = [None] * (1 + len(given))
        self._sites = {call: _CALL}
        self._places = {id(each): slot for slot, each in enumerate(given, 1)}
        self._met: list[Any] = []  # so that no other object gets the `id` of one of these
        self._labels: dict[int, int] = {}
        self._varying = set(range(len(self.slots)))
        self._steps: list[Any] = []

    def recipe(self, value: Any) -> Recipe:
        """For a value of the evaluator's, or a block of the IR."""
        self._steps = []
        return Recipe(self._steps, self._place(value))

    def pattern(self, answer: Any) -> Any:
        """What `matches` takes. Later recipes use the new answer's parts in place of this one's."""
        if type(answer) is tuple:
            return tuple(map(self.pattern, answer))
        if type(answer) not in _MADE_FOR_ONE_BUILD:
            return answer
        if id(answer) not in self._places:
            self._places[id(answer)] = self._new_slot()
        return _Blank(self._places[id(answer)])

    def _place(self, value: Any) -> int:
        slot = self._places.get(id(value))
        if slot is None:
            slot = self._places[id(value)] = self._first_place(value)
            self._met.append(value)
        return slot

    def _first_place(self, value: Any) -> int:
        kind, place = type(value), self._place
        if kind in forms.CONSTANTS:
            return self._constant(value)
        if kind is ir.Value or kind is ir.Variable:
            return self._step(partial(_scalar, kind, value.type, value.non_negative), [])
        if kind is list:
            return self._step(list, [*map(place, value)])
        if kind is ir.DebugLoc:
            return self._site(value)
        if kind is ir.Scope:
            label = self._labels[value.label] = self._step(_label, [])
            return self._tuple(value, [label, place(value.body)])
        if kind is ir.Break:
            fields = [place(value.site), self._labels[value.label], place(value.moves)]
            return self._tuple(value, fields)
        if forms.is_fixed(value):
            return self._constant(value)
        if isinstance(value, tuple):
            return self._tuple(value, [*map(place, value)])
        return self._compound(value)

    def _site(self, site: ir.DebugLoc) -> int:
        if site not in self._sites:
            self._sites[site] = self._tuple(site, [*map(self._place, site)])
        return self._sites[site]

    def _tuple(self, value: Any, fields: list[int]) -> int:
        if self._varying.isdisjoint(fields):
            return self._constant(value)
        kind: Any = type(value)
        return self._step(_tuple_maker(kind), fields)

    def _compound(self, value: Any) -> int:
        if forms.is_closure(value):
            bare = closures.with_captured(value, {}, None)
            fields = [self._place(closures.captured(value)), self._place(value.defaults)]
            return self._step(lambda held: closures.with_captured(bare, *held), fields)
        inner = parts(value)
        if inner is None or (type(value) is Record and value.under_construction):
            raise forms.Unfit
        fields = [*map(self._place, inner)]
        if type(value) is not Record and self._varying.isdisjoint(fields):
            return self._constant(value)
        return self._step(partial(rebuild, rebuild(value, fields)), fields)

    def _constant(self, value: Any) -> int:
        self.slots.append(value)
        return len(self.slots) - 1

    def _new_slot(self) -> int:
        self._varying.add(len(self.slots))
        return self._constant(None)

    def _step(self, make: Callable[[Any], Any], fields: list[int]) -> int:
        slot = self._new_slot()
        self._steps.append((slot, make, _picker(fields)))
        return slot


def _picker(fields: list[int]) -> Callable[[Slots], Any]:
    if len(fields) < 2:  # of which `itemgetter` would not make a sequence
        return itemgetter(slice(fields[0], fields[0] + 1) if fields else slice(0))
    return itemgetter(*fields)


def _scalar(kind: Any, type: ir.Type, non_negative: bool, _fields: object) -> Any:
    return kind(type, non_negative)


def _label(_fields: object) -> int:
    return next(phi.LABELS)


@cache
def _tuple_maker(kind: Any) -> Callable[[Any], Any]:
    return partial(tuple.__new__, kind)  # a NamedTuple's own constructor takes twice as long
