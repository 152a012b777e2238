"""The host's end of one command queue: entries go in, and counts and logged reports come out.

A queue has a core on each chip. All are given every entry and count every launch, also those with
no work for their chip, so one number names an entry or a launch on the whole mesh.
"""

import struct
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ttc.abi.native import commands, mailbox
from ttc.abi.native.commands import Command
from ttc.observe.marks import Reader
from ttc.runtime.cores import Core
from ttc.runtime.launch import Launch
from ttc.runtime.machine import Machine

# Each entry of each queue has its own pages in DRAM, so none is reused before it is done.
ENTRY_PAGES = 16
QUEUE_PAGES = commands.ENTRY_COUNT * ENTRY_PAGES

_COUNTS = struct.Struct("<I28xI28xI")  # ENTRIES_DONE, LAUNCHES_DONE and LOG_WRITTEN


class Entry(NamedTuple):
    """Some pages of commands, which have the same numbers in every chip's DRAM."""

    first_page: int
    sizes: Sequence[int]  # in bytes, for each chip
    keep: object = None  # owns memory that is in use until the entry is done
    flags: int = 0
    after_peer: int = 0  # the entries that the other queue must have done first


class CoreLog(dict[int, bytes]):
    """What a core's mailbox held at the end of a launch, by a worker's addresses."""

    def reader(self, core: Core) -> Reader:
        """Answers as the core would have then."""
        return lambda address, size: self[address - core.base][:size]


class QueueCore:
    """One chip's part of a queue."""

    def __init__(self, machine: Machine, cq: int) -> None:
        self.machine = machine
        self.core: Core = machine.worker(commands.queue_core(machine.chip, cq))
        self.entries_done = self.launches_done = self.log_read = 0
        self.logs: deque[CoreLog] = deque()

    def clear(self) -> None:
        """Zero the counts and the entries."""
        self.core.load([(commands.CONTROL, bytes(commands.CONTROL_BYTES))])
        self.core.write_word(commands.GO_WORD, mailbox.GO)

    def start(self, dispatch_kernel: Launch) -> None:
        """Launch the dispatch kernel on the core, which has been booted."""
        self.core.load(dispatch_kernel.worker_writes())
        self.core.go()

    def launch_commands(self, launch: Launch) -> Iterator[Command]:
        """The commands that load this chip's part of a launch and run it."""
        grid, linked = self.machine.grid(launch), self.machine.ethernet_cores(launch)
        counter = mailbox.SEMAPHORES, self.machine.noc.node_word(self.core.node)
        for address, data in launch.worker_writes(counter) if all(grid) else ():
            yield Command(commands.WRITE_GRID, grid, address, data)
        for core in linked:
            for address, data in launch.ethernet_writes(core.risc, counter):
                yield Command(commands.WRITE_NODE, core.node, address, data)
        yield commands.run(grid, [core.node for core in linked], is_held(launch))

    def write_pages(self, first: int, pages: Sequence[bytes]) -> None:
        """Put pages of commands in DRAM, from page number `first` on."""
        for number, page in enumerate(pages, first):
            self.machine.backend.write(*commands.page_location(self.machine.chip, number), page)

    def poll(self) -> None:
        """Take in what the core has done, and empty its log."""
        counts = _COUNTS.unpack(self.core.read(commands.CONTROL, _COUNTS.size))
        self.entries_done, self.launches_done, log_written = counts
        if log_written == self.log_read:
            return
        while log_written != self.log_read:
            self._read_record()
        self.core.write_word(commands.LOG_READ, log_written)

    def _read_record(self) -> None:
        start = address = commands.LOG + self.log_read % commands.LOG_BYTES
        reports = self.core.read(address, mailbox.REPORTS_BYTES)
        record, address = CoreLog({mailbox.REPORTS: reports}), address + len(reports)
        for risc in self.core.riscs:
            if size := mailbox.read_report(reports, risc).zones * commands.ZONE_BYTES:
                record[mailbox.zone_buffer(risc)] = self.core.read(address, size)
                address += size
        self.logs.append(record)
        self.log_read = (self.log_read + address - start) % (1 << 32)


class CommandQueue:
    """Lasts from the start of the dispatch kernel until the device closes or faults."""

    def __init__(self, machines: Sequence[Machine], cq: int) -> None:
        self.cq = cq
        self.chips = [QueueCore(machine, cq) for machine in machines]
        self.cores = [chip.core for chip in self.chips]
        self.entries = self.launches = 0  # that it has been given
        self.entries_done = 0  # by every chip
        self.is_stopped = False
        self._kept: deque[tuple[int, object]] = deque()

    @property
    def has_room(self) -> bool:
        """Whether every chip's ring can take another entry."""
        return self.entries - self.entries_done < commands.ENTRY_COUNT

    @property
    def progress(self) -> object:
        """Differs from before once any chip has got on."""
        return [(chip.entries_done, chip.launches_done, chip.log_read) for chip in self.chips]

    @property
    def next_pages(self) -> int:
        """The first of the ENTRY_PAGES pages that the next entry has to itself."""
        return self.cq * QUEUE_PAGES + (self.entries + 1) % commands.ENTRY_COUNT * ENTRY_PAGES

    def paginate(self, launches: Sequence[Launch]) -> list[list[bytes]]:
        """For each chip, the pages of commands that run these launches."""
        return [
            list(commands.paginate(c for each in launches for c in chip.launch_commands(each)))
            for chip in self.chips
        ]

    def write_pages(self, first: int, pages: Sequence[list[bytes]]) -> Entry:
        """Put each chip's pages in its DRAM, from page number `first` on."""
        for chip, own in zip(self.chips, pages, strict=True):
            chip.write_pages(first, own)
        return Entry(first, list(map(commands.pages_size, pages)))

    def post(self, entry: Entry, order: Iterable[Machine]) -> None:
        """Add an entry, with one write for each chip."""
        self.entries = number = self.entries + 1
        self.forget(number - commands.ENTRY_COUNT)
        self._kept.append((number, entry.keep))
        for machine in order:
            size = entry.sizes[machine.place]
            words = commands.entry(number, entry.first_page, size, entry.flags, entry.after_peer)
            self.cores[machine.place].load([(commands.entry_address(number), words)])

    def forget(self, entries: int) -> None:
        """Free what these first entries kept. That waits until the program itself knows that they
        are done, so that no address depends on the device's speed, or on profiling."""
        while self._kept and self._kept[0][0] <= entries:
            self._kept.popleft()

    def poll(self) -> None:
        """Take in what the chips that have work left have done."""
        for chip in self.chips:
            if chip.entries_done < self.entries:
                chip.poll()
        self.entries_done = min(chip.entries_done for chip in self.chips)

    def let_past(self, launches: int) -> None:
        """Let every chip go on from a held launch, the last of this many."""
        for core in self.cores:
            core.write_word(commands.LAUNCHES_SEEN, launches)

    def stop(self) -> None:
        """Give up what is queued, and the memory that it kept."""
        self.is_stopped = True
        self._kept.clear()


def is_held(launch: Launch) -> bool:
    """Whether the host must see the launch's cores before the next launch overwrites them."""
    return launch.variant.options.watcher or bool(launch.variant.interface.prints)
