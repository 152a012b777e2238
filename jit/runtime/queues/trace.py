"""Traces: launches recorded once into DRAM, which a queue can then run for one host write."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING
from weakref import WeakSet

from ttc.abi.native import commands
from ttc.observe import session
from ttc.observe.calls import untraced
from ttc.runtime.caller import caller, refuse
from ttc.runtime.launch import Launch
from ttc.runtime.memory.allocator import Allocation, Owner
from ttc.runtime.memory.arenas import Memory
from ttc.runtime.memory.storage import Storage
from ttc.runtime.queues.command_queue import is_held
from ttc.runtime.queues.dispatch import Batch
from ttc.runtime.queues.queue import check_usable, dispatcher_of

if TYPE_CHECKING:
    from ttc.runtime.host import Host

_NEW, _OPEN = "has not been captured", "is still being captured"


class Recording:
    """The launches of a trace, and its claims on the memory that they use."""

    def __init__(self, memory: Memory, name: str) -> None:
        self.launches: list[Launch] = []
        self.claims: dict[object, Allocation] = {}
        self.tensors = WeakSet[Allocation]()  # of its arguments, those that can still be written
        self.owner = Owner(name, span=caller())
        self._memory = memory
        self._addressed: Mapping[Allocation, Storage] = {}
        self._latest: object = None  # the last launch's, which most launches share

    def uses(self, tensor: Allocation) -> bool:
        """Whether a recorded launch uses this tensor."""
        return (tensor.region, tensor.owner) in self.claims or tensor in self._addressed

    def add(self, launch: Launch, addressed: Mapping[Allocation, Storage]) -> None:
        """Record a launch, and keep its buffers and the tensors that it is given or may know."""
        self.launches.append(launch._replace(operands=()))  # this keeps their memory
        if addressed is not self._latest:
            known, self._latest = self._addressed, addressed
            self._addressed = {**known, **addressed} if known else addressed
        memory, buffers, trace = self._memory, launch.program.buffers, self.owner.kind
        if buffers.size and buffers not in self.claims:
            owner = self.owner._replace(kind=f"{trace}'s buffers for", name=launch.variant.kernel)
            self.claims[buffers] = memory.l1.claim(buffers, owner, holds_data=False)
        self.tensors.update(launch.tensors)
        for _, storage, tensor in launch.operands:
            if (tensor.region, tensor.owner) not in self.claims:
                owner = tensor.owner._replace(kind=f"{trace}'s use of tensor")
                claim = memory.arena_of(storage).claim(tensor.region, owner)
                self.claims[tensor.region, tensor.owner] = claim


class Trace:
    """A recorded series of launches, made by `device.capture(cq)`.

    Kernels that are called in its `with` block are recorded, and not run. Until it is released, it
    keeps the memory of every tensor that it uses, and of its buffers.
    """

    def __init__(self, host: "Host", cq: int) -> None:
        self._host = host
        self._cq = cq
        self._dispatcher = dispatcher_of(host, cq)
        self._dispatcher.traces_made += 1
        self.id = self._dispatcher.traces_made
        self._recording = Recording(host.memory, f"trace {self.id}")
        self._state = _NEW  # or what else keeps it from being replayed
        self._replays = 0

    def __enter__(self) -> "Trace":
        check_usable(self._dispatcher, "another capture")
        if self._state != _NEW:
            refuse("E0342", f"trace {self.id} can be captured only once", "make another")
        self._host.recording, self._state = self._recording, _OPEN
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and self._host.recording is self._recording:
                self._host.recording = None
                self._store()
        finally:
            if self._state == _OPEN:
                self.release()
                self._state = "was abandoned before its capture ended"

    def __repr__(self) -> str:
        state = self._state or f"{len(self._recording.launches)} launches"
        return f"<ttc trace {self.id} on queue {self._cq}: {state}>"

    @untraced
    def replay(self) -> None:
        """Put the whole trace on its queue. The host does not wait for it."""
        started = time.perf_counter_ns()
        if self._state:
            refuse("E0342", f"trace {self.id} {self._state}, so it cannot be replayed")
        check_usable(self._dispatcher, "a replay")
        if self._dispatcher.routes[-1:] == [1 - self._cq]:
            message = f"trace {self.id} replays on queue {self._cq}, and this block is the other's"
            refuse("E0340", message, f"capture it with `cq={1 - self._cq}`")
        queue, recording = self._dispatcher.queue(self._cq), self._recording
        self._dispatcher.refuse_race(self._cq, recording.tensors, is_launch=True)
        self._dispatcher.boot(self._cores)
        self._replays += 1
        timed = session.options_now(self._host.options).profile.timed
        if timed:
            self._host.account(True)
        batch = Batch(recording.launches, timed, self._is_held, self.id, self._replays, started)
        self._dispatcher.run(queue, self._entry._replace(keep=recording), batch)
        self._dispatcher.note_use(self._cq, recording.tensors)

    def release(self) -> None:
        """Give up the trace's memory. Replays that are already queued still run."""
        if self._host.recording is self._recording:
            self._host.recording = None
        self._state, self._recording = "has been released", Recording(self._host.memory, "")

    @untraced
    def _store(self) -> None:
        queue, launches = self._dispatcher.queue(self._cq), self._recording.launches
        pages = queue.paginate(launches)
        owner = self._recording.owner._replace(detail=f"{len(launches):,} launches")
        size = max(1, *map(len, pages)) * commands.PAGE_BYTES
        stored = self._dispatcher.trace_memory.allocate(size, owner)
        self._recording.claims["pages"] = stored
        self._entry = queue.write_pages(stored.region.start // commands.PAGE_BYTES, pages)
        cores_of = self._host.supervisor.cores
        self._cores = dict.fromkeys(core for launch in launches for core in cores_of(launch))
        self._is_held = any(map(is_held, launches))
        self._state = ""
