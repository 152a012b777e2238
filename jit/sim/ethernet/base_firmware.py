"""The base firmware, as the code that shares its RISC meets it: in a yield, and on leaving.

It takes no time, and does the worst that its contract allows (`chips.ethernet.SharedRisc`). A
second yield changes nothing that the first did not, so a polling loop that yields can sleep.
"""

from ttc.sim.accounting.charging import end_account
from ttc.sim.compiled import WORD, i32, native
from ttc.sim.delays import delay
from ttc.sim.ethernet.state import EXIT_ROUTINE, YIELD_ROUTINE
from ttc.sim.hazards import check_drained
from ttc.sim.pipeline import empty_cache
from ttc.sim.polling import note_progress
from ttc.sim.private_ram import is_private, store_private
from ttc.sim.state import HELD, NEVER, POLLING, RUNNING, Chip, Core, Risc
from ttc.sim.violations import EthernetRule, Illegal

LONGEST_RUN = 1_000_000  # cycles without a yield. None is published; this is a millisecond.
_FRAME_BYTES = 64  # that a yield takes of the stack
_RUBBISH = 0x5BAD5BAD
_RA, _SP, _GP, _TP = 1, 2, 3, 4
_POINTERS = 1 << _GP | 1 << _TP
_SAVED = 0x0FFC0300  # s0 to s11


@native
def _scramble(core: Core) -> None:
    """Leaves the NoC's interfaces and the transmit queue as other code might."""
    port, requests = core.port, 1
    port.source = port.size = port.destination = _RUBBISH
    for index in range(2):
        noc = core.nocs[index]
        requests += noc.reads.issued + noc.writes.issued
        for buffer in range(4):
            for word in range(16):
                if core.family.noc.command_words >> word & 1:
                    noc.commands[buffer, word] = _RUBBISH
    if requests != port.requests_at_yield:
        port.requests_at_yield = requests
        for counter in range(32):
            core.nocs[counter >> 4].counters[counter & 15] += 3 + counter


@native
def _has_kept(risc: Risc, registers: int) -> bool:
    """Whether these registers hold what `call_entry` put in them."""
    for index in range(32):
        if registers >> index & 1 and risc.x[index] != _RUBBISH + index:
            return False
    return True


@native
def call_entry(chip: Chip, core: Core, entry: int) -> None:
    """Starts the RISC of a core that has just been reset."""
    port, risc = core.port, core.riscs[0]
    risc.status, risc.clock, risc.at.pc = RUNNING, chip.now, entry
    empty_cache(risc)
    note_progress(risc)
    if port.shares_risc:
        for index in range(1, 32):
            risc.x[index] = _RUBBISH + index
        risc.x[_RA], risc.x[_SP] = EXIT_ROUTINE, i32(risc.ram_start + risc.ram_size)
        port.yielded_at, port.sleeps_yielding, port.requests_at_yield = chip.now, 0, 0
        _scramble(core)


@native
def _yield(chip: Chip, core: Core, risc: Risc) -> None:
    if not _has_kept(risc, _POINTERS):
        raise EthernetRule("the RISC yields without the base firmware's `gp` and `tp`")
    top = risc.x[_SP] & WORD
    for address in range(top - _FRAME_BYTES, top, 4):
        if not is_private(risc, address, 4):
            raise EthernetRule("the RISC yields with no room on its stack for the base firmware")
        store_private(risc, address, 4, _RUBBISH)
    _scramble(core)
    risc.clock += delay(chip)
    core.port.yielded_at = risc.clock


@native
def _leave(chip: Chip, core: Core, risc: Risc) -> None:
    has_stack = risc.x[_SP] == i32(risc.ram_start + risc.ram_size)
    if not has_stack or not _has_kept(risc, _POINTERS | _SAVED):
        raise EthernetRule("the RISC returns to the base firmware without restoring its registers")
    if core.l1_words[core.port.run_word >> 2]:
        raise EthernetRule("the RISC returns to the base firmware without clearing the run word")
    end_account(chip, core, risc)
    risc.status, risc.kernel_depth = HELD, 0


@native
def run_routine(chip: Chip, core: Core, risc: Risc) -> None:
    """Carries out an `ecall`, which only the base firmware's two routines have."""
    if not core.port.shares_risc or risc.at.pc not in (YIELD_ROUTINE, EXIT_ROUTINE):
        raise Illegal("an instruction that these RISCs do not have")
    check_drained(core)
    if risc.at.pc == YIELD_ROUTINE:
        _yield(chip, core, risc)
    else:
        _leave(chip, core, risc)


@native
def await_yield(core: Core, now: int) -> int:
    """Returns the time by which the RISC must yield again, and is called by then."""
    port, risc = core.port, core.riscs[0]
    if not port.shares_risc or risc.status == HELD:
        return NEVER
    if port.sleeps_yielding:
        port.yielded_at = max(port.yielded_at, now)
    pass_began = risc.probe_until - risc.probe_span
    port.sleeps_yielding = risc.status == POLLING and port.yielded_at >= pass_began
    if port.sleeps_yielding:
        return NEVER
    if now >= port.yielded_at + LONGEST_RUN:
        core.agent, core.subject = 0, -1
        raise EthernetRule("a million cycles have passed without a yield to the base firmware")
    return port.yielded_at + LONGEST_RUN
