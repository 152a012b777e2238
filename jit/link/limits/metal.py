"""What tt-metal puts in the kernel config buffer for an op, beside its binaries."""

from collections.abc import Mapping

from ttc.abi.metal import arena
from ttc.abi.model import THREAD_OF_RISC
from ttc.ir.interface import Interface
from ttc.link.limits.capacity import ARGUMENTS, aligned
from ttc.link.linked import Linked, Term

_ENTRY_BYTES = 16  # of a semaphore, and of a circular buffer's description


def program_tables(launched: Mapping[str, Linked], interface: Interface) -> list[Term]:
    """Each thread has its own copy of the arguments. All buffers lie in one of tt-metal's."""
    threads = {THREAD_OF_RISC[risc] for risc in launched}
    arguments = len(threads) * aligned(arena.LAUNCH_BYTES + interface.argument_bytes)
    entries = 1
    if any(each.wrapped and each.wrapped.has_semaphores for each in launched.values()):
        entries += arena.OWN_SEMAPHORES + sum(x.kind == "semaphore" for x in interface.buffers)
    return [Term(ARGUMENTS, arguments), Term("tt-metal's tables", entries * _ENTRY_BYTES)]
