"""Traces: launches recorded once into DRAM, which a queue can then run for one host write."""

import time
from typing import TYPE_CHECKING, Self

from ttc.chips import commands
from ttc.chips.noc import Coordinate
from ttc.observe import session
from ttc.observe.calls import untraced
from ttc.pipeline.selector import Selector
from ttc.runtime.caller import caller
from ttc.runtime.launch import Launch
from ttc.runtime.memory.allocator import Allocation, Owner
from ttc.runtime.queues.channel import is_held, write_pages
from ttc.runtime.queues.dispatch import Batch
from ttc.runtime.queues.queue import check_usable, dispatcher_of, refuse

if TYPE_CHECKING:
    from ttc.runtime.device import Device


class Trace:
    """Made by `device.capture(cq)`. Kernels called in its `with` block are recorded, and not run.

    Until it is released, it keeps the memory of every tensor that it uses, and of its buffers.
    """

    def __init__(self, device: "Device", cq: int) -> None:
        self.device = device
        self.cq = cq
        self._dispatcher = dispatcher_of(device, cq)
        self._dispatcher.traces_made += 1
        self.id = self._dispatcher.traces_made
        self._span = caller()
        self._state = "has not been captured"  # or what else keeps it from being replayed
        self._launches: list[Launch] = []
        self._claims: dict[object, Allocation] = {}
        self._replays = 0

    def __enter__(self) -> Self:
        check_usable(self._dispatcher, "another capture")
        if self._state != "has not been captured":
            refuse("E0342", f"trace {self.id} can be captured only once", "make another")
        self.device.recorder, self._state = self, "is still being captured"
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self.device.recorder is not self:
            return
        self.device.recorder = None
        try:
            if kind is None:
                self._store()
        finally:
            if self._state:
                self.abandon()

    def __repr__(self) -> str:
        state = self._state or f"{len(self._launches)} launches"
        return f"<ttc trace {self.id} on queue {self.cq}: {state}>"

    @untraced
    def replay(self) -> None:
        """Put the whole trace on its queue. The host does not wait for it."""
        started = time.perf_counter_ns()
        if self._state:
            refuse("E0342", f"trace {self.id} {self._state}, so it cannot be replayed")
        check_usable(self._dispatcher, "a replay")
        channel = self._dispatcher.channel(self.cq)
        self._dispatcher.boot(self._cores)
        self._replays += 1
        timed = Selector.parse(session.current_selector(self.device.options.profile)).timed
        batch = Batch(self._launches, timed, self._is_held, self.id, self._replays, started)
        self._dispatcher.post(channel, self._first_page, self._size, batch, keep=self._claims)

    def release(self) -> None:
        """Give up the trace's memory. Replays that are already queued still run."""
        if self.device.recorder is self:
            self.device.recorder = None
        self._state, self._launches, self._claims = "has been released", [], {}

    # What follows is for the device.

    def uses(self, tensor: Allocation) -> bool:
        return (tensor.region, tensor.owner) in self._claims

    def record(self, launch: Launch) -> None:
        self._launches.append(launch._replace(operands=()))  # the claims keep their memory
        memory, buffers = self.device.memory, launch.program.buffers
        if buffers.size and buffers not in self._claims:
            owner = Owner(f"trace {self.id}'s buffers for", launch.variant.kernel, span=self._span)
            self._claims[buffers] = memory.l1.claim(buffers, owner, holds_data=False)
        for _, storage, tensor in launch.operands:
            if not self.uses(tensor):
                owner = tensor.owner._replace(kind=f"trace {self.id}'s use of tensor")
                claim = memory.arena_of(storage).claim(tensor.region, owner)
                self._claims[tensor.region, tensor.owner] = claim

    def abandon(self) -> None:
        self.release()
        self._state = "was abandoned before its capture ended"

    @untraced
    def _store(self) -> None:
        channel, launches = self._dispatcher.channel(self.cq), self._launches
        stream = (command for launch in launches for command in channel.launch_commands(launch))
        pages = list(commands.paginate(stream))
        owner = Owner(f"trace {self.id}", detail=f"{len(launches):,} launches", span=self._span)
        size = max(len(pages), 1) * commands.PAGE_BYTES
        stored = self._claims["pages"] = self._dispatcher.trace_memory.allocate(size, owner)
        self._first_page = stored.region.start // commands.PAGE_BYTES
        self._size = commands.pages_size(pages)
        self._cores: set[Coordinate] = {core for launch in launches for core in launch.cores}
        self._is_held = any(map(is_held, launches))
        write_pages(self.device.machine, self._first_page, pages)
        self._state = ""
