"""Programs for the two ends of a link, with no firmware of ours, that run on any mesh."""

from support import bare
from ttc.chips import ethernet
from ttc.chips.chip import SOFT_RESET, WORMHOLE
from ttc.chips.ethernet import ETHERNET, SharedRisc
from ttc.runtime.backends.sim import SimMesh
from ttc.runtime.discovery import find_ring

CODE, DONE, FLAG, TIMES, HERE, THERE = 0x9040, 0x10000, 0x18000, 0x18100, 0x20000, 0x30000
CLOCK = 0xFFB121F0
NOP = 0x13
_SAVED_RA = 5  # t0, which no other program here uses


def branch_unless_equal(first, second, words):
    """`bne`, back by so many instructions."""
    offset = -4 * words & 0x1FFF
    upper = offset >> 12 << 31 | (offset >> 5 & 63) << 25 | (offset >> 11 & 1) << 7
    return upper | second << 20 | first << 15 | 1 << 12 | (offset & 30) << 7 | 0x63


def repeat(count, body):
    """Counts in t3."""
    decrement = 0xFFFE0E13
    return [*bare.constant(28, count), *body, decrement, branch_unless_equal(28, 0, len(body) + 1)]


class End:
    """One Ethernet core. Its methods that return lists are pieces of programs for it."""

    def __init__(self, chip, backend, node):
        self.chip, self.backend, self.node = chip, backend, node
        self.facts = ETHERNET[chip.family]
        self.is_shared = isinstance(self.facts.risc, SharedRisc)

    def read(self, address, size=4):
        return self.backend.read(self.node, address, size)

    def word(self, address):
        return int.from_bytes(self.read(address), "little")

    def write(self, address, data):
        self.backend.write(self.node, address, data)

    def start(self, program):
        """`program` goes on to say that it is done, and to leave if it can."""
        keep, restore = 1 << 15 | _SAVED_RA << 7 | 0x13, _SAVED_RA << 15 | 1 << 7 | 0x13
        leave = [bare.SPIN]
        if self.is_shared:
            leave = [*bare.store(self.facts.risc.run_word, 0), restore, 0x8067]
        self.write(DONE, bare.words(0))
        self.write(CODE, bare.words(keep, *program, *bare.store(DONE, 1), *leave))
        if self.is_shared:
            self.write(self.facts.risc.run_word, bare.words(1))
        else:
            self.stop()
            self.write(self.facts.risc.entry_register, bare.words(CODE))
            self.write(SOFT_RESET, bare.words(0))

    def start_timed(self, program):
        before, after = ([*bare.load(CLOCK), *bare.save(at)] for at in (TIMES, TIMES + 4))
        self.start([*before, *program, *after])

    @property
    def nanoseconds(self):
        return (self.word(TIMES + 4) - self.word(TIMES)) * 1000 / self.chip.clock_mhz

    def stop(self):
        if self.is_shared:
            self.write(self.facts.risc.run_word, bare.words(0))
        else:
            self.write(SOFT_RESET, bare.words(self.facts.risc.reset_bit))

    @property
    def is_done(self):
        return self.read(DONE) == bare.words(1)

    def call_base_firmware(self):
        return [*bare.load(self.facts.risc.yield_pointer), 0x000380E7] if self.is_shared else []

    def await_word(self, address, value):
        """It yields while it waits."""
        fence = [0x0FF0000F] if self.chip.features.data_cache else []
        loop = [*self.call_base_firmware(), *fence, *bare.load(address)]
        return [*bare.constant(29, value), *loop, branch_unless_equal(7, 29, len(loop))]

    def await_queue(self):
        loop = bare.load(ethernet.TX_COMMAND)
        if self.facts.tx_busy.address != ethernet.TX_COMMAND:
            loop += bare.load(self.facts.tx_busy.address)
        return [*loop, branch_unless_equal(7, 0, len(loop))]

    def command(self, source, destination, size):
        """Without waiting for the queue."""
        registers = {
            ethernet.TX_SOURCE: source,
            ethernet.TX_SIZE: size,
            ethernet.TX_DESTINATION: destination,
            ethernet.TX_COMMAND: ethernet.TX_WRITE,
        }
        return [word for at, value in registers.items() for word in bare.store(at, value)]

    def send(self, source, destination, size):
        return self.await_queue() + self.command(source, destination, size)


def first_link(chip, backends):
    """The first chip's sender, and the receiver that it is linked to."""
    one, other = find_ring(chip, backends)[:2]
    return End(chip, one.backend, one.sender), End(chip, other.backend, other.receiver)


def simulated(chip=WORMHOLE, **options):
    return first_link(chip, SimMesh(chip, 2, **options).chips)


def run(*ends, cycles=2000):
    """Returns once all of them are done."""
    for _ in range(2000):
        ends[0].backend.advance(cycles)
        if all(end.is_done for end in ends):
            return
    raise AssertionError("the programs did not finish")


def round_trip_ns(chip):
    """Of 16 bytes, which the peer sends back."""
    one, other = simulated(chip)
    one.write(HERE, bare.words(1))
    other.start(other.await_word(THERE, 1) + other.send(THERE, FLAG, 16))
    one.start_timed(one.send(HERE, THERE, 16) + one.await_word(FLAG, 1))
    run(one, other)
    return one.nanoseconds


def two_way_gb_per_s(chip, size, count=100):
    """Both directions together, from the first write until the last has left the queue."""
    ends = simulated(chip)
    for end in ends:
        writes = repeat(count, end.send(HERE, THERE, size)) + end.send(HERE, THERE, 16)
        end.start_timed(writes + end.await_queue())
    run(*ends, cycles=100_000)
    return sum(count * size / end.nanoseconds for end in ends)
