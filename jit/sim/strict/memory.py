"""A RISC's store queue and caches, as the pages MemoryOrdering and InstructionCache have them."""

from ttc.sim.compiled import native
from ttc.sim.state import POLLING, Core
from ttc.sim.strict.state import DATA_CACHE, INSTRUCTION_CACHE, LINE, STORE_QUEUE, Pipeline
from ttc.sim.violations import SiliconRule

RETIRE_QUEUE = 8  # a load has its value once this many instructions have entered, itself included
_NOP = 0x13
_LINGER = 8  # instructions for which a store is taken to stay in a queue that nothing pushes on
_TORN_STEPS = 256  # in which a RISC is taken to act on the word that it polled


@native
def invalidate_instructions(core: Core, riscs: int) -> None:
    """Empties the instruction caches of the RISCs whose bits are set."""
    for index in range(5):
        if riscs >> index & 1:
            for slot in range(INSTRUCTION_CACHE):
                core.strict.pipelines[index].code_addresses[slot] = 0


@native
def check_fetch(core: Core, pipeline: Pipeline, pc: int, word: int) -> None:
    """An instruction cache keeps what it has fetched until it is invalidated, or evicted."""
    slot = pc >> 2 & INSTRUCTION_CACHE - 1
    if pipeline.code_addresses[slot] == pc + 1 and pipeline.code_words[slot] != word:
        raise SiliconRule("this code has changed, and the instruction cache was not invalidated")
    pipeline.straight = pipeline.straight + 1 if pc + 1 == pipeline.pc + 4 else 1
    if pipeline.straight == core.strict.eviction:
        invalidate_instructions(core, 1)
    if word != _NOP:  # a run of these that is too short to be sure of must evict nothing
        pipeline.code_addresses[slot], pipeline.code_words[slot] = pc + 1, word


@native
def settle(pipeline: Pipeline) -> None:
    """The load that was to show that the stores to L1 have landed has its value."""
    if pipeline.witness:
        pipeline.unsettled = pipeline.witness = 0


@native
def fence(pipeline: Pipeline) -> None:
    """Waits for loads, and empties the store queue and the data cache."""
    settle(pipeline)
    pipeline.emitted = pipeline.stores
    for index in range(DATA_CACHE):
        pipeline.lines[index] = 0


@native
def note_store(core: Core, pipeline: Pipeline, address: int, size: int) -> None:
    """Puts a store in the queue, which pushes out the one that is three before it."""
    pipeline.stores += 1
    slot = pipeline.stores & STORE_QUEUE - 1
    pipeline.store_addresses[slot], pipeline.store_sizes[slot] = address, size
    pipeline.store_steps[slot] = pipeline.steps
    pipeline.emitted = max(pipeline.emitted, pipeline.stores - STORE_QUEUE + 1)
    if address < core.l1_size:
        pipeline.unsettled, pipeline.witness = pipeline.stores, 0
        for index in range(DATA_CACHE):
            if pipeline.lines[index] == (address & -LINE) + 1:
                pipeline.lines[index] = 0


@native
def _pass_stores(core: Core, pipeline: Pipeline, address: int, size: int) -> None:
    for number in range(pipeline.stores, pipeline.emitted, -1):
        slot = number & STORE_QUEUE - 1
        start = pipeline.store_addresses[slot]
        if start >= address + size or address >= start + pipeline.store_sizes[slot]:
            continue
        if start == address or not core.strict.traits.orders_by_first_byte:
            pipeline.emitted = number
            return
        if pipeline.steps - pipeline.store_steps[slot] <= _LINGER:
            raise SiliconRule("this load can miss a store that overlaps it but starts elsewhere")


@native
def _is_cached(core: Core, pipeline: Pipeline, address: int) -> bool:
    line, words = address & -LINE, LINE // 4
    for index in range(DATA_CACHE):
        if pipeline.lines[index] == line + 1:
            if pipeline.line_words[index, address >> 2 & words - 1] != core.l1_words[address >> 2]:
                raise SiliconRule(
                    "this load can get an old value from the data cache: "
                    "`invalidate_l1_cache()` must come first"
                )
            return True
    index = pipeline.next_line = pipeline.next_line + 1 & DATA_CACHE - 1
    pipeline.lines[index] = line + 1
    for word in range(words):
        pipeline.line_words[index, word] = core.l1_words[(line >> 2) + word]
    return False


@native
def check_load(core: Core, pipeline: Pipeline, address: int, size: int, register: int) -> None:
    """A load must see what it would see here. One from L1 may show that stores have landed."""
    _pass_stores(core, pipeline, address, size)
    if address >= core.l1_size:
        return
    is_recent = pipeline.steps - pipeline.torn_step < _TORN_STEPS
    if is_recent and pipeline.torn_low <= address < pipeline.torn_high:
        if address & -LINE != pipeline.polled & -LINE:
            raise SiliconRule(
                "this may not have arrived: the word that was polled came in the same write, "
                "which the NoC keeps in order only within 16 bytes"
            )
    else:
        pipeline.polled, pipeline.torn_high = address, 0
    if core.strict.traits.caches_data and _is_cached(core, pipeline, address):
        return
    if 0 < pipeline.unsettled <= pipeline.emitted and not pipeline.witness:
        pipeline.witness, pipeline.witness_step = register, pipeline.steps


@native
def check_landing(core: Core, address: int, size: int) -> None:
    """Notes a write from outside, if a RISC will take one word of it as a sign of the rest."""
    for index in range(5):
        pipeline = core.strict.pipelines[index]
        if core.riscs[index].status == POLLING and address <= pipeline.polled < address + size:
            pipeline.torn_low, pipeline.torn_high = address, address + size
            pipeline.torn_step = pipeline.steps
