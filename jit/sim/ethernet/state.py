"""What an Ethernet core has that a worker has not: one end of a link, and the base firmware."""

from ttc.chips.chip import Region
from ttc.chips.ethernet import TX_ALIGNMENT, Field, Link
from ttc.sim.calls import CallChain
from ttc.sim.compiled import Record, ints, records

MAX_WRITES = 256  # under way on one link, which is as many as its sequence numbers tell apart

# Where the stand-in for a shared RISC's base firmware lies, within the L1 reserved for that.
YIELD_ROUTINE, EXIT_ROUTINE = 0x2000, 0x2008
ECALL = 0x73  # each routine begins with one, which the simulator carries out


class Write(Record):
    """One command of a transmit queue."""

    source: int
    destination: int
    size: int
    sent_at: int  # when its last byte leaves
    lands_at: int
    answers: int  # how many of the peer's writes had landed here by `sent_at`
    at: CallChain
    word = ints(8, TX_ALIGNMENT)  # the last bytes of its source, as they were at `sent_at`


class Port(Record):
    """One end of a link. A reset of the core leaves it as it is."""

    link: Link
    busy_field: Field
    nocs: int  # a bit for each that the RISC may use
    shares_risc: int  # with the base firmware
    run_word: int
    peer_chip: int  # the address of its state in the host's memory; 0 if there is no link
    peer_core: int
    # The queue's registers.
    source: int
    size: int
    destination: int
    is_busy: int
    accepted_at: int  # when it stops being busy
    loads_due: int  # before the RISC knows that it has: of TX_COMMAND, and then of `busy_field`
    wire_free_at: int
    # Counts of its writes. Each follows the one before it.
    issued: int
    sent: int
    landed: int
    answered: int
    # The base firmware.
    yielded_at: int
    sleeps_yielding: int  # the RISC is asleep in a loop that yields
    requests_at_yield: int  # how many NoC requests the core had issued by its last yield
    reserved = records(Region, 3)
    writes = records(Write, MAX_WRITES)
