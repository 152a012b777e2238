"""The steps that compute one tile of an expression, and the slot of Dst that each writes.

The FPU reads L1 and can add its result to Dst, so it takes whatever reads blocks directly, and
sums of such things, unless it would drop bits of them. All that is left works on Dst, and is fused
into as few passes of the SFPU as the slots allow. The result ends in slot 0.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from ttc.chips.formats import Format, int32, uint16
from ttc.frontend.blocks.tree import (
    BROADCASTS,
    Apply,
    Node,
    Product,
    Reduction,
    Scalar,
    Stored,
    blocks_of,
    needs_local,
)


class Load(NamedTuple):
    """A block, through its view."""

    slot: int
    source: Stored


class Combine(NamedTuple):
    """`+`, `-` or `*` of two blocks. Only the right one can be a broadcast."""

    slot: int
    symbol: str
    left: Stored
    right: Stored
    accumulate: bool


class Multiply(NamedTuple):
    """A matrix product."""

    slot: int
    product: Product
    accumulate: bool


class Reduce(NamedTuple):
    """A reduction."""

    slot: int
    reduction: Reduction

    @property
    def on_sfpu(self) -> bool:
        """The FPU has only sums and maxima, of 11 bits."""
        return self.reduction.operand.whole or self.reduction.kind not in ("sum", "max")


class Fused(NamedTuple):
    """One pass of the SFPU. It reads the parts of `tree` that `inputs` names from slots."""

    slot: int
    tree: Node
    inputs: dict[Node, int]


class Clear(NamedTuple):
    """Empty a slot for a step that takes in what Dst holds."""

    slot: int


Step = Load | Combine | Multiply | Reduce | Fused | Clear


def plan(node: Node, capacity: int, stored_as: Format) -> list[Step]:
    """The steps that leave `node` in slot 0 of a cleared Dst, using at most `capacity` slots."""
    if isinstance(node, Scalar) and node.spelling in ("0", "0.0"):
        return []
    planner = _Planner()
    steps = planner.steps(node, capacity)
    if slots_used(steps) > capacity:
        assert isinstance(node, Apply)
        largest = max(node.operands, key=planner.least_room)
        raise needs_local(largest, f"the whole expression needs more than Dst's {capacity} tiles")
    is_converted = bool(format_in_dst(node)) != (stored_as.kind == "integer") or stored_as == uint16
    if is_converted and not isinstance(steps[-1], Fused):
        steps = [*steps, Fused(0, node, {node: 0})]
    return list(_with_clears(steps))


def format_in_dst(node: Node) -> Format | None:
    """i32 or u32, if the unpacker or a reduction leaves `node` in Dst as integers."""
    match node:
        case Reduction(kind="argmax"):
            return int32
        case Stored(ref=ref) | Reduction(operand=Stored(ref=ref)) if ref.format.kind == "integer":
            return int32 if ref.format == uint16 else ref.format
    return None


def slots_used(steps: list[Step]) -> int:
    """How many slots of Dst the steps need."""
    return max((_written(step).stop for step in steps), default=1)


def adds_to_dst(step: Step) -> bool:
    """Whether the step adds its result to what the step before it left."""
    return isinstance(step, Combine | Multiply) and step.accumulate


def needs_zeros(step: Step) -> bool:
    """The FPU's products and reductions take in what Dst holds, even when that is not wanted."""
    match step:
        case Multiply(accumulate=False) | Combine(symbol="*", accumulate=False):
            return True
    return isinstance(step, Reduce) and not step.on_sfpu


def _written(step: Step) -> range:
    """The step's own slot, and the spare ones after it."""
    spare = 0
    if isinstance(step, Load) and step.source.whole and step.source.view == "T":
        spare = 1
    elif isinstance(step, Reduce) and step.on_sfpu:
        spare = 2 if step.reduction.kind == "argmax" else 1
    elif isinstance(step, Fused) and _has_long_division(step.tree, step.inputs):
        spare = len(step.inputs)  # it spills LRegs, to the slot after those of its inputs
    return range(step.slot, step.slot + spare + 1)


def _has_long_division(node: Node, inputs: Container[Node]) -> bool:
    if not isinstance(node, Apply) or node in inputs:
        return False
    return _is_long(node) or any(_has_long_division(each, inputs) for each in node.operands)


class _Planner:
    def __init__(self) -> None:
        self.known: dict[tuple[Node, int], list[Step]] = {}

    def steps(self, node: Node, room: int) -> list[Step]:
        """Steps that keep within `room` slots if any can, or else those that take the fewest."""
        if (node, room) not in self.known:
            self.known[node, room] = self._choose(node, room)
        return self.known[node, room]

    def least_room(self, node: Node) -> int:
        """The fewest slots in which `node` can be computed."""
        return slots_used(self.steps(node, 0))

    def _choose(self, node: Node, room: int) -> list[Step]:
        if isinstance(node, Stored):
            return [Load(0, node)]
        if isinstance(node, Reduction):
            return [Reduce(0, node)]
        if direct := _direct(node, accumulate=False):
            return [direct]
        if split := _split_sum(node):
            rest, addition = split
            as_floats = [Fused(0, rest, {rest: 0})] if format_in_dst(rest) else []
            return [*self.steps(rest, room), *as_floats, addition]
        if not isinstance(node, Apply):
            return self._fuse(node, [], room)
        # With too many inputs at once, each operand is finished in a pass of its own.
        operands: list[Node] = [each for each in node.operands if not isinstance(each, Scalar)]
        apart = operands if _is_long(node) else _lanewise_inputs(node, _is_long)
        tried = []
        for inputs in (apart, _lanewise_inputs(node), operands):
            tried.append(self._fuse(node, inputs, room))
            if slots_used(tried[-1]) <= room:
                break
        return min(tried, key=slots_used)

    def _fuse(self, node: Node, inputs: list[Node], room: int) -> list[Step]:
        # The input that needs most room goes first, while the others' slots are still free.
        ordered = sorted(dict.fromkeys(inputs), key=self.least_room, reverse=True)
        slots = {each: slot for slot, each in enumerate(ordered)}
        moved = [
            _shifted(step, slot)
            for each, slot in slots.items()
            for step in self.steps(each, max(room - slot, 0))
        ]
        return [*moved, Fused(0, node, slots)]


def _direct(node: Node, accumulate: bool) -> Combine | Multiply | None:
    """The one step of the FPU that computes `node`, if there is one."""
    match node:
        case Product():
            return Multiply(0, node, accumulate)
        case Apply("+" | "-" | "*" as symbol, (Stored() as left, Stored() as right)):
            if left.whole or right.whole:
                return None
            if left.view and symbol != "-":
                left, right = right, left
            if not left.view and (not right.view or right.view in BROADCASTS):
                return Combine(0, symbol, left, right, accumulate)
    return None


def _split_sum(node: Node) -> tuple[Node, Step] | None:
    """A sum as the term to compute first, and a step that adds the other term to it."""
    if isinstance(node, Apply) and node.function == "+":
        for rest, term in (node.operands, node.operands[::-1]):
            if addition := _direct(term, accumulate=True):
                return rest, addition
    return None


def _lanewise_inputs(node: Node, is_apart: Callable[[Apply], bool] = lambda _: False) -> list[Node]:
    """The parts of `node` that are not the SFPU's to compute in one pass."""
    if isinstance(node, Scalar):
        return []
    if not isinstance(node, Apply) or _direct(node, False) or _split_sum(node) or is_apart(node):
        return [node]
    return [each for operand in node.operands for each in _lanewise_inputs(operand, is_apart)]


def _is_long(node: Apply) -> bool:
    """A long division of integers takes all the SFPU's registers, and so a pass of its own."""
    if node.function not in ("//", "%") or not any(map(format_in_dst, blocks_of(node))):
        return False
    right = node.operands[1]
    divisor = right.value if isinstance(right, Scalar) else None
    return not (isinstance(divisor, int) and divisor > 0 and divisor.bit_count() == 1)


def _shifted(step: Step, by: int) -> Step:
    if isinstance(step, Fused):
        inputs = {node: slot + by for node, slot in step.inputs.items()}
        return Fused(step.slot + by, step.tree, inputs)
    return step._replace(slot=step.slot + by)


def _with_clears(steps: list[Step]) -> Iterator[Step]:
    used: set[int] = set()
    for step in steps:
        if needs_zeros(step) and step.slot in used:
            yield Clear(step.slot)
        used.update(_written(step))
        yield step
