"""From a graph to instructions, with as many LRegs as it likes.

An instruction that overwrites an operand always gets a copy of it. `coalesced` drops the copy
where the original is not needed again.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import count

from ttc.chips import sfpu_isa
from ttc.chips.sfpu_isa import Traits
from ttc.frontend.sfpu.forms import (
    FORMS,
    SHIFT_ASIDE,
    TEST_MODES,
    TESTING,
    TRANSFER_MODES,
    Form,
    loads,
)
from ttc.frontend.sfpu.graph import OPPOSITE
from ttc.frontend.sfpu.nodes import ONE, SIGN, ZERO, Node, count_uses
from ttc.frontend.sfpu.words import (
    ALWAYS_ONE,
    ALWAYS_ZERO,
    ENABLE_ALL_LANES,
    FIRST_VIRTUAL,
    LANE_NUMBERS,
    MINUS_ONE,
    NOP,
    ROUND_NUMBER,
    Group,
    Word,
)

_MOST_TESTING = 2  # in one "select", since each holds two registers

_BUILT_IN = {ZERO: ALWAYS_ZERO, ONE: ALWAYS_ONE, SIGN | ONE: MINUS_ONE}
_COUNTERS = {"lane number": LANE_NUMBERS, "round number": ROUND_NUMBER}
_VD_GETS = {"smaller": 1, "larger": 9}  # modes of SFPSWAP


class Selector:
    """Collects the `groups` that compute `roots`, given the registers of the `hoisted` nodes."""

    def __init__(self, traits: Traits, *roots: Node, hoisted: Mapping[Node, int]) -> None:
        self.groups: list[Group] = []
        self.savings: Counter[Node] = Counter()  # words in each round, if a node were hoisted
        self.sorted_constants: set[Node] = set()  # SFPSWAP would overwrite these in an LReg
        self._traits = traits
        self._uses = count_uses(*roots)
        self._held = dict(hoisted)
        self._unused = count(FIRST_VIRTUAL)
        self._in_invariant = False
        self.results = [self._register_of(root) for root in roots]

    def _register_of(self, node: Node) -> int:
        """The register that holds `node`, which is computed now if it has to be."""
        if node.bits in _BUILT_IN:
            return _BUILT_IN[node.bits]
        if node.op in _COUNTERS:
            return _COUNTERS[node.op]
        if node not in self._held:
            outer, before = self._in_invariant, len(self.groups)
            self._in_invariant = not node.varies and node.op != "store"
            self._held[node] = self._compute(node)
            if self._in_invariant and not outer:
                self.savings[node] += sum(map(len, self.groups[before:]))
            self._in_invariant = outer
        return self._held[node]

    def _compute(self, node: Node) -> int:
        match node.op:
            case "number":
                return self._load_number(node)
            case "load" | "store":
                return self._transfer(node)
            case "smaller" | "larger":
                return self._sort(node)
            case "select":
                return self._select(node)
            case "multiply_add":
                return self._with_immediate(node) or self._multiply_add(node)
            case "shift_by" if self._traits.signed_shift:
                return self._apply(SHIFT_ASIDE, node.operands, node.details)
        return self._apply(FORMS[node.op], node.operands, node.details)

    def _prepare(self, *nodes: Node) -> None:
        # The neediest goes first, while most registers are free. Constants wait for their use.
        for node in sorted(nodes, key=lambda node: (-node.need, -node.depth)):
            if node.op != "number":
                self._register_of(node)

    def _load_number(self, node: Node) -> int:
        register = next(self._unused)
        self.groups += [(word,) for word in loads(node, register)]
        return register

    def _copy_of(self, node: Node) -> int:
        if _loads_at_once(node):
            return self._load_number(node)
        source, copy = self._register_of(node), next(self._unused)
        self.groups.append((Word(sfpu_isa.SFPMOV, {}, {"vc": source}, {"vd": copy}),))
        return copy

    def _is_spent(self, node: Node) -> bool:
        """Whether its one user may overwrite it."""
        return self._uses[node] == 1 and node.varies and node.op not in _COUNTERS

    def _transfer(self, node: Node) -> int:
        address, format = node.details[:2]
        fields = {"mod0": TRANSFER_MODES[str(format)], "imm10": address}
        if node.op == "store":
            register = self._register_of(node.operands[0])
            self.groups.append((Word(sfpu_isa.SFPSTORE, fields, {"vd": register}, {}),))
        else:
            register = next(self._unused)
            self.groups.append((Word(sfpu_isa.SFPLOAD, fields, {}, {"vd": register}),))
        return register

    def _word(self, form: Form, operands: tuple[Node, ...], details: tuple[object, ...]) -> Word:
        if form.commutes and not self._is_spent(operands[1]):
            first, second = operands
            if self._is_spent(first) or not _loads_at_once(second):
                operands = second, first
        self._prepare(*operands)
        reads = {
            field: self._copy_of(node) if field == "vd" else self._register_of(node)
            for field, node in zip(form.operands, operands, strict=True)
        }
        fields = dict(form.fields)
        if form.immediate:
            assert isinstance(details[0], int)
            fields[form.immediate] = details[0] & 0xFFF
        result = reads["vd"] if "vd" in reads else next(self._unused)
        return Word(form.instruction, fields, reads, {"vd": result})

    def _apply(self, form: Form, operands: tuple[Node, ...], details: tuple[object, ...]) -> int:
        word = self._word(form, operands, details)
        # Wormhole takes nearly no instruction in the cycle after a rotation, and does not stall.
        self.groups.append((word, NOP) if form.instruction is sfpu_isa.SFPSHFT2 else (word,))
        return word.writes["vd"]

    def _with_immediate(self, node: Node) -> int | None:
        """A sum or product with a bf16 constant needs no register for the constant."""
        value, factor, term = node.operands
        if term.bits == ZERO:
            instruction, number = sfpu_isa.SFPMULI, factor
        elif factor.bits == ONE:
            instruction, number = sfpu_isa.SFPADDI, term
        else:
            return None
        bits = number.bits
        if bits is None or bits in _BUILT_IN or not number.fits_bf16 or not self._is_spent(value):
            return None
        return self._apply(Form(instruction, {"imm16": bits >> 16}, ("vd",)), (value,), ())

    def _multiply_add(self, node: Node) -> int:
        operands, mode = list(node.operands), 0
        for i, flag in enumerate((1, 1, 2) if self._traits.negating_mad else ()):
            if operands[i].op == "negate":
                operands[i], mode = operands[i].operands[0], mode ^ flag
        form = FORMS["multiply_add"]._replace(fields={"mod1": mode})
        return self._apply(form, tuple(operands), ())

    def _sort(self, node: Node) -> int:
        """SFPSWAP leaves one result in `vd`, and the other in `vc` unless that is read-only."""
        twins = [x for x in self._uses if x.op in _VD_GETS and x.operands == node.operands]
        twin = next((x for x in twins if x is not node), None)
        first, second = sorted(node.operands, key=lambda operand: operand.op == "number")
        self._prepare(first, second)
        result = self._copy_of(first)
        if second.op == "number" and not twin:
            self.sorted_constants.add(second)
            self.savings[second] += second.bits not in _BUILT_IN and not self._in_invariant
        other = _BUILT_IN[second.bits] if second.bits in _BUILT_IN else self._held.get(second, 0)
        if twin or not ALWAYS_ZERO <= other < LANE_NUMBERS:
            other = self._copy_of(second)
        if twin:
            self._held[twin] = other
        both = {"vd": result, "vc": other}
        self.groups.append((Word(sfpu_isa.SFPSWAP, {"mod1": _VD_GETS[node.op]}, both, both),))
        return result

    def _select(self, node: Node) -> int:
        """Start from one choice, switch off the lanes that fail, and write the other over it."""
        chosen, other, *tested = node.operands
        kinds = list(map(str, node.details))
        if len(kinds) == 1 and chosen.varies and (self._is_spent(chosen) or not other.varies):
            chosen, other, kinds = other, chosen, [OPPOSITE[kinds[0]]]
        testing = [
            value
            for value, kind in zip(tested, kinds, strict=True)
            if (value.op, kind) in TESTING and self._is_spent(value)
        ][:_MOST_TESTING]
        parts = [x for value in tested for x in (value.operands if value in testing else [value])]
        self._prepare(chosen, other, *parts)
        tests = [self._test(x, kind, x in testing) for x, kind in zip(tested, kinds, strict=True)]
        source = None if _loads_at_once(chosen) else self._register_of(chosen)
        result = self._copy_of(other)
        if source is None:
            write = loads(chosen, result)[0]._replace(reads={"vd": result})
        else:
            write = Word(sfpu_isa.SFPMOV, {}, {"vc": source, "vd": result}, {"vd": result})
        if other in tested:  # test the copy, so that the original can end there
            at = tested.index(other)
            tests[at] = tests[at]._replace(reads={"vc": result})
        self.groups.append((*tests, write, ENABLE_ALL_LANES))
        return result

    def _test(self, value: Node, kind: str, computes: bool) -> Word:
        if not computes:
            fields = {"mod1": TEST_MODES[kind]}
            return Word(sfpu_isa.SFPSETCC, fields, {"vc": self._register_of(value)}, {})
        instruction, mode = TESTING[value.op, kind]
        form = FORMS[value.op]._replace(instruction=instruction, fields={"mod1": mode})
        return self._word(form, value.operands, ())


def _loads_at_once(node: Node) -> bool:
    """Whether it is a number that one instruction makes, which is as quick as copying it."""
    return node.op == "number" and len(loads(node, 0)) == 1
