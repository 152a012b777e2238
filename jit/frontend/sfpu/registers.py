"""Register allocation for one round: a linear scan, with nowhere to spill."""

from collections import deque
from collections.abc import Sequence

from ttc.frontend.sfpu.words import FIRST_VIRTUAL, REGISTERS, Word


def allocate(words: Sequence[Word]) -> list[Word] | None:
    """`words` with real registers and without needless copies; None if there are too few."""
    last_use = {
        register: index
        for index, word in enumerate(words)
        for register in (*word.reads.values(), *word.writes.values())
    }
    # The register that has rested longest is taken first, so that the scheduler can move words.
    free = deque(register for register in range(REGISTERS) if register not in last_use)
    chosen = {register: register for register in range(FIRST_VIRTUAL)}
    allocated = []
    for index, word in enumerate(words):
        ending = [
            register
            for register in dict.fromkeys(word.reads.values())
            if register >= FIRST_VIRTUAL and last_use[register] == index
        ]
        if word.is_copy and ending:
            chosen[word.writes["vd"]] = chosen[word.reads["vc"]]
            continue
        free.extend(chosen[register] for register in ending)
        for register in word.writes.values():
            if register not in chosen:
                if not free:
                    return None
                chosen[register] = free.popleft()
        reads = {field: chosen[register] for field, register in word.reads.items()}
        writes = {field: chosen[register] for field, register in word.writes.items()}
        allocated.append(word._replace(reads=reads, writes=writes))
    return allocated
