"""The vector unit's timing rule: a multiply's result may not be read in the next cycle.

Wormhole does not stall for it. A list scheduler fills the gap with another instruction where one
can move, longest chain first, and `spaced` puts an SFPNOP into the gaps that remain.
"""

from collections.abc import Sequence

from ttc.chips import sfpu_isa
from ttc.frontend.sfpu.words import NOP, Group, Word, reads_of, writes_of

SLOW = (sfpu_isa.SFPMAD, sfpu_isa.SFPADDI, sfpu_isa.SFPMULI, sfpu_isa.SFPMUL24)


def schedule(groups: Sequence[Group]) -> list[Group]:
    """`groups` in an order that computes the same, with as few gaps as can be found."""
    followers, waits = _dependences(groups)
    heights = [0] * len(groups)
    for index in reversed(range(len(groups))):
        cycles = len(groups[index]) + (groups[index][-1].instruction in SLOW)
        heights[index] = cycles + max((heights[each] for each in followers[index]), default=0)

    ready = [index for index, count in enumerate(waits) if not count]
    ordered: list[Group] = []
    while ready:
        last = ordered[-1][-1] if ordered else NOP
        index = min(ready, key=lambda i: (is_too_soon(last, groups[i][0]), -heights[i], i))
        ready.remove(index)
        ordered.append(groups[index])
        for follower in followers[index]:
            waits[follower] -= 1
            if not waits[follower]:
                ready.append(follower)
    return ordered


def is_too_soon(first: Word, second: Word) -> bool:
    """Whether `second` may not come in the cycle after `first`."""
    if first.instruction not in SLOW:
        return False
    return first.writes["vd"] in (*second.reads.values(), *second.writes.values())


def spaced(groups: Sequence[Group], then: Word) -> list[Word]:
    """The words of `groups` with every gap filled, the one before the word `then` too."""
    words = [word for group in groups for word in group]
    return [
        each
        for word, following in zip(words, [*words[1:], then], strict=False)
        for each in ((word, NOP) if is_too_soon(word, following) else (word,))
    ]


def _dependences(groups: Sequence[Group]) -> tuple[list[set[int]], list[int]]:
    """For each group, those that must follow it, and how many it must follow."""
    followers: list[set[int]] = [set() for _ in groups]
    waits = []
    writer: dict[object, int] = {}
    readers: dict[object, list[int]] = {}
    for index, group in enumerate(groups):
        reads, writes = list[object](reads_of(group)), list[object](writes_of(group))
        if "imm10" in (word := group[0]).fields:
            rows = word.fields["imm10"], word.offset
            (writes if word.instruction is sfpu_isa.SFPSTORE else reads).append(rows)
        before = {writer[each] for each in (*reads, *writes) if each in writer}
        for each in writes:
            before.update(readers.pop(each, ()))
            writer[each] = index
        for each in reads:
            readers.setdefault(each, []).append(index)
        for each in before:
            followers[each].add(index)
        waits.append(len(before))
    return followers, waits
