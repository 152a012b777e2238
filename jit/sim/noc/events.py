"""When each transfer in the network next moves: a binary heap, with the earliest at its top."""

from ttc.sim.compiled import native
from ttc.sim.noc.state import MAX_TRANSFERS, Network, Transfer
from ttc.sim.state import NEVER, Chip

# An event is `time << _TIME | transfer's number`.
_TIME = 17


@native
def number_of(core: int, noc: int, writes: int, slot: int) -> int:
    """What names a transfer among all those of the chip."""
    return (core << 2 | noc << 1 | writes) * MAX_TRANSFERS + slot + 1


@native
def core_of(transfer: Transfer) -> int:
    """The index of the core that issued it."""
    return (transfer.number - 1) // (4 * MAX_TRANSFERS)


@native
def numbered(chip: Chip, number: int) -> Transfer:
    """The inverse of `number_of`."""
    ring, slot = divmod(number - 1, MAX_TRANSFERS)
    noc = chip.cores[ring >> 2].nocs[ring >> 1 & 1]
    return (noc.writes if ring & 1 else noc.reads).transfers[slot]


@native
def schedule(network: Network, time: int, number: int) -> None:
    """Adds an event."""
    heap, event, index = network.heap, time << _TIME | number, network.events
    network.events += 1
    while index and heap[index - 1 >> 1] > event:
        heap[index] = heap[index - 1 >> 1]
        index = index - 1 >> 1
    heap[index] = event


@native
def next_event_at(network: Network) -> int:
    """NEVER if the network is empty."""
    return int(network.heap[0] >> _TIME) if network.events else NEVER


@native
def take_event(network: Network) -> int:
    """Removes the earliest event, and returns the number of its transfer."""
    network.events -= 1
    heap, index, count = network.heap, 0, network.events
    earliest, last = heap[0], heap[count]
    while 2 * index + 1 < count:
        child = 2 * index + 1
        child += 1 if child + 1 < count and heap[child + 1] < heap[child] else 0
        if heap[child] >= last:
            break
        heap[index], index = heap[child], child
    heap[index] = last
    return int(earliest & (1 << _TIME) - 1)
