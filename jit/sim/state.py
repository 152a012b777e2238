"""The state of a chip, as records. Everything but DRAM's contents lies in one `Chip`."""

from ttc.chips.timing import Timing
from ttc.sim.calls import CallChain
from ttc.sim.compiled import Record, ints, records
from ttc.sim.families import Family
from ttc.sim.tensix.state import ConfigWord, Encoding, Tensix

NEVER = 1 << 62
MAX_CORES = 140
MAX_L1 = 1536 * 1024
MAX_RAM = 8 * 1024
MAX_WATCHES = 16
MAX_TRANSFERS = 128
DRAM_PAGE = 1 << 18
DRAM_BANK = 256  # an endpoint is a core's index, or this plus a bank's

RISC_NAMES = ("brisc", "trisc0", "trisc1", "trisc2", "ncrisc")
BRISC, NCRISC = 0, 4
FIRST_THREAD = 5  # an agent is a RISC's index, or this plus a Tensix thread's

# A RISC is held in reset, running, asleep in a polling loop, or stalled on one instruction.
HELD, RUNNING, POLLING, DRAINING, QUEUE_FULL, NOC_FULL, AT_MAILBOX = range(7)
READ, WRITE, MULTICAST, ATOMIC = range(4)


class Risc(Record):
    index: int
    status: int
    clock: int
    ram_size: int
    ram_digest: int  # changes with the private RAM, and changes back with it
    kernel_depth: int  # of the call chain while the kernel's entry point runs; 0 in firmware
    at: CallChain
    # A loop that reaches `probe_pc` again with nothing changed is polling what it has loaded.
    probe_pc: int
    probe_digest: int
    probe_until: int
    probe_span: int
    probe_register: int  # the one that differed last time, and most likely will again
    watch_count: int
    x = ints(32, 32)
    probe_x = ints(32, 32)
    watch_addresses = ints(64, MAX_WATCHES)
    watch_values = ints(64, MAX_WATCHES)
    ram = ints(32, MAX_RAM // 4)


class Transfer(Record):
    kind: int
    due: int
    risc: int
    local: int  # the address in the issuing core
    remote: int
    size: int
    endpoint: int
    corners: int  # of a multicast, as `low << 12 | high`
    loopback: int
    acknowledged: int
    operand: int
    at: CallChain


class Requests(Record):
    """Transfers in one direction, which land in the order of their issue."""

    issued: int
    landed: int
    settled: int  # those that a RISC has seen counted, as a barrier does
    free_at: int
    low: int  # `low` and `high` bound the local addresses that a hazard could touch
    high: int
    transfers = records(Transfer, MAX_TRANSFERS)


class Interface(Record):
    """A core's connection to one of the two NoCs."""

    node_id: int
    reads: Requests
    writes: Requests
    commands = ints(64, 4, 16)
    counters = ints(64, 16)


class Core(Record):
    index: int
    physical: int  # x + 64 * y on NoC 0
    translated: int  # the same, in the coordinates that kernels use
    family: Family
    timing: Timing
    l1_size: int
    reset: int
    clock_latch: int
    # For a fault's report: who was acting, the address or word at issue, and the transfer hit.
    agent: int
    subject: int
    culprit: CallChain
    culprit_risc: int
    tensix: Tensix
    mail = ints(64, 4, 4)  # by sender and receiver: a word with bit 32 set, or 0
    streams = ints(64, 64, 2)
    ring_sizes = ints(64, 64)  # of the circular buffer that each stream counts for; 0 if not known
    ring_positions = ints(64, 64, 2)
    riscs = records(Risc, 5)
    nocs = records(Interface, 2)
    l1 = ints(8, MAX_L1)  # last, since a reset clears all that comes before
    l1_halves = ints(16, MAX_L1 // 2, over="l1")
    l1_words = ints(32, MAX_L1 // 4, over="l1")


class Chip(Record):
    now: int
    random: int  # 0 on the plain schedule
    instructions: int
    work: int  # roughly, host time spent: it bounds a call without making runs differ
    current: int  # the core being run
    width: int
    height: int
    dram_size: int
    dram_pages_used: int
    host: Risc  # stands in for a RISC when the host reaches a register
    next_at = ints(64, MAX_CORES)  # when each core next has anything to do
    dram_free_at = ints(64, 8)
    dram_pages = ints(32, 8, (1 << 32) // DRAM_PAGE)  # page 0 stays zero, for all unwritten ones
    endpoints = ints(16, 2, 4096)  # by NoC and coordinate; -1 where nothing is modelled
    physical = ints(16, 2, 4096)
    encodings = records(Encoding, 256)
    config_words = records(ConfigWord, 256)
    thread_words = records(ConfigWord, 256)
    cores = records(Core, MAX_CORES)
