"""The tables in which cycles are added up."""

from ttc.chips.activity import CAUSES, MAX_PAUSES
from ttc.sim.compiled import Record, ints, records

ROWS = 1 << 16
MAX_LOOP = 16  # instructions in a loop that is seen to be polling before its RISC sleeps
MAX_CALLING_LOOP = 64  # the same on an Ethernet core, whose waits call the firmware in each round

UNPACK, MATRIX, VECTOR, PACK = map(CAUSES.index, ("unpack", "matrix", "vector", "pack"))
ISSUE, FETCH, SRC, DST = map(CAUSES.index, ("issue", "fetch", "src", "dst"))
NOC, MAILBOX, POLL = map(CAUSES.index, ("noc", "mailbox", "poll"))
CALL = len(CAUSES)  # in place of a cause: the row stands for a call, and holds no cycles

# A context is a chain of calls: one of these, or FIRST_CALL plus the index of the last call's row.
FIRMWARE, KERNEL, CORE_TOTALS, FIRST_CALL = range(4)

OFF, IN_KERNEL, RETURNED = range(3)


class Row(Record):
    """Of a hash table. In the context CORE_TOTALS, a core's index takes the place of the pc."""

    key: int  # `context << 32 | pc << 10 | 0x200 | cause << 5 | owner`; 0 in a free row
    address: int
    cycles: int


class Pause(Record):
    """A stretch in which a RISC waited for one cause."""

    start: int
    end: int
    cause: int
    address: int


class Account(Record):
    """One RISC's run of one kernel."""

    stage: int
    start: int
    end: int  # 0 until it has ended
    until: int  # the cycles before this have their owners
    # The last load from shared memory, and the rows charged since, which a repeat shows to be idle.
    polled_context: int
    polled_pc: int
    polled_address: int
    polled_at: int
    polled_depth: int
    loop_length: int  # more than any loop's if the RISC has since done something else
    # Its transfers, and its Tensix thread's work.
    in_dram: int
    in_noc: int
    in_latency: int
    link_bytes: int
    link_busy: int
    unpacking_until: int
    dst_stalls: int
    matrix_flops: int
    matrix_passes: int
    pause: Pause  # the newest, which may yet grow
    pause_count: int
    busy = ints(64, 4)
    loop_rows = ints(32, MAX_CALLING_LOOP)
    loop_cycles = ints(32, MAX_CALLING_LOOP)
    pauses = records(Pause, MAX_PAUSES)


class Ledger(Record):
    """The rows of cycles that all of a chip's RISCs share."""

    recording: int
    open: int  # accounts that have begun and not ended
    closed: int
    used: int
    used_rows = ints(32, ROWS)
    rows = records(Row, ROWS)
