"""A host's two command queues together: the order of their launches, and waiting for them.

The queues share the workers, so a launch first waits, on its chip, for the other queue's last one.
Launches therefore end in the order in which the host gave them, and one list follows them all.
"""

import struct
import time
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib.resources import files
from typing import TYPE_CHECKING

from ttc.abi.native import commands
from ttc.chips.chip import Region
from ttc.options.model import Options
from ttc.pipeline.source import Target
from ttc.runtime.backend import Unreachable
from ttc.runtime.cores import Core
from ttc.runtime.launch import Launch
from ttc.runtime.memory.allocator import Allocation, Arena
from ttc.runtime.program import load_program, refuse_overflow
from ttc.runtime.queues.command_queue import ENTRY_PAGES, QUEUE_PAGES, CommandQueue, Entry, is_held
from ttc.runtime.queues.order import Order
from ttc.runtime.supervisor import poll_steps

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
    cq: int = 0
    before: int = 0  # the launches that its queue was given earlier
    seen: int = 0  # those of its own that the host has finished with, on every chip


class Dispatcher:
    """The host's side of fast dispatch, for all its chips."""

    def __init__(self, host: "Host") -> None:
        self.host = host
        self.routes: list[int] = []  # the queues of the open `with` blocks
        self.traces_made = 0
        self._supervisor = host.supervisor
        pages = len(host.chip.noc.dram[0]) * commands.RESERVED_DRAM // commands.PAGE_BYTES
        first = commands.QUEUE_COUNT * QUEUE_PAGES
        region = Region(first * commands.PAGE_BYTES, (pages - first) * commands.PAGE_BYTES)
        self.trace_memory = Arena("trace memory", region, from_top=False)
        variant = host.builder.variant(
            Target(str(files("ttc.firmware.native") / "dispatch.py")), Options(arch=host.abi.arch)
        )
        refuse_overflow(variant)
        self._idle = Launch(variant, load_program(variant), (1, 1), range(0), b"", ())
        self._open_queues()

    def queue(self, cq: int) -> CommandQueue:
        """A queue that is running. After a fault, which stops every core, it starts afresh."""
        self._notice_halt()
        queue, other = self._queues[cq], self._queues[1 - cq]
        if not self._is_started(queue):
            pages_address = commands.page_location(self.host.chip, 0)[1]
            arguments = struct.pack("<3I", pages_address, *other.cores[0].node)
            with self._supervised():
                self._supervisor.boot(queue.cores)
                if not self._is_started(other):  # which is written to from now on all the same
                    for chip in *queue.chips, *other.chips:
                        chip.clear()
                for chip in queue.chips:
                    chip.start(self._idle._replace(arguments=arguments))
        return queue

    def boot(self, cores: Collection[Core]) -> None:
        """Booting lets time pass, in which a launch that is already running may fault."""
        if not all(map(self._supervisor.booted.__contains__, cores)):
            with self._supervised():
                self._supervisor.boot(cores)

    def enqueue(self, cq: int, launch: Launch) -> None:
        """Put one launch on a queue."""
        queue = self.queue(cq)
        self.boot(self._supervisor.cores(launch))
        batch = Batch((launch,), launch.call is not None, is_held(launch))
        self.refuse_race(cq, launch.tensors, is_launch=True)
        keep = launch.operands, self.host.addressed.now()
        self.send(cq, queue.paginate([launch]), keep, batch)
        self.note_use(cq, launch.tensors)

    def refuse_race(self, cq: int, tensors: Iterable[Allocation], is_launch: bool) -> None:
        """Refuse work on tensors that the other queue may still be using."""
        self._notice_halt()
        after = self._last_launch[1 - cq] if is_launch else 0
        self._orders[1 - cq].refuse_if_using(tensors, after)

    def note_use(self, cq: int, tensors: Iterable[Allocation]) -> None:
        """The queue's newest entry uses these."""
        self._orders[cq].used(tensors, self._queues[cq].entries)

    def send(
        self, cq: int, pages: Sequence[list[bytes]], keep: object, batch: Batch | None = None
    ) -> None:
        """Put each chip's pages of commands on a queue, in as many entries as they take."""
        queue, count = self.queue(cq), max(map(len, pages))
        for start in range(0, count, ENTRY_PAGES):
            self._await_room(queue)
            end = start + ENTRY_PAGES
            entry = queue.write_pages(queue.next_pages, [own[start:end] for own in pages])
            entry = entry._replace(keep=keep, after_peer=self._last_launch[1 - cq] if batch else 0)
            if batch and end >= count:
                self.run(queue, entry, batch)
            else:
                with self._supervised():
                    queue.post(entry, self._supervisor.machines)

    def run(self, queue: CommandQueue, entry: Entry, batch: Batch) -> None:
        """Add the entry that runs `batch`. All chips have room for it before any is given it."""
        self._await_room(queue)
        flags = commands.LOGS * batch.is_logged | commands.STALLS * (batch.trace is not None)
        entry = entry._replace(flags=flags, after_peer=self._last_launch[1 - queue.cq])
        with self._supervised():
            self._orders[1 - queue.cq].awaited(entry.after_peer)
            self._last_launch[queue.cq] = queue.entries + 1
            batch.cq, batch.before = queue.cq, queue.launches
            queue.launches += len(batch.launches)
            self._batches.append(batch)
            self._watch_buffers()
            queue.post(entry, self._supervisor.in_starting_order())

    def follow(self, cq: int, peer_entries: int) -> None:
        """Hold a queue back until the other has done this many entries."""
        queue = self.queue(cq)
        self._await_room(queue)
        entry = Entry(0, [0] * len(queue.chips), after_peer=peer_entries)
        with self._supervised():
            queue.post(entry, self._supervisor.machines)
        self._orders[1 - cq].awaited(peer_entries)

    def await_entries(self, queue: CommandQueue, entries: int) -> None:
        """Wait until a queue has done this many entries, and free what they kept."""
        self._wait(queue, entries)
        queue.forget(entries)
        if queue in self._queues:  # an event from before a fault says nothing of today's
            self._orders[queue.cq].awaited(entries)

    def synchronize(self) -> None:
        """Wait until both queues are empty, and free what they kept."""
        for queue in self._queues:
            self.await_entries(queue, queue.entries)

    def drain(self) -> None:
        """As `synchronize`, but free nothing."""
        for queue in self._queues:
            self._wait(queue, queue.entries)

    def close(self) -> None:
        """Wait for the queues, and stop their cores."""
        try:
            self.synchronize()
        finally:
            for queue in self._queues:
                queue.stop()
                self._supervisor.stop(queue.cores)

    def _open_queues(self) -> None:
        numbers = range(commands.QUEUE_COUNT)
        self._queues = [CommandQueue(self._supervisor.machines, cq) for cq in numbers]
        self._last_launch = [0 for _ in numbers]  # the entry of each queue that holds it
        self._orders = [Order(cq) for cq in numbers]
        self._batches: deque[Batch] = deque()

    def _is_started(self, queue: CommandQueue) -> bool:
        return queue.cores[0] in self._supervisor.booted

    def _notice_halt(self) -> None:
        if any(queue.entries and not self._is_started(queue) for queue in self._queues):
            for queue in self._queues:
                queue.stop()
            self._open_queues()

    def _supervised(self) -> AbstractContextManager[None]:
        """For whatever lets time pass, or goes to one chip after another. Ctrl-C between two must
        stop them all, or the first would wait for the second for ever."""
        return self._supervisor.supervising(self._current_at_fault)

    def _await_room(self, queue: CommandQueue) -> None:
        if not queue.has_room:  # wait for half, so that the next launches need not wait at all
            self._wait(queue, queue.entries - commands.ENTRY_COUNT // 2)

    def _wait(self, queue: CommandQueue, entries: int) -> None:
        """While the queues get on by themselves, only their counts are read, ever more seldom."""
        self._notice_halt()
        if queue.is_stopped or queue.entries_done >= entries:
            return
        steps = poll_steps()
        step = next(steps)
        with self._supervised():
            while queue.entries_done < entries:
                before = self._progress()
                self._supervisor.advance(step)
                needs_host = any(map(is_held, self._current()))
                if needs_host or self._progress() == before:
                    self._watch(before)
                if not needs_host:  # also after a look: the step may be shorter than one launch
                    step = next(steps)

    def _watch(self, progress: object) -> None:
        """Look into the workers, whose launch is slow, stuck or held, until the queues get on."""
        self._supervisor.wait(
            self._current,
            lambda _: self._release_held() or self._progress() != progress,
            is_queued=True,
        )

    def _progress(self) -> object:
        return [queue.progress for queue in self._queues]

    def _current(self) -> list[Launch]:
        """For each chip, the launch whose reports its cores hold. It first reports the launches
        that every chip has finished."""
        for queue in self._queues:
            queue.poll()
        while self._batches:
            batch = self._batches[0]
            finished = self._finished_everywhere(batch)
            if not batch.is_logged and not batch.is_held:
                batch.seen = finished
            while batch.seen < finished and not is_held(batch.launches[batch.seen]):
                self._retire(batch)
            if batch.seen < len(batch.launches):
                break
            self._batches.popleft()
        return list(map(self._launch_at, self.host.places))

    def _current_at_fault(self) -> list[Launch]:
        """The fault may have put a chip out of reach. Then the last poll must do."""
        try:
            return self._current()
        except Unreachable:
            return list(map(self._launch_at, self.host.places))

    def _launch_at(self, place: int) -> Launch:
        for batch in self._batches:
            finished = self._finished(batch, place)
            if finished > batch.seen and is_held(batch.launches[finished - 1]):
                return batch.launches[finished - 1]
            if finished < len(batch.launches):
                return batch.launches[finished]
        return self._idle

    def _release_held(self) -> bool:
        """Let the queue past a finished launch whose prints and checks have just been read."""
        if not self._batches or (batch := self._batches[0]).seen == self._finished_everywhere(
            batch
        ):
            return False
        self._retire(batch)
        self._supervisor.finish_prints()
        self._queues[batch.cq].let_past(batch.before + batch.seen)
        self._watch_buffers()
        return True

    def _watch_buffers(self) -> None:
        """Under the watcher the host lets each launch start, and so knows which one runs."""
        if self.host.options.watcher:
            left = (
                each.launches[each.seen] for each in self._batches if each.seen < len(each.launches)
            )
            self._supervisor.watch_buffers(next(left, None))

    def _finished(self, batch: Batch, place: int) -> int:
        done = self._queues[batch.cq].chips[place].launches_done
        return min(done - batch.before, len(batch.launches))

    def _finished_everywhere(self, batch: Batch) -> int:
        return min(self._finished(batch, place) for place in self.host.places)

    def _retire(self, batch: Batch) -> None:
        launch = batch.launches[batch.seen]
        batch.seen += 1
        if batch.is_logged:
            readers = {
                core: chip.logs.popleft().reader(core)
                for chip in self._queues[batch.cq].chips
                for core in chip.machine.cores(launch)
            }
            self.host.report(launch, batch.started_ns, readers, batch.cq, batch.trace, batch.replay)
