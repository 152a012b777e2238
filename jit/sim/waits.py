"""Reads what each RISC of a stuck chip is waiting for."""

from collections.abc import Iterator
from typing import cast

from ttc.chips.inspection import Polled, Position, Wait
from ttc.sim import registers
from ttc.sim.accounting.state import OFF
from ttc.sim.compiled import WORD, Ints
from ttc.sim.machine import Machine, next_in_queue, position_of
from ttc.sim.state import AT_MAILBOX, BRISC, HELD, NCRISC, POLLING, RUNNING, Core, Risc
from ttc.sim.streams import stream_count
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.encodings import describe
from ttc.sim.violations import Violation

_LONGEST_LOOP, _LONGEST_YIELDING_LOOP = 64, 256  # instructions
_FARTHEST_COUNT = 1024
_FARTHEST_WORD = 64


def find_positions(machine: Machine) -> Iterator[Position]:
    """Where each RISC that is in a kernel is now, and each Ethernet RISC that was started."""
    for core in machine.cores():
        for risc in core.riscs:
            if (risc.kernel_depth or core.is_ethernet) and risc.status != HELD:
                yield position_of(core, risc.index, risc.at)


def find_waits(machine: Machine) -> Iterator[Wait]:
    """A wait for each RISC that is in a kernel, or whose Tensix thread has a kernel's work left.

    An Ethernet RISC has one in its firmware too, where it may wait for another chip.
    """
    for core in machine.cores():
        if core.is_ethernet:
            if core.riscs[0].status == POLLING:
                yield _ethernet_wait(machine, core, core.riscs[0])
            continue
        for risc in core.riscs:
            queued = None if risc.index in (BRISC, NCRISC) else next_in_queue(core, risc.index - 1)
            if queued is not None:
                # The RISC may have run on to a later wait, which is a consequence of this one.
                word, at = queued
                yield Wait(at, reason=_engine_reason(core, word))
            elif risc.kernel_depth and risc.status != HELD:
                at = position_of(core, risc.index, risc.at)
                if risc.status == AT_MAILBOX:
                    yield Wait(at, reason="another core to use a mailbox")
                else:
                    yield Wait(at, _polled(machine, core, risc))


def _ethernet_wait(machine: Machine, core: Core, risc: Risc) -> Wait:
    """Its loop may yield, and so load much else. Only words of its own L1 can end that."""
    reserved = cast(Ints, core.port.reserved).tolist()
    polled = [
        Polled(address, value, _wanted(machine, core, risc, address, value))
        for address, value in dict(_watches(risc)).items()
        if not registers.NOCS <= address < registers.STREAMS
        and not any(0 <= address - start < size for start, size in reserved)
    ]
    polled.sort(key=lambda word: word.wanted is None)
    at = position_of(core, 0, risc.at)
    return Wait(at, polled[0] if polled else None, others=tuple(polled[1:]))


def _watches(risc: Risc) -> Iterator[tuple[int, int]]:
    for index in range(risc.watch_count if risc.status == POLLING else 0):
        yield int(risc.watch_addresses[index]), int(risc.watch_values[index])


def _engine_reason(core: Core, word: int) -> str:
    if word >> 24 == op.SEMWAIT:
        index = (word >> 2 & 255).bit_length() - 1
        semaphore = core.tensix.semaphores[index]
        change = "rise above 0" if word & 1 else f"fall below {semaphore.limit}"
        return f"Tensix semaphore {index} to {change}"
    if word >> 24 in (op.UNPACR, op.UNPACR_NOP):
        return f"the matrix unit to release Src{'AB'[word >> 23 & 1]}"
    if word >> 24 == op.ATGETM:
        return "the Tensix mutex"
    return f"an unpacker to fill a source register, at {describe(word)}"


def _polled(machine: Machine, core: Core, risc: Risc) -> Polled | None:
    """Of the words that a loop loads, one whose change would end it, or else the last."""
    found = None
    for address, value in _watches(risc):
        found = Polled(address, value, _wanted(machine, core, risc, address, value))
        if found.wanted is not None:
            break
    return found


def _wanted(machine: Machine, core: Core, risc: Risc, address: int, value: int) -> int | None:
    """Tries values in the polled word, stepping the RISC until just before it leaves its loop."""
    if address < core.l1_size:
        word = core.l1_words[address >> 2 :].view("u4")
        held = {int(each) + more & WORD for each in risc.x for more in (0, 1)}
        candidates = [*range(value + 1, min(value + _FARTHEST_WORD, WORD)), *sorted(held)]
    elif registers.STREAMS <= address < registers.MOP_CONFIG:
        which = stream_count(core, address)
        word = core.streams[address >> 12 & 63, which:]
        candidates = [*range(value + 1, value + _FARTHEST_COUNT)]
    else:
        return None
    riscs = cast(Ints, core.riscs)
    saved, counted = riscs[risc.index].copy(), machine.chip.instructions
    random, machine.chip.random = machine.chip.random, 0

    def trace(steps: int) -> Iterator[int]:
        riscs[risc.index] = saved
        risc.account.stage = OFF
        for _ in range(steps):
            risc.status = RUNNING
            machine.step(core, risc.index)
            yield int(risc.at.pc)

    core.strict.on = False
    try:
        loop = set(trace(_LONGEST_YIELDING_LOOP if core.is_ethernet else _LONGEST_LOOP))
        for candidate in candidates:
            word[0] = candidate
            if any(pc not in loop for pc in trace(2 * len(loop))):
                return candidate
        return None
    except Violation:  # the loop follows the word as a pointer
        return None
    finally:
        core.strict.on, machine.chip.random = machine.chip.strict, random
        word[0], riscs[risc.index], machine.chip.instructions = value, saved, counted
