"""A device's two command queues together: the order of their launches, and waiting for them.

The queues share the workers, so a launch first waits, on the device, for the other queue's last
one. Launches therefore end in the order in which the host gave them, and one list follows them all.
"""

import struct
import time
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import TYPE_CHECKING

from ttc.abi.native import commands
from ttc.abi.native.commands import Command
from ttc.chips.chip import Region
from ttc.chips.noc import Coordinate
from ttc.observe import session
from ttc.options.model import Options
from ttc.pipeline.source import Target
from ttc.runtime.launch import Launch
from ttc.runtime.machine import poll_steps
from ttc.runtime.memory.allocator import Allocation, Arena
from ttc.runtime.program import load_program, refuse_overflow
from ttc.runtime.queues.channel import ENTRY_PAGES, QUEUE_PAGES, Channel, is_held
from ttc.runtime.queues.order import Order

if TYPE_CHECKING:
    from ttc.runtime.host import Host


@dataclass
class Batch:
    """One queued launch, or one replay."""

    launches: Sequence[Launch]
    is_logged: bool
    is_held: bool
    trace: int | None = None
    replay: int | None = None
    started_ns: int = field(default_factory=time.perf_counter_ns)
    queue: int = 0
    before: int = 0  # the launches that its queue was given earlier
    seen: int = 0  # those of its own that the host has finished with


class Dispatcher:
    """The host's side of fast dispatch, for one device."""

    def __init__(self, host: "Host") -> None:
        self.host = host
        self.routes: list[int] = []  # the queues of the open `with` blocks
        self.traces_made = 0
        self._machine = machine = host.machine
        pages = len(machine.noc.dram[0]) * commands.RESERVED_DRAM // commands.PAGE_BYTES
        first = commands.QUEUE_COUNT * QUEUE_PAGES
        region = Region(first * commands.PAGE_BYTES, (pages - first) * commands.PAGE_BYTES)
        self.trace_memory = Arena("trace memory", region, from_top=False)
        self._variant = host.builder.variant(
            Target(str(files("ttc.firmware.native") / "dispatch.py")), Options(arch=host.abi.arch)
        )
        refuse_overflow(self._variant)
        self._idle = Launch(self._variant, load_program(self._variant), (0, 0), b"", ())
        self._open_channels()

    def channel(self, queue: int) -> Channel:
        """A queue that is running. After a fault, which stops every core, it starts afresh."""
        self._notice_halt()
        channel = self._channels[queue]
        if not channel.is_started:
            pages_address = commands.page_location(self.host.chip, 0)[1]
            arguments = struct.pack("<3I", pages_address, *self._channels[1 - queue].node)
            self.boot([channel.core])
            channel.start(self._idle._replace(grid=(1, 1), arguments=arguments))
        return channel

    def boot(self, cores: Collection[Coordinate]) -> None:
        """Booting lets time pass, in which a launch that is already running may fault."""
        if not self._machine.booted.issuperset(cores):
            with self._machine.supervising(self._current):
                self._machine.boot(sorted(cores))

    def enqueue(self, queue: int, launch: Launch) -> None:
        """Put one launch on a queue."""
        channel = self.channel(queue)
        self.boot(launch.cores)
        batch = Batch((launch,), launch.call is not None, is_held(launch))
        self.refuse_race(queue, launch.tensors, is_launch=True)
        keep = launch.operands, self.host.addressed.now()
        self.send(queue, channel.launch_commands(launch), keep, batch)
        self.note_use(queue, launch.tensors)

    def refuse_race(self, queue: int, tensors: Iterable[Allocation], is_launch: bool) -> None:
        """Refuse work on tensors that the other queue may still be using."""
        self._notice_halt()
        after = self._last_launch[1 - queue] if is_launch else 0
        self._orders[1 - queue].refuse_if_using(tensors, after)

    def note_use(self, queue: int, tensors: Iterable[Allocation]) -> None:
        """The queue's newest entry uses these."""
        self._orders[queue].used(tensors, self._channels[queue].entries)

    def send(
        self, queue: int, stream: Iterable[Command], keep: object, batch: Batch | None = None
    ) -> None:
        """Put commands on a queue, in as many entries as they take."""
        channel, pages = self.channel(queue), list(commands.paginate(stream))
        for start in range(0, len(pages), ENTRY_PAGES):
            part, is_last = pages[start : start + ENTRY_PAGES], start + ENTRY_PAGES >= len(pages)
            self._await_room(channel)
            first, size = channel.stage(part), commands.pages_size(part)
            after = self._last_launch[1 - queue] if batch else 0
            if batch and is_last:
                self.post(channel, first, size, batch, keep)
            else:
                channel.post(first, size, 0, after, keep)

    def post(
        self, channel: Channel, first_page: int, size: int, batch: Batch, keep: object
    ) -> None:
        """Add the entry that runs `batch`."""
        self._await_room(channel)
        flags = commands.LOGS * batch.is_logged | commands.STALLS * (batch.trace is not None)
        after = self._last_launch[1 - channel.number]
        channel.post(first_page, size, flags, after, keep)
        self._orders[1 - channel.number].awaited(after)
        self._last_launch[channel.number] = channel.entries
        batch.queue, batch.before = channel.number, channel.launches
        channel.launches += len(batch.launches)
        self._batches.append(batch)
        self._watch_buffers()

    def follow(self, queue: int, peer_entries: int) -> None:
        """Hold a queue back until the other has done this many entries."""
        channel = self.channel(queue)
        self._await_room(channel)
        channel.post(0, 0, 0, peer_entries, None)
        self._orders[1 - queue].awaited(peer_entries)

    def await_entries(self, channel: Channel, entries: int) -> None:
        """Wait until a queue has done this many entries, and free what they kept."""
        self._wait(channel, entries)
        channel.forget(entries)
        if channel in self._channels:  # an event from before a fault says nothing of today's
            self._orders[channel.number].awaited(entries)

    def synchronize(self) -> None:
        """Wait until both queues are empty, and free what they kept."""
        for channel in self._channels:
            self.await_entries(channel, channel.entries)

    def drain(self) -> None:
        """As `synchronize`, but free nothing."""
        for channel in self._channels:
            self._wait(channel, channel.entries)

    def close(self) -> None:
        """Wait for the queues, and stop their cores."""
        try:
            self.synchronize()
        finally:
            for channel in self._channels:
                channel.stop()
            self._machine.hold([each.core for each in self._channels if each.is_started])

    def _open_channels(self) -> None:
        self._channels = [Channel(self._machine, queue) for queue in range(commands.QUEUE_COUNT)]
        self._last_launch = [0] * commands.QUEUE_COUNT  # the entry of each queue that holds it
        self._orders = [Order(queue) for queue in range(commands.QUEUE_COUNT)]
        self._batches: deque[Batch] = deque()

    def _notice_halt(self) -> None:
        if any(channel.entries and not channel.is_started for channel in self._channels):
            for channel in self._channels:
                channel.stop()
            self._open_channels()

    def _await_room(self, channel: Channel) -> None:
        if not channel.has_room:  # wait for half, so that the next launches need not wait at all
            self._wait(channel, channel.entries - commands.ENTRY_COUNT // 2)

    def _wait(self, channel: Channel, entries: int) -> None:
        """While the queues get on by themselves, only their counts are read, ever more seldom."""
        self._notice_halt()
        if channel.is_stopped or channel.entries_done >= entries:
            return
        steps = poll_steps()
        step = next(steps)
        with self._machine.supervising(self._current):
            while channel.entries_done < entries:
                before = self._progress()
                self._machine.backend.advance(step)
                needs_host = is_held(self._current())
                if needs_host or self._progress() == before:
                    self._watch(before)
                if not needs_host:  # also after a look: the step may be shorter than one launch
                    step = next(steps)

    def _watch(self, progress: object) -> None:
        """Look into the workers, whose launch is slow, stuck or held, until the queues get on."""
        self._machine.wait(
            self._current,
            lambda _: self._release_held() or self._progress() != progress,
            is_queued=True,
        )

    def _progress(self) -> object:
        return [channel.progress for channel in self._channels]

    def _current(self) -> Launch:
        """The launch whose reports the workers hold, once those before it have been reported."""
        for channel in self._channels:
            if channel.entries > channel.entries_done:
                channel.poll()
        while self._batches:
            batch = self._batches[0]
            if not batch.is_logged and not batch.is_held:
                batch.seen = self._finished(batch)
            while batch.seen < self._finished(batch) and not is_held(batch.launches[batch.seen]):
                self._retire(batch)
            if batch.seen < len(batch.launches):
                return batch.launches[batch.seen]
            self._batches.popleft()
        return self._idle

    def _release_held(self) -> bool:
        """Let the queue past a finished launch whose prints and checks have just been read."""
        if not self._batches or (batch := self._batches[0]).seen == self._finished(batch):
            return False
        self._retire(batch)
        if self._machine.printer:
            self._machine.printer.finish()
        self._channels[batch.queue].let_past(batch.before + batch.seen)
        self._watch_buffers()
        return True

    def _watch_buffers(self) -> None:
        """Under the watcher the host lets each launch start, and so knows which one runs."""
        if self.host.options.watcher:
            left = (
                each.launches[each.seen] for each in self._batches if each.seen < len(each.launches)
            )
            self._machine.watch_buffers(next(left, None))

    def _finished(self, batch: Batch) -> int:
        return min(self._channels[batch.queue].launches_done - batch.before, len(batch.launches))

    def _retire(self, batch: Batch) -> None:
        launch = batch.launches[batch.seen]
        batch.seen += 1
        if not batch.is_logged:
            return
        logs = {core: self._channels[batch.queue].logs.popleft() for core in launch.cores}

        def read(core: Coordinate, address: int, size: int) -> bytes:
            return logs[core][address][:size]

        where = batch.queue, batch.trace, batch.replay
        self.host.report(launch, session.next_number(), batch.started_ns, read, *where)
