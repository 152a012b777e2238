"""Loop-invariant code motion: what is the same in every round is computed once, before the loop.

A hoisted value keeps an LReg for the whole loop. A number may take a programmable constant
instead, which costs one more word.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ttc.chips import sfpu_isa
from ttc.chips.sfpu_isa import Traits
from ttc.frontend.sfpu.forms import loads
from ttc.frontend.sfpu.nodes import Node
from ttc.frontend.sfpu.registers import Allocator, coalesced, pressure
from ttc.frontend.sfpu.schedule import schedule
from ttc.frontend.sfpu.selection import Selector
from ttc.frontend.sfpu.words import NOP, PROGRAMMABLE, Group, Word


class Hoisted(NamedTuple):
    """A loop cut in two. The body's registers are still virtual, and `free` are left for them."""

    prologue: list[Group]
    body: list[Group]
    free: list[int]


def hoist(
    traits: Traits,
    store: Node,
    plain: Selector,
    least: int | None,
    free: Sequence[int],
    slack: int = 0,
) -> Hoisted:
    """Hoist, as far as registers go, what saves `least` words of the `plain` round or more.

    With None, nothing is hoisted. The body keeps the registers that it needs, and `slack` more.
    """
    wanted = [node for node, words in plain.savings.most_common() if least and words >= least]
    if not wanted:
        return Hoisted([], coalesced(plain.groups), list(free))
    lean = Selector(traits, store, hoisted=dict.fromkeys(wanted, PROGRAMMABLE[0]))
    room = len(free) - pressure(coalesced(lean.groups)) - slack

    numbers = [node for node in wanted if node.op == "number"]
    numbers.sort(key=lambda node: node not in plain.sorted_constants)
    needed = max(len(wanted) - room, len(plain.sorted_constants.intersection(wanted)))
    registers = dict(zip(numbers[:needed], PROGRAMMABLE, strict=False))
    prologue = [group for node, register in registers.items() for group in _program(node, register)]

    rest = [node for node in wanted if node not in registers]
    if len(rest) > room:  # those that stay in the loop need a register to pass through
        rest = rest[: max(room - 1, 0)]
    selector = Selector(traits, *rest, hoisted=registers)
    # A last word reads every result, which keeps them apart and tells where each has gone.
    end = NOP._replace(reads={str(i): result for i, result in enumerate(selector.results)})
    *groups, (end,) = Allocator(coalesced([*selector.groups, (end,)]), free).groups
    registers |= zip(rest, end.reads.values(), strict=True)

    body = coalesced(Selector(traits, store, hoisted=registers).groups)
    left = [register for register in free if register not in registers.values()]
    return Hoisted(prologue + schedule(groups), body, left)


def _program(number: Node, constant: int) -> list[Group]:
    words = *loads(number, 0), Word(sfpu_isa.SFPCONFIG, {"vd": constant}, {}, {})
    return [(word,) for word in words]
