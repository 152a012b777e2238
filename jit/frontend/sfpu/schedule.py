"""The vector unit's timing rule: a multiply-add's result may not be read in the next cycle.

Wormhole does not stall for it, and no simulator checks it. The gap is filled with a later
instruction where one can move, and with SFPNOP otherwise.
"""

from collections.abc import Sequence

from ttc.chips import sfpu_isa
from ttc.frontend.sfpu.words import NOP, Word

_SLOW = (sfpu_isa.SFPMAD, sfpu_isa.SFPADDI, sfpu_isa.SFPMULI)
_SET_LANES = (sfpu_isa.SFPSETCC, sfpu_isa.SFPENCC)
_ENABLED_LANES = -1  # as if a register, which every instruction reads


def schedule(words: Sequence[Word]) -> list[Word]:
    pending = list(words)
    issued: list[Word] = []
    while pending:
        late = _writes(issued[-1]) if issued and issued[-1].instruction in _SLOW else set()
        index = _first_ready(pending, late)
        issued.append(NOP if index is None else pending.pop(index))
    return issued


def _first_ready(pending: Sequence[Word], late: set[int]) -> int | None:
    """The first word that does not touch `late`, and may pass all the words before it."""
    written, read = set(late), set[int]()
    for index, word in enumerate(pending):
        reads, writes = {_ENABLED_LANES, *word.reads.values()}, _writes(word)
        if not (reads | writes) & written and not writes & read:
            return index
        written |= writes
        read |= reads
    return None


def _writes(word: Word) -> set[int]:
    return {_ENABLED_LANES} if word.instruction in _SET_LANES else set(word.writes.values())
