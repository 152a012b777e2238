"""A lane expression as one rolled loop over Dst.

Each round loads 32 numbers, computes, stores and steps on. Constants are loaded inside the loop:
there they mostly fill cycles that would otherwise need a NOP, so it is both smaller and as quick.
"""

from collections.abc import Sequence

from ttc.chips import isa, sfpu_isa
from ttc.frontend import library
from ttc.frontend.native import Emitter
from ttc.frontend.sfpu.graph import Graph, Node, count_uses
from ttc.frontend.sfpu.registers import allocate
from ttc.frontend.sfpu.schedule import schedule
from ttc.frontend.sfpu.selection import select
from ttc.frontend.sfpu.words import REGISTERS, ROUND_NUMBER, Word
from ttc.frontend.values import Record

MAX_DEPTH = 200
MAX_TERMS = 2000

_SPLIT_IT = "store a part of it in a `Local` first"
_NEXT_ROUND = Word(isa.INCRWC, {"rwc_d": 2}, {}, {})
_START_COUNT = Word(sfpu_isa.SFPLOADI, {"imm16": 0}, {}, {"vd": ROUND_NUMBER})
_COUNT = Word(sfpu_isa.SFPIADD, {"mod1": 5, "imm12": 1}, {"vc": ROUND_NUMBER}, {"vd": ROUND_NUMBER})


def run(emitter: Emitter, store: Record, rounds: object, index: object) -> None:
    """Issue the loop for `store`, a `Term` of firmware/lib/sfpu/lanes.py.

    `index(axis)` is a library function. It gives the term to put for a row or column number.
    """
    root = _read(emitter, store, index)
    words = allocate(select(root, share=True)) or allocate(select(root, share=False))
    if words is None:
        emitter.refuse(
            "E0380",
            f"this expression needs more than the vector unit's {REGISTERS} registers (LRegs)",
            help=_SPLIT_IT,
        )
    body = [*schedule(words), _NEXT_ROUND]
    if any(node.op == "round number" for node in count_uses(root)):
        _issue(emitter, [_START_COUNT])
        body.append(_COUNT)
    emitter.loop(rounds, lambda _: _issue(emitter, body))


def _read(emitter: Emitter, root: Record, index: object) -> Node:
    graph = Graph()
    # By identity, since comparing terms would walk their shared parts again and again.
    seen: dict[int, tuple[Record, Node]] = {}

    def visit(term: Record, depth: int) -> Node:
        if id(term) in seen:
            return seen[id(term)][1]
        check(depth)
        op, operands, details = library.term_of(term)
        if op == "index":
            op, operands, details = "reinterpret", (emitter.call(index, *details),), ()
        node = graph.make(op, tuple([visit(operand, depth + 1) for operand in operands]), details)
        check(node.depth)
        seen[id(term)] = term, node
        return node

    def check(depth: int) -> None:
        if depth > MAX_DEPTH or len(seen) > MAX_TERMS:
            limits = f"{MAX_TERMS:,} operations, and {MAX_DEPTH} in one chain"
            emitter.refuse("E0381", f"a lane expression may have {limits}", help=_SPLIT_IT)

    return visit(root, 0)


def _issue(emitter: Emitter, words: Sequence[Word]) -> None:
    for word in words:
        emitter.call(word.instruction, **{**word.fields, **word.reads, **word.writes})
