"""An Ethernet core as the host meets it: what the base firmware leaves in L1, and its controls."""

from collections.abc import Callable, Sequence
from typing import cast

from ttc.chips.chip import SOFT_RESET
from ttc.chips.ethernet import LINKED, Ethernet, SharedRisc
from ttc.sim.compiled import Ints
from ttc.sim.ethernet.state import ECALL, EXIT_ROUTINE, YIELD_ROUTINE
from ttc.sim.registers import RAM
from ttc.sim.state import Core
from ttc.sim.violations import EthernetRule, Unmodelled

_RETURN = 0x8067


def fill_port(core: Core, facts: Ethernet) -> None:
    """Gives a core's end of its link the family's facts, and installs the base firmware."""
    port, risc = cast(Ints, core.port), facts.risc
    port["link"], port["busy_field"] = facts.link, facts.tx_busy
    port["nocs"] = sum(1 << noc for noc in facts.nocs)
    port["reserved"][: len(facts.reserved)] = list(facts.reserved)
    if isinstance(risc, SharedRisc):
        port["shares_risc"], port["run_word"], words = True, risc.run_word, core.l1_words
        words[risc.yield_pointer >> 2] = YIELD_ROUTINE
        words[YIELD_ROUTINE >> 2 :][:2] = ECALL, _RETURN
        words[EXIT_ROUTINE >> 2] = ECALL


def announce_link(
    core: Core, facts: Ethernet, own_chip: Sequence[int], peer_chip: Sequence[int], peer_core: int
) -> None:
    """Writes the words by which the host discovers a link."""
    discovery = facts.discovery
    fields = discovery.status, *discovery.own_chip, *discovery.peer_chip, discovery.peer_core
    for field, value in zip(fields, (LINKED, *own_chip, *peer_chip, peer_core), strict=True):
        core.l1_words[field.address >> 2] |= value << field.shift


class Control:
    """The words by which the host starts and stops one Ethernet core's RISC."""

    def __init__(self, core: Core, facts: Ethernet) -> None:
        self._core, self._facts = core, facts
        self._registers = {SOFT_RESET: 0}
        if not isinstance(facts.risc, SharedRisc):
            self._registers = {SOFT_RESET: facts.risc.reset_bit, facts.risc.entry_register: 0}

    def read(self, address: int) -> int | None:
        """One of its registers, or None if `address` is not that of one."""
        return self._registers.get(address)

    def write(
        self, address: int, data: bytes, start: Callable[[int], object], stop: Callable[[], None]
    ) -> bool:
        """Takes a write of the host, or returns False if it is a plain one to L1."""
        risc, value = self._facts.risc, int.from_bytes(data, "little")
        if isinstance(risc, SharedRisc) and (address, len(data)) == (risc.run_word, 4):
            if value > 1:
                raise Unmodelled("a run word other than 0 or 1")
            was, self._core.l1_words[address >> 2] = self._core.l1_words[address >> 2], value
            entry, was_running, runs = risc.entry, bool(was), bool(value)
        elif address in self._registers:
            was, own_bit = self._registers[address], getattr(risc, "reset_bit", 0)
            if address == SOFT_RESET and value & ~own_bit:
                raise EthernetRule("this resets the RISC that the base firmware runs on")
            self._registers[address] = value
            if isinstance(risc, SharedRisc) or address != SOFT_RESET:
                return True
            entry, was_running, runs = self._registers[risc.entry_register], not was, not value
        elif address >= RAM:
            raise Unmodelled("a write of the host to this register of an Ethernet core")
        else:
            return False
        if runs and not was_running:
            start(entry)
        elif was_running and not runs:
            stop()
        return True

    def abandon(self) -> None:
        """For a RISC that has been stopped: drops the writes that it left under way."""
        port = self._core.port
        port.sent = port.landed = port.answered = port.issued
        port.is_busy = port.loads_due = 0
        if isinstance(self._facts.risc, SharedRisc):
            self._core.l1_words[self._facts.risc.run_word >> 2] = 0
