"""Transfers, the interfaces that issue them, and the links that they cross."""

from ttc.sim.calls import CallChain
from ttc.sim.compiled import Record, ints, records

MAX_TRANSFERS = 128  # under way in one direction of one interface
MAX_PATH = 32
MAX_CHANNELS = 12
STAGING_BYTES = 32 * 1024

READ, WRITE, MULTICAST, ATOMIC = range(4)

# A link's number is `noc << 12 | y << 7 | x << 2 | way`. DRAM channels count as links too.
X_WAY, Y_WAY, IN, OUT = range(4)
CHANNELS = 2 << 12
LINKS = CHANNELS + MAX_CHANNELS
BYTES, BUSY, BYTES_WRITTEN, QUEUED = range(4)  # a link's load; only a channel has the last two

# Virtual channels. A request changes to the second where it goes round the edge of the chip, so
# that those in a ring never all wait for each other.
REQUESTS, WRAPPED_REQUESTS, RESPONSES, MULTICASTS = range(4)


class Transfer(Record):
    """One request on the NoC, from its issue to its end."""

    kind: int
    noc: int
    risc: int
    local: int  # the address in the issuing core
    remote: int
    size: int
    endpoint: int
    corners: int  # of a multicast, as `low << 12 | high`
    loopback: int
    acknowledged: int
    operand: int  # of an atomic. Once it has landed: the old value, or a multicast's receivers
    staged: int  # where its interface keeps the data of a write that has been sent
    at: CallChain
    # Its way through the network. The three times are NEVER until `links` has found them.
    number: int  # from 1, among all the chip's
    issued_at: int
    sent_at: int
    lands_at: int
    answered_at: int
    tail_at: int  # when its last flit passes the newest link that it has reached
    set_up: int  # cycles to reserve a multicast's path
    way_there: int  # cycles from a multicast's sender to its last corner
    way_back: int  # cycles from its landing to the answer
    latency: int  # cycles that neither its size nor other traffic adds to
    in_dram: int  # cycles from reaching a channel to leaving it
    reached_at: int  # the link that it is to cross next
    behind: int  # the transfer that waits next for the same virtual channel, or 0
    length: int
    crossed: int
    released: int
    path = ints(32, MAX_PATH)  # each is `link << 2 | virtual channel`
    ends = ints(64, MAX_PATH)  # when it would have passed each link, if none ahead held it up


class Requests(Record):
    """An interface's reads, or all its other requests. Each count follows the one before it."""

    issued: int
    sent: int
    landed: int
    answered: int
    settled: int  # those that a RISC has seen answered, as a barrier does
    disowned: int  # those whose local memory may be used again
    started_at: int
    low: int  # `low` and `high` bound the local addresses that a hazard could touch
    high: int
    transfers = records(Transfer, MAX_TRANSFERS)


class Interface(Record):
    """A core's connection to one of the two NoCs."""

    node_id: int
    linked: int  # its last multicast keeps the path for the next
    staged: int  # bytes of `staging` in use
    reads: Requests
    writes: Requests
    commands = ints(64, 4, 16)
    counters = ints(64, 16)
    staging = ints(8, STAGING_BYTES)  # stands for the routers' buffers


class VirtualChannel(Record):
    """One transfer holds it at a time. The rest wait in a list."""

    holder: int
    free_at: int
    first: int
    last: int


class Link(Record):
    """One link of the NoC, and when it is next free."""

    free_at: int
    remainder: int  # of the division that gave a channel's last packet its whole cycles
    virtual = records(VirtualChannel, 4)


class Network(Record):
    """Both NoCs: their links, and a heap of the events to come."""

    events: int
    heap = ints(64, 1 << 17)  # has room for an event of every transfer
    tree = ints(32, 512)  # the links of one multicast
    loads = ints(64, LINKS, 4)
    links = records(Link, LINKS)
