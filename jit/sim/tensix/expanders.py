"""From a RISC to its thread's queue, through the MOP expander and then the replay expander."""

from ttc.sim.calls import copy_chain
from ttc.sim.compiled import native
from ttc.sim.state import BRISC, NCRISC, QUEUE_FULL, Core, Risc
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.state import MAX_PUSHES, QUEUE_SIZE, Thread
from ttc.sim.violations import Illegal, Unmodelled

STALL_DEPTH = 52  # a RISC cannot push to a queue longer than this; only expansion adds to one


@native
def _enqueue(thread: Thread, risc: Risc, word: int) -> None:
    if thread.tail - thread.head == QUEUE_SIZE - 1:
        raise Unmodelled("a MOP that expands to some 500 instructions or more")
    queued = thread.queue[thread.tail & QUEUE_SIZE - 1]
    queued.word, queued.pushed_at, queued.push = word, risc.clock, thread.next_push
    thread.tail += 1


@native
def _replay(thread: Thread, risc: Risc, word: int) -> None:
    if thread.record_left:
        thread.replay[thread.record_at & 31] = word
        thread.record_at += 1
        thread.record_left -= 1
        if thread.record_runs:
            _enqueue(thread, risc, word)
        return
    if word >> 24 != op.REPLAY:
        _enqueue(thread, risc, word)
        return
    start, length = word >> 14 & 1023, word >> 4 & 1023
    if start > 31 or not 1 <= length <= 32 or word & 12 or word & 3 == 2:
        raise Illegal("a REPLAY with operands out of range")
    if word & 1:
        thread.record_at, thread.record_left, thread.record_runs = start, length, word & 2
    else:
        for index in range(start, start + length):
            _enqueue(thread, risc, thread.replay[index & 31])


@native
def _masked_loop(thread: Thread, risc: Risc, word: int) -> None:
    """Each bit of a mask chooses between the main instructions and those that skip them."""
    mop, count, skips = thread.mop, (word >> 16 & 127) + 1, thread.mop_mask << 16 | word & 0xFFFF
    if count > 32 or mop[1] > 3:
        raise Unmodelled("this MOP")
    for turn in range(count):
        skipped = skips >> turn & 1
        for slot in range(7, 8) if skipped else range(3, 7 if mop[1] & 2 else 4):
            _replay(thread, risc, mop[slot])
        if mop[1] & 1:
            _replay(thread, risc, mop[8 if skipped else 2])


@native
def _nested_loop(thread: Thread, risc: Risc, word: int) -> None:
    """An inner loop of one or two instructions, whose last is replaced, inside an outer loop."""
    mop = thread.mop
    if word & 0x7FFFFF or not 1 <= mop[0] <= 32 or not 1 <= mop[1] <= 64:
        raise Unmodelled("this MOP")
    alternates = 0 if mop[6] >> 24 == op.NOP else 1
    for outer in range(mop[0]):
        if mop[2] >> 24 != op.NOP:
            _replay(thread, risc, mop[2])
        for inner in range((mop[1] << alternates) - 1):
            _replay(thread, risc, mop[5 + (inner & alternates)])
        _replay(thread, risc, mop[7 if outer == mop[0] - 1 else 8])
        for slot in range(3, 5):
            if mop[slot] >> 24 == op.NOP:
                break
            _replay(thread, risc, mop[slot])


@native
def push(core: Core, risc: Risc, word: int) -> None:
    """Takes a Tensix instruction from a RISC, or stalls the RISC if its queue is full."""
    if risc.index == NCRISC:
        raise Illegal("NCRISC cannot push Tensix instructions")
    if risc.index == BRISC:
        raise Unmodelled("a Tensix instruction pushed by BRISC")
    thread = core.tensix.threads[risc.index - 1]
    tail = thread.tail
    if thread.tail - thread.head > STALL_DEPTH:
        risc.status = QUEUE_FULL
    elif word >> 24 == op.MOP_CFG:
        if word & 0xFF0000:
            raise Illegal("a MOP_CFG with reserved bits set")
        thread.mop_mask = word & 0xFFFF
    elif word >> 24 != op.MOP:
        _replay(thread, risc, word)
    elif word & 1 << 23:
        _nested_loop(thread, risc, word)
    else:
        _masked_loop(thread, risc, word)
    if thread.tail != tail:
        copy_chain(thread.pushes[thread.next_push], risc.at)
        thread.next_push = thread.next_push + 1 & MAX_PUSHES - 1
