"""Register allocation for one round: a linear scan.

When LRegs run out, the value whose next use is furthest off gives way (Belady's rule). A constant
or an input is loaded again later, and anything else is spilled to a spare tile of Dst.
"""

from collections import deque
from collections.abc import Iterable, Sequence

from ttc.chips import sfpu_isa
from ttc.frontend.sfpu.words import (
    FIRST_VIRTUAL,
    Group,
    Slot,
    Word,
    reads_of,
    renamed,
    writes_of,
)


class OutOfRegisters(Exception):
    """More values are alive at once than LRegs and spare tiles hold."""


def _named(group: Group) -> set[int]:
    return {each for word in group for each in (*word.reads.values(), *word.writes.values())}


def last_uses(groups: Sequence[Group]) -> dict[int, int]:
    """The index of the last group that names each virtual register."""
    return {
        register: index
        for index, group in enumerate(groups)
        for register in _named(group)
        if register >= FIRST_VIRTUAL
    }


def coalesced(groups: Sequence[Group]) -> list[Group]:
    """`groups` without the copies of values that end there."""
    last, names = last_uses(groups), dict[int, int]()
    kept = []
    for index, group in reversed(list(enumerate(groups))):
        source = group[0].reads["vc"] if group[0].is_copy else None
        if source is not None and last.get(source) == index:
            names[source] = names.get(group[0].writes["vd"], group[0].writes["vd"])
        else:
            kept.append(group)
    return [
        group if names.keys().isdisjoint(_named(group)) else renamed(group, names)
        for group in reversed(kept)
    ]


def pressure(groups: Sequence[Group]) -> int:
    """The most values that are alive at once."""
    last, alive, most = last_uses(groups), set[int](), 0
    for index, group in enumerate(groups):
        alive = {register for register in alive if last[register] >= index}
        alive -= {register for register in reads_of(group) if last.get(register) == index}
        alive.update(register for register in writes_of(group) if register in last)
        most = max(most, len(alive))
    return most


class Allocator:
    """Gives `groups` real registers out of `free`. It may spill to the `slots` in Dst."""

    def __init__(
        self, groups: Sequence[Group], free: Iterable[int], slots: Sequence[Slot] = ()
    ) -> None:
        self.groups: list[Group] = []
        # The register that has rested longest is taken first, so that the scheduler can move words.
        self._free = deque(free)
        self._held: dict[int, int] = {}
        self._reloads: dict[int, list[Word]] = {}  # the words that would bring a value back
        self._uses: dict[int, deque[int]] = {}
        for index, group in enumerate(groups):
            for register in _named(group):
                if register >= FIRST_VIRTUAL:
                    self._uses.setdefault(register, deque()).append(index)
        self._slots = slots
        self._tenants: dict[object, list[int]] = {}  # the values that each address has held
        for word, *_ in groups:
            if word.instruction is sfpu_isa.SFPLOAD:
                self._tenants.setdefault(word.fields["imm10"], []).append(word.writes["vd"])
        for group in groups:
            self._allocate(group)

    def _allocate(self, group: Group) -> None:
        reads = [register for register in reads_of(group) if register >= FIRST_VIRTUAL]
        writes = [register for register in writes_of(group) if register >= FIRST_VIRTUAL]
        for register in reads:
            if register not in self._held:
                self._take(register, reads)
                self.groups += [renamed((word,), self._held) for word in self._reloads[register]]
        names = {register: self._held[register] for register in reads}
        for register in reads:
            self._use(register)
        for register in writes:
            self._note_write(register, group)
            if register not in names:
                names[register] = self._take(register, ())
                self._use(register)
        self.groups.append(renamed(group, names))

    def _use(self, register: int) -> None:
        self._uses[register].popleft()
        if not self._uses[register]:
            self._free.append(self._held.pop(register))

    def _note_write(self, register: int, group: Group) -> None:
        word, before = group[0], self._reloads.pop(register, None)
        if len(group) == 1 and word.instruction in (sfpu_isa.SFPLOAD, sfpu_isa.SFPLOADI):
            if not word.reads:
                self._reloads[register] = [word]
            elif before:  # the low half of a constant
                self._reloads[register] = [*before, word]

    def _take(self, register: int, needed: Sequence[int]) -> int:
        if not self._free:
            others = [each for each in self._held if each not in needed]
            victims = [each for each in others if each in self._reloads] or others
            if not victims:
                raise OutOfRegisters
            victim = max(victims, key=lambda each: self._uses[each][0])
            if victim not in self._reloads:
                self._spill(victim)
            self._free.append(self._held.pop(victim))
        self._held[register] = self._free.popleft()
        return self._held[register]

    def _spill(self, victim: int) -> None:
        slot = next((slot for slot in self._slots if self._is_vacant(slot[0][1])), None)
        if slot is None:
            raise OutOfRegisters
        self._tenants.setdefault(slot[0][1], []).append(victim)
        reload = self._reloads[victim] = []
        for mode, address in slot:
            fields = {"mod0": mode, "imm10": address}
            self.groups.append((Word(sfpu_isa.SFPSTORE, fields, {"vd": self._held[victim]}, {}),))
            kept = {"vd": victim} if reload else {}
            reload.append(Word(sfpu_isa.SFPLOAD, fields, kept, {"vd": victim}))

    def _is_vacant(self, address: object) -> bool:
        """Whether no value is yet to be loaded from there, for the first time or again."""
        for register in self._tenants.get(address, ()):
            reload = self._reloads.get(register)
            is_there = (
                reload[0].fields["imm10"] == address if reload else register not in self._held
            )
            if self._uses[register] and is_there:
                return False
        return True
