"""What strict mode remembers of a core."""

from typing import NamedTuple

from ttc.sim.compiled import Record, ints, records

STORE_QUEUE = 4
INSTRUCTION_CACHE = 512  # words
DATA_CACHE = 4  # lines
LINE = 16  # bytes, of that cache and of what the NoC writes at once


class Traits(NamedTuple):
    """Which hazards a family has, and where."""

    orders_by_first_byte: int  # a load waits for a store only if both start at one address
    caches_data: int
    spoils_inline_writes: int
    fuses_words: int
    replaces_waits: int  # SEMWAIT is held back only by a wait that blocks the sync unit
    unpacker_lag: int  # instructions that must pass before an unpacker sees what WRCFG wrote
    node_shift: int  # of a coordinate within its word of a NoC command
    invalidating_word: int  # the configuration word that empties the instruction caches
    unpacker_b_words: int  # the first of 32
    unpacker_b_strides: int  # the first of two


TRAITS = {
    "wormhole": Traits(True, False, False, False, True, 2, 4, 157, 92, 46),
    "blackhole": Traits(False, True, True, True, False, 1, 0, 185, 112, 58),
}


class Pipeline(Record):
    """Of one RISC. Instructions and stores are numbered from 1."""

    pc: int
    steps: int
    straight: int  # instructions that it has run from consecutive addresses
    stores: int
    emitted: int  # the stores up to this one have surely left the store queue
    unsettled: int  # the last store to L1, until a load has shown that it landed; or 0
    witness: int  # the register of such a load, until its value has surely come; or 0
    witness_step: int
    draining: int  # the last instruction waited for the Tensix thread
    fuses_no_more: int
    next_line: int
    # A write of several lines, of which the RISC was polling one.
    polled: int
    torn_low: int
    torn_high: int
    torn_step: int
    store_addresses = ints(64, STORE_QUEUE)
    store_sizes = ints(64, STORE_QUEUE)
    store_steps = ints(64, STORE_QUEUE)
    lines = ints(64, DATA_CACHE)  # each line's address plus 1, or 0
    line_words = ints(32, DATA_CACHE, LINE // 4)
    code_addresses = ints(32, INSTRUCTION_CACHE)  # likewise
    code_words = ints(32, INSTRUCTION_CACHE)


class Initiators(Record):
    """The command buffers of one NoC interface."""

    unaccepted: int  # a bit for each that was started, and has not been seen free
    multicasting: int  # one was started, and no barrier has followed
    link: int  # the rectangle of the last request, if that was linked; or 0


class Gate(Record):
    """Of one Tensix thread. Sets of units have a bit for each."""

    busy: int  # the units that it has given work, and not waited for
    blocks: int  # the block mask of a wait that may not be over; or 0
    awaited: int  # the units that are idle once that wait is over
    since_wrcfg: int  # counts down the instructions in which its value may not be used
    late_lregs: int  # those that the last instruction has yet to write


class Strict(Record):
    """One core's part."""

    on: int
    traits: Traits
    eviction: int  # on an Ethernet core, the straight instructions that empty that cache
    unpacked_to_dst: int  # and not to SrcA since
    pipelines = records(Pipeline, 5)
    initiators = records(Initiators, 2)
    gates = records(Gate, 3)
