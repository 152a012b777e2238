"""An Ethernet core as the host meets it: what the base firmware leaves in L1, and its controls."""

from collections.abc import Sequence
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
        self._core, self._risc = core, facts.risc
        self._reset_bit = 0 if isinstance(facts.risc, SharedRisc) else facts.risc.reset_bit
        self.registers = {SOFT_RESET: self._reset_bit}
        if not isinstance(facts.risc, SharedRisc):
            self.registers[facts.risc.entry_register] = 0

    @property
    def entry(self) -> int | None:
        """Where the RISC is to start, or None if the words say that it is stopped."""
        if isinstance(self._risc, SharedRisc):
            return self._risc.entry if self._core.l1_words[self._risc.run_word >> 2] else None
        return None if self.registers[SOFT_RESET] else self.registers[self._risc.entry_register]

    def takes(self, address: int, size: int) -> bool:
        """Whether a write of the host is for `write`, and not a plain one to L1."""
        is_run_word = isinstance(self._risc, SharedRisc) and address == self._risc.run_word
        return address >= RAM or (is_run_word and size == 4)

    def write(self, address: int, value: int) -> None:
        """To a register, or to the run word."""
        if address == SOFT_RESET and value & ~self._reset_bit:
            raise EthernetRule("this resets the RISC that the base firmware runs on")
        if address in self.registers:
            self.registers[address] = value
        elif address < RAM and value <= 1:
            self._core.l1_words[address >> 2] = value
        else:
            raise Unmodelled("this write to the controls of an Ethernet core")

    def abandon(self) -> None:
        """For a RISC that has been stopped: drops the writes that it left under way."""
        port = self._core.port
        port.sent = port.landed = port.answered = port.issued
        port.is_busy = port.loads_due = 0
        if isinstance(self._risc, SharedRisc):
            self._core.l1_words[self._risc.run_word >> 2] = 0
