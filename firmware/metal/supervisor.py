"""BRISC, once its own thread has ended: see the other RISCs out, and report to the host.

When a check fails, every RISC of every core must still return, or the host would wait for ever.
The data movers abandon the kernel in their next loop. A TRISC cannot, since the other two may be
waiting for it inside the engines. So they run on to the end, while BRISC keeps their buffers
looking ready and nothing leaves the core.
"""

from ttc.abi.metal import arena
from ttc.abi.metal.wrapping import Wrapping
from ttc.abi.model import COUNTER_MASK, THREAD_OF_RISC
from ttc.firmware.lib import noc, nodes
from ttc.firmware.lib.abi import metal
from ttc.firmware.lib.abi.metal import HEADER, launch_word, progress
from ttc.firmware.lib.clock import record_time
from ttc.firmware.lib.hardware import ABI, NOC, poll
from ttc.lang.intrinsics import load, store
from ttc.lang.kernel import unroll
from ttc.lang.scalars import u32


def supervise(wrapping: Wrapping) -> None:
    """Wait for the other RISCs, and then write the log and report any failure."""
    while wrapping.launches("ncrisc") and progress(arena.PROGRESS["ncrisc"]) != arena.DONE:
        pass
    while wrapping.has_compute and progress(arena.PROGRESS["trisc1"]) != arena.DONE:
        if wrapping.can_fail and progress(arena.STOPPING):
            _keep_buffers_ready(wrapping)
    if wrapping.records:
        record_time(HEADER + arena.OP_END)
        _write_log(wrapping)
    if wrapping.can_fail and progress(arena.STOPPING):
        _report_failure(wrapping)
    noc.await_everything()


def _keep_buffers_ready(wrapping: Wrapping) -> None:
    for number in unroll(wrapping.inputs):
        pushed, popped = ABI.buffer_counters(number)
        store(pushed, load(popped) + COUNTER_MASK)
    for number in unroll(wrapping.outputs):
        pushed, popped = ABI.buffer_counters(number)
        store(popped, load(pushed))


def _write_log(wrapping: Wrapping) -> None:
    row, bank = divmod(u32(metal.core_number()), metal.DRAM_BANKS)
    node, page = metal.dram_bank(int(bank), NOC)
    page += launch_word("log_address") + int(row) * launch_word("log_page_bytes")
    noc.write(HEADER, node, page, arena.HEADER_BYTES)
    for slot, address in unroll(wrapping.prints):
        noc.write(address, node, page + arena.print_offset(slot), arena.PRINT_BYTES)


def _report_failure(wrapping: Wrapping) -> None:
    """Unless this core was only told to stop."""
    running = [slot for risc, slot in arena.SLOTS.items() if wrapping.has(THREAD_OF_RISC[risc])]
    for slot in tuple(running):
        report = HEADER + slot * arena.REPORT_BYTES
        if poll(report + arena.FAULT):
            _stop_other_cores()
            _tell_host(slot, report)
            return


def _stop_other_cores() -> None:
    columns, rows = metal.grid()
    for y in range(rows):
        for x in range(columns):
            noc.add(nodes.worker_node(x, y), metal.progress_address(), 1)


def _tell_host(slot: int, report: int) -> None:
    """The first failure stays until the host has seen it: later ones may be its consequences."""
    node, status = metal.dram_bank(0, NOC)
    status += launch_word("status_address")
    noc.read(node, status, HEADER + arena.OUTGOING_FAULT, arena.FAULT_BYTES)
    noc.await_reads()
    if load(HEADER + arena.fault_word("magic")) == arena.FAULT_MAGIC:
        return
    origin = load(report + arena.ORIGIN)
    _set("magic", arena.FAULT_MAGIC)
    _set("program", launch_word("program"))
    _set("core", metal.core_number())
    _set("slot", slot)
    _set("mark", load(report + arena.FAULT) - origin)
    _set("caller", load(report + arena.FAULT_CALLER) - origin)
    _set("first", load(report + arena.FIRST_DETAIL))
    _set("second", load(report + arena.FIRST_DETAIL + 4))
    noc.write(HEADER + arena.OUTGOING_FAULT, node, status, arena.FAULT_BYTES)


def _set(field: str, value: int) -> None:
    store(HEADER + arena.fault_word(field), value)
