"""What makes a RISC's instruction take more than a cycle: operands that have not arrived, loads
and stores under way, branches that were mispredicted, and misses in the instruction cache."""

from ttc.sim.compiled import WORD, inlined, native
from ttc.sim.state import CACHE_TAGS, Core, Risc

_LINE = 16  # bytes that come from L1 at a time
_LOADS_IN_FLIGHT = _STORES_QUEUED = 4

# A bit for each opcode, by its upper five bits, that reads its first register; and its second.
_READS_SECOND = 1 << 0x08 | 1 << 0x0C | 1 << 0x18
_READS_FIRST = _READS_SECOND | 1 << 0x00 | 1 << 0x04 | 1 << 0x19


@inlined
def await_operands(risc: Risc, word: int) -> None:
    """Stalls an instruction that needs the result of a load or a multiplication under way."""
    if word & 3 == 3 and _READS_FIRST >> (word >> 2 & 31) & 1:
        risc.clock = max(risc.clock, risc.ready_at[word >> 15 & 31])
        if _READS_SECOND >> (word >> 2 & 31) & 1:
            risc.clock = max(risc.clock, risc.ready_at[word >> 20 & 31])


@inlined
def delay_result(risc: Risc, register: int, latency: int) -> None:
    """Says when a register that this instruction writes can be read."""
    if register:
        risc.ready_at[register] = risc.clock + latency
        risc.all_ready_at = max(risc.all_ready_at, risc.clock + latency)


@native
def start_load(risc: Risc, register: int, latency: int) -> None:
    """For a load from outside private RAM, of which only a few can be under way."""
    slot, risc.loads = risc.loads & _LOADS_IN_FLIGHT - 1, risc.loads + 1
    risc.clock = max(risc.clock, risc.load_free_at[slot])
    risc.load_free_at[slot] = risc.clock + latency - 1
    delay_result(risc, register, latency)


@native
def start_store(core: Core, risc: Risc, address: int) -> None:
    """For a store to L1, which waits only if the queue of them is full."""
    timing, line = core.timing, address // _LINE
    risc.clock = max(risc.clock, risc.stores_done_at - (_STORES_QUEUED - 1) * timing.l1_store)
    cycles = timing.l1_store_coalesced if line == risc.stored_line else timing.l1_store
    risc.stores_done_at, risc.stored_line = max(risc.stores_done_at, risc.clock) + cycles, line


@inlined
def predict(core: Core, risc: Risc, pc: int, target: int) -> None:
    """A branch or a jump is taken to go where it went last time. The real rule is not published."""
    slot = pc >> 2 & len(risc.predicted) - 1
    if risc.predicted[slot] != target - pc - 4:
        risc.predicted[slot] = target - pc - 4
        risc.clock += core.timing.misprediction


@inlined
def fetch(core: Core, risc: Risc, pc: int, jumped: bool) -> int:
    """Returns the cycles lost in bringing an instruction's line into the cache.

    How lines are replaced is not published. Here the oldest goes, so no layout is unlucky.
    """
    tag = pc // _LINE & CACHE_TAGS - 1
    if risc.fetches - risc.fetched_as[tag] & WORD < risc.cache_size // _LINE:
        return 0
    risc.fetches += 1
    risc.fetched_as[tag] = risc.fetches
    return core.timing.l1_load - 1 if jumped else core.timing.prefetched_miss


@native
def empty_cache(risc: Risc) -> None:
    """As a reset does, or a write to the register for that."""
    risc.fetches += risc.cache_size // _LINE
