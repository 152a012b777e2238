"""Simulated chips that are linked by Ethernet and share one clock, as Python sees them."""

from typing import cast

from ttc.chips.chip import Chip as ChipFacts
from ttc.chips.ethernet import ETHERNET
from ttc.sim import entry
from ttc.sim.compiled import address_of, layout, zeros
from ttc.sim.compiled.code_cache import load
from ttc.sim.ethernet import wiring
from ttc.sim.ethernet.control import announce_link
from ttc.sim.machine import WORK_PER_CALL, Machine
from ttc.sim.scheduler import ROUND
from ttc.sim.state import MAX_CHIPS, NEVER, Slices
from ttc.sim.violations import Violation

_SLICES = layout(Slices)


class Mesh:
    """Its machines hold each other's addresses, so none of them may be run but through it."""

    def __init__(self, facts: ChipFacts, count: int, seed: int = 0, strict: bool = False) -> None:
        if not 1 <= count <= MAX_CHIPS:
            raise ValueError(f"a simulated mesh has 1 to {MAX_CHIPS} chips")
        self.machines = tuple(Machine(facts, seed, strict, number) for number in range(count))
        self._enter, self._memory = load(entry.enter), zeros(_SLICES.itemsize)
        self._slices = slices = cast(Slices, self._memory.view(_SLICES)[0])
        slices.length, slices.chip_count = ETHERNET[facts.family].link.latency - ROUND, count
        for number, machine in enumerate(self.machines):
            slices.chips[number], machine.chip.work_limit = address_of(machine.memory), NEVER
        for one, other in wiring.links(facts.family, count):
            self._connect(facts.family, one, other)
            self._connect(facts.family, other, one)

    @property
    def asleep(self) -> bool:
        """Whether nothing can happen on any chip, or on any link, until the host writes."""
        return all(machine.asleep for machine in self.machines)

    def run(self, cycles: int) -> None:
        """Lets up to this many cycles pass; fewer if that would keep the caller waiting."""
        slices, first = self._slices, self.machines[0]
        request = entry.RUN_MESH, address_of(self._memory), first.chip.now + cycles
        slices.current, slices.end, slices.work_left = len(self.machines), 0, WORK_PER_CALL
        try:
            while self._enter(first.memory, self._memory, *request):
                self.machines[slices.current].serve()
        except Violation as violation:
            raise self.machines[slices.current].stop_at(violation) from None
        finally:
            now = max(machine.chip.now for machine in self.machines)
            for machine in self.machines:
                machine.chip.now = now

    def _connect(self, family: str, own: wiring.End, peer: wiring.End) -> None:
        core, count = self.machines[own.chip].ethernet_core(own.core), len(self.machines)
        core.port.peer_chip = self._slices.chips[peer.chip]
        core.port.peer_core = self.machines[peer.chip].ethernet_core(peer.core).index
        own_name, peer_name = (wiring.chip_name(family, count, end.chip) for end in (own, peer))
        announce_link(core, ETHERNET[family], own_name, peer_name, peer.core)
