"""The best loop for a graph. Each round loads 32 numbers, computes, stores and steps on.

A chain of multiply-adds leaves every other cycle empty. Loading constants fills those cycles at no
cost. Where the constants can all be hoisted, the loop is software-pipelined instead: the second
half of one round is interleaved with the first half of the next.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ttc.chips import isa, sfpu_isa
from ttc.chips.addr_mods import TILE_ROWS
from ttc.chips.sfpu_isa import Traits
from ttc.frontend.sfpu.hoisting import Hoisted, hoist
from ttc.frontend.sfpu.nodes import Node, count_uses
from ttc.frontend.sfpu.registers import Allocator, OutOfRegisters, last_uses
from ttc.frontend.sfpu.schedule import SLOW, schedule, spaced
from ttc.frontend.sfpu.selection import Selector
from ttc.frontend.sfpu.words import (
    HIGH_HALF,
    LOW_HALF,
    NOP,
    RAW_WORD,
    REGISTERS,
    ROUND_NUMBER,
    Group,
    Slot,
    Still,
    Word,
    renamed,
    writes_of,
)

REPLAY_WORDS = 32
STEP = 2  # Dst's counter moves by this in each round
STEPPING_MODE = 2  # the AddrMod that is lent to a loop with no idle cycle for INCRWC

_CYCLES_PER_WORD = 0.25  # what four bytes of code are worth, in cycles of each round
_OVERLAP = 2  # more LRegs that two half rounds need than one whole
_BRANCH_CYCLES = 2  # of a loop that the RISC runs
_NEXT_ROUND = Word(isa.INCRWC, {"rwc_d": STEP}, {}, {})
_COUNT = Word(sfpu_isa.SFPIADD, {"mod1": 5, "imm12": 1}, {"vc": ROUND_NUMBER}, {"vd": ROUND_NUMBER})


class Loop(NamedTuple):
    """The words before the loop, and those of one round."""

    prologue: list[Word]
    body: list[Word]
    warm_up: range = range(0)  # the words of a pipelined body that begin the first round

    @property
    def is_replayed(self) -> bool:
        """Whether the body is recorded once, so that the RISC issues one word for each round."""
        is_constant = not any(isinstance(word.fields.get("imm10"), Still) for word in self.body)
        return is_constant and 2 < len(self.body) <= REPLAY_WORDS

    @property
    def uses_addr_mod(self) -> bool:
        """Whether it steps by `STEPPING_MODE`."""
        return _NEXT_ROUND not in self.body

    @property
    def cost(self) -> float:
        """The cycles of one round, and its code at their rate of exchange."""
        stalls = sum(
            word.instruction is sfpu_isa.SFPSWAP and following is not _NEXT_ROUND
            for word, following in zip(self.body, self.body[1:], strict=False)
        )
        cycles = len(self.body) + stalls + (0 if self.is_replayed else _BRANCH_CYCLES)
        once = len(self.prologue) + 2 * self.uses_addr_mod + bool(self.warm_up)
        return cycles + (once + len(self.warm_up)) / 32 + (once + len(self.body)) * _CYCLES_PER_WORD


def best_loop(traits: Traits, store: Node, wide: bool, spare: Sequence[int]) -> Loop | None:
    """The cheapest of a few ways to loop over `store`; None if registers are too few for all."""
    counts = any(node.op == "round number" for node in count_uses(store))
    free = [register for register in range(REGISTERS) if not counts or register != ROUND_NUMBER]
    slots = _spill_slots(store, wide, spare)
    plain = Selector(traits, store, hoisted={})
    # What takes two words or more is nearly always worth hoisting. One word may fill a gap.
    savings = {min(words, 2) for words in plain.savings.values() if words}
    loops: list[Loop] = []
    for least in (*sorted(savings, reverse=True), None):
        if least is None and loops and 2 in savings:
            break
        with suppress(OutOfRegisters):
            parts = hoist(traits, store, plain, least, free)
            ordered = schedule(Allocator(_counted(parts, counts), parts.free, slots).groups)
            loops.append(_finish(parts.prologue, ordered, 0 if counts else None))

    best = min(loops, key=lambda loop: loop.cost, default=None)
    if best and _might_pipeline(best):
        with suppress(OutOfRegisters):
            parts = hoist(traits, store, plain, 1, free, _OVERLAP)
            return min([best, *_pipelines(parts, counts)], key=lambda loop: loop.cost)
    return best


def _spill_slots(store: Node, wide: bool, spare: Sequence[int]) -> list[Slot]:
    """The current round's position in each spare tile, and every position in one without an input.

    A 16-bit Dst takes a register in two halves.
    """
    used = [node.details[0] for node in (store, *count_uses(store)) if node.op in ("load", "store")]
    empty = [tile for tile in spare if tile not in used][-1:]
    still = [Still(tile + row) for tile in empty for row in range(0, TILE_ROWS, STEP)]
    if wide:
        addresses: list[int | Still] = [*(tile for tile in spare if tile not in empty), *still]
        return [((RAW_WORD, address),) for address in addresses]
    pairs = zip(still[::2], still[1::2], strict=True)
    return [((LOW_HALF, low), (HIGH_HALF, high)) for low, high in pairs]


def _counted(parts: Hoisted, counts: bool) -> list[Group]:
    return [*parts.body, (_COUNT,)] if counts else parts.body


def _might_pipeline(loop: Loop) -> bool:
    fillers = sum(word.instruction in (sfpu_isa.SFPNOP, sfpu_isa.SFPLOADI) for word in loop.body)
    slow = sum(word.instruction in SLOW for word in loop.body)
    # Some fillers always stay, and the search is not worth its time for a body that barely fits.
    return min(fillers, slow) >= 2 and len(loop.body) - fillers <= REPLAY_WORDS - 4


def _pipelines(parts: Hoisted, counts: bool) -> Iterator[Loop]:
    """The loops made by cutting a round near its middle, and starting with the second half."""
    groups = _counted(parts, counts)
    last, middle = last_uses(groups), len(parts.body) // 2
    if sum(map(len, groups)) >= REPLAY_WORDS:
        return
    for cut in (middle, middle - 1, middle + 1, middle - 2, middle + 2):
        head, tail = groups[:cut], [_moved(group, -STEP) for group in groups[cut:]]
        # A value that one half hands to the other keeps its register for the whole loop.
        carried = {each for group in head for each in writes_of(group) if last.get(each, 0) >= cut}
        if len(carried) >= len(parts.free) or not 0 < cut < len(parts.body):
            continue
        names = dict(zip(sorted(carried), parts.free, strict=False))
        ordered = schedule([renamed(group, names) for group in tail + head])
        with suppress(OutOfRegisters):
            ordered = Allocator(ordered, parts.free[len(names) :]).groups
            loop = _finish(parts.prologue, ordered, -1 if counts else None, pipelined=True)
            if loop.is_replayed:
                yield loop
                if NOP not in loop.body:
                    return


def _finish(
    prologue: list[Group], groups: list[Group], first_count: int | None, pipelined: bool = False
) -> Loop:
    body, warm_up = _stepped(spaced(groups, then=groups[0][0]), pipelined), range(0)
    if pipelined:
        # The first time round there is nothing to store, so that word goes last and is left out.
        after = 1 + [word.instruction for word in body].index(sfpu_isa.SFPSTORE)
        body, warm_up = body[after:] + body[:after], range(len(body) - after, len(body) - 1)
    if first_count is not None:
        fields = {"mod0": 4, "imm16": first_count & 0xFFFF}
        prologue = [*prologue, (Word(sfpu_isa.SFPLOADI, fields, {}, {"vd": ROUND_NUMBER}),)]
    return Loop(spaced(prologue, then=body[warm_up.start if warm_up else 0]), body, warm_up)


def _stepped(words: list[Word], pipelined: bool) -> list[Word]:
    """With a step to the next round: in an idle cycle if there is one, else by an AddrMod."""
    kinds = [word.instruction for word in words]
    if sfpu_isa.SFPNOP in kinds:
        at = kinds.index(sfpu_isa.SFPNOP)
        step = [_NEXT_ROUND]
    elif sfpu_isa.SFPSWAP in kinds:  # which stalls the unit for a cycle
        at = kinds.index(sfpu_isa.SFPSWAP)
        step = [words[at], _NEXT_ROUND]
    elif (mover := sfpu_isa.SFPLOAD if pipelined else sfpu_isa.SFPSTORE) in kinds:
        at = kinds.index(mover)
        step = [words[at]._replace(fields={**words[at].fields, "addr_mod": STEPPING_MODE})]
    else:
        return [*words, _NEXT_ROUND]
    return [*words[:at], *step, *_moved(tuple(words[at + 1 :]), -STEP)]


def _moved(words: Group, rows: int) -> Group:
    return tuple(
        word._replace(offset=word.offset + rows) if "imm10" in word.fields else word
        for word in words
    )
