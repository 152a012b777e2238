"""The state of a chip, as records. Everything but DRAM's contents lies in one `Chip`."""

from ttc.chips.inspection import Ring
from ttc.chips.timing import Timing
from ttc.sim.accounting.state import Account, Ledger
from ttc.sim.calls import MAX_CALLS, CallChain
from ttc.sim.compiled import Ints, Record, ints, located, records
from ttc.sim.ethernet.state import Port
from ttc.sim.families import Family
from ttc.sim.noc.state import Interface, Network
from ttc.sim.strict.state import Strict
from ttc.sim.tensix.state import ConfigWord, Encoding, Tensix

NEVER = 1 << 62
MAX_CHIPS = 32
MAX_CORES = 152
MAX_L1 = 1536 * 1024
MAX_RAM = 8 * 1024
MAX_WATCHES = 16
CACHE_TAGS = 4096  # lines of code that a RISC's instruction cache can tell apart
DRAM_PAGE = 1 << 18
DRAM_BANK = 256  # an endpoint is a core's index, or this plus a bank's

RISC_NAMES = ("brisc", "trisc0", "trisc1", "trisc2", "ncrisc")
BRISC, NCRISC = 0, 4
FIRST_ETHERNET = 5
FIRST_THREAD = 5  # an agent is a RISC's index, or this plus a Tensix thread's

# A RISC is held in reset, running, asleep in a polling loop, or stalled on one instruction.
HELD, RUNNING, POLLING, DRAINING, QUEUE_FULL, NOC_FULL, AT_MAILBOX = range(7)


def risc_name(index: int, is_ethernet: bool) -> str:
    """As reports have it."""
    return "erisc" if is_ethernet else RISC_NAMES[index]


class Risc(Record):
    """One RISC-V processor."""

    index: int
    status: int
    clock: int
    owner: int  # of its cycles: its index, or FIRST_ETHERNET plus its Ethernet core's number
    ram_start: int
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
    # The pipeline.
    all_ready_at: int
    loads: int
    stores_done_at: int
    stored_line: int
    cache_size: int
    fetches: int
    # For its account.
    left_as: int  # its status when it last stopped
    clock_read: int  # when it last loaded the clock
    account: Account
    contexts = ints(64, MAX_CALLS)  # the one that each call was made in
    ready_at = ints(64, 32)
    load_free_at = ints(64, 4)
    predicted = ints(32, 64)
    fetched_as = ints(32, CACHE_TAGS)  # the count of fetches when each line was fetched
    x = ints(32, 32)
    probe_x = ints(32, 32)
    watch_addresses = ints(64, MAX_WATCHES)
    watch_places = ints(64, MAX_WATCHES)  # of the load: `context << 32 | pc`
    watch_values = ints(64, MAX_WATCHES)
    ram = ints(32, MAX_RAM // 4)


class Core(Record):
    """A worker, or an Ethernet core. That has a port, but only one RISC and no coprocessor."""

    port: Port  # first, as L1 is last, since a reset clears all that lies between
    index: int
    is_ethernet: int
    physical: int  # x + 64 * y on NoC 0
    translated: int  # the same, in the coordinates that kernels use
    family: Family
    timing: Timing
    l1_size: int
    reset: int
    clock_latch: int
    takes_launches: int  # it lies in the largest grid, and so runs no command queue
    ring_count: int
    # For a fault's report: who was acting, the address or word at issue, and the transfer hit.
    agent: int
    subject: int
    culprit: CallChain
    culprit_risc: int
    culprit_core: int
    strict: Strict
    tensix: Tensix
    mail = ints(64, 4, 4)  # by sender and receiver: a word with bit 32 set, or 0
    streams = ints(64, 64, 2)
    rings = records(Ring, 64)  # the circular buffer that each stream counts for, if it is known
    ring_positions = ints(64, 64, 2)
    riscs = records(Risc, 5)
    nocs = records(Interface, 2)
    l1 = ints(8, MAX_L1)
    l1_halves = ints(16, MAX_L1 // 2, over="l1")
    l1_words = ints(32, MAX_L1 // 4, over="l1")


class Chip(Record):
    """The whole chip, with the state of its scheduler."""

    now: int
    random: int  # 0 on the plain schedule
    strict: int  # whether silicon's rules of ordering are checked
    instructions: int
    work: int  # roughly, host time spent: it bounds a call without making runs differ
    work_limit: int
    current: int  # the core being run
    workers: int  # they come first among the cores
    core_count: int
    worker_l1_size: int
    width: int
    height: int
    dram_size: int  # of a bank: all that one node of DRAM reaches
    channel_size: int
    dram_pages_used: int
    dram_address: int  # of the pool of pages, in the host's memory
    dram_bytes: int
    timing: Timing
    network: Network
    ledger: Ledger
    host: Risc  # stands in for a RISC when the host reaches a register
    next_at = ints(64, MAX_CORES)  # when each core next has anything to do
    dram_pages = ints(32, 8, (1 << 32) // DRAM_PAGE)  # page 0 stays zero, for all unwritten ones
    endpoints = ints(16, 2, 4096)  # by NoC and coordinate; -1 where nothing is modelled
    physical = ints(16, 2, 4096)
    encodings = records(Encoding, 256)
    config_words = records(ConfigWord, 256)
    thread_words = records(ConfigWord, 256)
    cores = records(Core, MAX_CORES)


class Slices(Record):
    """The scheduler of a mesh, whose chips take turns to run a slice of time."""

    length: int
    end: int  # of the slice that is being run
    current: int  # the chip whose turn it is
    work_left: int
    chip_count: int
    chips = ints(64, MAX_CHIPS)  # their addresses


@located
def chip_at(address: int) -> Chip:
    """Another chip of the mesh."""
    raise NotImplementedError


@located
def slices_at(address: int) -> Slices:
    """The mesh's scheduler."""
    raise NotImplementedError


@located
def pool_at(address: int, size: int) -> Ints:
    """Another chip's DRAM."""
    raise NotImplementedError
