"""The host's end of one queue's core: entries go in, and counts and logged reports come out."""

import struct
from collections import deque
from collections.abc import Iterator, Sequence

from ttc.abi.native import commands, mailbox
from ttc.abi.native.commands import Command
from ttc.chips.chip import TENSIX_RISCS
from ttc.runtime.launch import Launch
from ttc.runtime.machine import Machine

# Each entry of each queue has its own pages in DRAM, so none is reused before it is done.
ENTRY_PAGES = 16
QUEUE_PAGES = commands.ENTRY_COUNT * ENTRY_PAGES

_WORD = struct.Struct("<I")
_COUNTS = struct.Struct("<I28xI28xI")  # ENTRIES_DONE, LAUNCHES_DONE and LOG_WRITTEN

CoreLog = dict[int, bytes]
"""What a core held at the end of a launch, by L1 address."""


class Channel:
    """Lasts from the start of the dispatch kernel until the device closes or faults."""

    def __init__(self, machine: Machine, number: int) -> None:
        self.number = number
        self.core = commands.queue_core(machine.chip, number)
        self.node = machine.noc.worker(*self.core)
        self.entries = self.entries_done = 0
        self.launches = self.launches_done = 0
        self.logs: deque[CoreLog] = deque()
        self.is_stopped = False
        self._machine = machine
        self._backend = machine.backend
        self._log_read = 0
        self._kept: deque[tuple[int, object]] = deque()
        # The other queue writes here whether or not this one has started.
        self._backend.write(self.node, commands.CONTROL, bytes(commands.CONTROL_BYTES))
        self._write_word(commands.GO_WORD, mailbox.GO)

    @property
    def is_started(self) -> bool:
        """Whether the queue's core is running."""
        return self.core in self._machine.booted

    @property
    def has_room(self) -> bool:
        """Whether the ring can take another entry."""
        return self.entries - self.entries_done < commands.ENTRY_COUNT

    @property
    def progress(self) -> tuple[int, ...]:
        """Differs from before once the queue has got on."""
        return self.entries_done, self.launches_done, self._log_read

    def start(self, dispatch_kernel: Launch) -> None:
        """Launch the dispatch kernel on the queue's core, which has been booted."""
        for address, data in dispatch_kernel.writes():
            self._backend.write(self.node, address, data)
        self._write_word(mailbox.RUN, mailbox.GO)

    def launch_commands(self, launch: Launch) -> Iterator[Command]:
        """The commands that load a launch and run it."""
        counter = mailbox.SEMAPHORES, self._machine.noc.node_word(self.node)
        for address, data in launch.writes(notify=counter):
            yield Command(commands.WRITE_GRID, launch.grid, address, data)
        yield Command(commands.RUN_AND_HOLD if is_held(launch) else commands.RUN, launch.grid)

    def stage(self, pages: Sequence[bytes]) -> int:
        """Put up to ENTRY_PAGES pages where the next entry has its own. Gives the first."""
        first = self.number * QUEUE_PAGES + (self.entries + 1) % commands.ENTRY_COUNT * ENTRY_PAGES
        write_pages(self._machine, first, pages)
        return first

    def post(self, first_page: int, size: int, flags: int, after_peer: int, keep: object) -> None:
        """Add an entry, with one write. `keep` owns memory that is in use until it is done."""
        self.entries += 1
        self.forget(self.entries - commands.ENTRY_COUNT)
        self._kept.append((self.entries, keep))
        entry = commands.entry(self.entries, first_page, size, flags, after_peer)
        self._backend.write(self.node, commands.entry_address(self.entries), entry)

    def forget(self, entries: int) -> None:
        """Free what these first entries kept. That waits until the program itself knows that they
        are done, so that no address depends on the device's speed, or on profiling."""
        while self._kept and self._kept[0][0] <= entries:
            self._kept.popleft()

    def poll(self) -> None:
        """Take in what the queue has done, and empty its log."""
        counts = _COUNTS.unpack(self._backend.read(self.node, commands.CONTROL, _COUNTS.size))
        self.entries_done, self.launches_done, log_written = counts
        if log_written == self._log_read:
            return
        while log_written != self._log_read:
            self._read_record()
        self._write_word(commands.LOG_READ, log_written)

    def let_past(self, launches: int) -> None:
        """Let the dispatcher go on from a held launch, the last of this many."""
        self._write_word(commands.LAUNCHES_SEEN, launches)

    def stop(self) -> None:
        """Give up what is queued, and the memory that it kept."""
        self.is_stopped = True
        self._kept.clear()

    def _read_record(self) -> None:
        start = address = commands.LOG + self._log_read % commands.LOG_BYTES
        reports = self._backend.read(self.node, address, mailbox.REPORTS_BYTES)
        record, address = {mailbox.REPORTS: reports}, address + len(reports)
        for risc in TENSIX_RISCS:
            if size := mailbox.read_report(reports, risc).zones * commands.ZONE_BYTES:
                record[mailbox.zone_buffer(risc)] = self._backend.read(self.node, address, size)
                address += size
        self.logs.append(record)
        self._log_read = (self._log_read + address - start) % (1 << 32)

    def _write_word(self, address: int, value: int) -> None:
        self._backend.write(self.node, address, _WORD.pack(value))


def is_held(launch: Launch) -> bool:
    """Whether the host must see the launch's cores before the next launch overwrites them."""
    return launch.variant.options.watcher or bool(launch.variant.interface.prints)


def write_pages(machine: Machine, first: int, pages: Sequence[bytes]) -> None:
    """Put pages of commands in DRAM, from page number `first` on."""
    for number, page in enumerate(pages, first):
        machine.backend.write(*commands.page_location(machine.chip, number), page)
