"""From the library's terms to a graph, with each function at the precision that its use needs.

A function is a term that holds a library routine, which is called only here. A result that is
stored as bf16 needs no more than a short polynomial, as long as nothing on the way magnifies its
relative error. A sum might, so its terms get Dst's precision; a comparison gets the full one.
"""

from ttc.chips.sfpu_isa import Traits
from ttc.frontend import library
from ttc.frontend.emitter import Emitter
from ttc.frontend.sfpu.graph import Graph
from ttc.frontend.sfpu.nodes import Node
from ttc.frontend.values import Record
from ttc.ir.nodes import Literal

MAX_DEPTH = 600
MAX_TERMS = 8000
SPLIT_IT = "store a part of it in a `Local` first"

_FUNCTIONS = ("function", "steady function")
# A small relative error in an operand of these is as small in the result.
_STEADY = ("store", "round", "as_float", "multiply", "negate", "absolute", "where", _FUNCTIONS[1])


def read(
    emitter: Emitter, traits: Traits, store: Record, index: object, *, wide: bool, precise: bool
) -> Node:
    """The graph of `store`. `wide` says that Dst holds fp32, and `precise` that the result does."""
    graph, exacting = Graph(traits), _precise_terms(emitter, store, wide, precise)
    # By identity, since comparing terms would walk their shared parts again and again.
    seen: dict[int, tuple[Record, Node]] = {}

    def visit(term: Record) -> Node:
        if id(term) not in seen:
            op, operands, details = library.term_of(term)
            nodes = tuple([visit(operand) for operand in operands])
            if op in _FUNCTIONS:
                node = visit(emitter.call(*details, *operands, id(term) in exacting))
            elif op == "index":
                node = visit(emitter.call(index, *details))
            else:
                node = graph.make(op, nodes, tuple(map(_plain, details)))
            _check(emitter, node.depth, len(seen))
            seen[id(term)] = term, node
        return seen[id(term)][1]

    return visit(store)


def _precise_terms(emitter: Emitter, store: Record, wide: bool, precise: bool) -> set[int]:
    """The identities of the terms that some use needs at fp32's precision."""
    needs: dict[int, bool] = {}
    pending = [(store, precise, 0)]
    while pending:
        term, needed, depth = pending.pop()
        if id(term) in needs and needs[id(term)] >= needed:
            continue
        needs[id(term)] = needed
        _check(emitter, depth, len(needs))
        op, operands, _ = library.term_of(term)
        needed = needed or op in ("test", "at_full_precision") or (wide and op not in _STEADY)
        pending += [(operand, needed, depth + 1) for operand in operands]
    return {term for term, needed in needs.items() if needed}


def _plain(detail: object) -> object:
    return detail.number if isinstance(detail, Literal) else detail


def _check(emitter: Emitter, depth: int, terms: int) -> None:
    if depth > MAX_DEPTH or terms > MAX_TERMS:
        limits = f"{MAX_TERMS:,} operations, and {MAX_DEPTH} in one chain"
        emitter.refuse("E0381", f"a lane expression may have {limits}", help=SPLIT_IT)
