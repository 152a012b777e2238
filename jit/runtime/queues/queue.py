"""Command queues and events: work that the device takes up in order while the host goes on."""

from typing import TYPE_CHECKING

from ttc.abi.native import commands
from ttc.abi.native.commands import Command
from ttc.lang.kernel import Kernel
from ttc.observe.calls import untraced
from ttc.runtime.caller import refuse
from ttc.runtime.memory.device_buffer import BankContents, DeviceBuffer
from ttc.runtime.memory.tensor import DeviceTensor, unwrapped
from ttc.runtime.queues.command_queue import CommandQueue
from ttc.runtime.queues.dispatch import Dispatcher

if TYPE_CHECKING:
    from ttc.runtime.host import Host


class Event:
    """A point in a queue, made by `Queue.record`."""

    def __init__(self, dispatcher: Dispatcher, queue: CommandQueue) -> None:
        self._dispatcher = dispatcher
        self._queue = queue
        self._entries = queue.entries

    def __repr__(self) -> str:
        host = self._dispatcher.host
        return f"<ttc event on queue {self._queue.cq} of {host.name(host.places)}>"

    @untraced
    def synchronize(self) -> None:
        """Wait until the queue has done all that it was given before this point."""
        self._dispatcher.await_entries(self._queue, self._entries)


class Queue:
    """A command queue, given by `device.queue(cq)`, which does its work while the host goes on.

    In `with queue:`, a kernel that is called goes on the queue.
    """

    def __init__(self, host: "Host", places: range, cq: int) -> None:
        self._host = host
        self._places = places
        self._cq = cq
        self._dispatcher = dispatcher_of(host, cq)
        self._whose = host.name(places)

    def __enter__(self) -> "Queue":
        self._dispatcher.routes.append(self._cq)
        return self

    def __exit__(self, *_: object) -> None:
        self._dispatcher.routes.pop()

    def __repr__(self) -> str:
        return f"<ttc queue {self._cq} of {self._whose}>"

    @untraced
    def launch(self, kernel: Kernel, /, *arguments: object, **consts: object) -> None:
        """Build the kernel if need be, and queue it."""
        check_usable(self._dispatcher, "`queue.launch`")
        launch = self._host.prepare(kernel, arguments, consts, self._places)
        self._dispatcher.enqueue(self._cq, launch)

    @untraced
    def write(self, tensor: DeviceTensor, array: object) -> None:
        """Replace a tensor's contents when the queue gets here. `array` is copied at once."""
        check_usable(self._dispatcher, "`queue.write`")
        buffer = unwrapped(tensor)
        if not isinstance(buffer, DeviceBuffer) or buffer.host is not self._host:
            refuse("E0340", f"{tensor!r:.80} is not a tensor of {self._whose}")
        contents = tensor._contents(array)
        pages = [self._pages(contents.get(place, [])) for place in self._host.places]
        self._dispatcher.refuse_race(self._cq, [buffer.allocation], is_launch=False)
        self._dispatcher.send(self._cq, pages, keep=buffer.allocation)
        self._dispatcher.note_use(self._cq, [buffer.allocation])

    def record(self) -> Event:
        """An event that happens when all that is now on the queue has been done."""
        check_usable(self._dispatcher, "`queue.record`")
        return Event(self._dispatcher, self._dispatcher.queue(self._cq))

    def wait(self, event: Event) -> None:
        """Hold back what is queued from now on until `event`. The host does not wait."""
        check_usable(self._dispatcher, "`queue.wait`")
        if not isinstance(event, Event) or event._dispatcher is not self._dispatcher:
            help = "`event.synchronize()` makes the host wait for an event of any device"
            refuse("E0340", f"{event!r:.80} is not an event of {self._whose}", help)
        if event._queue is self._dispatcher.queue(1 - self._cq):
            self._dispatcher.follow(self._cq, event._entries)

    def synchronize(self) -> None:
        """Wait until the queue is empty."""
        self.record().synchronize()

    def _pages(self, banks: BankContents) -> list[bytes]:
        # The dispatcher is on NoC 1, where DRAM has other coordinates.
        on_noc_1 = dict(zip(*self._host.chip.noc.dram, strict=True))
        writes = (
            Command(commands.WRITE_NODE, on_noc_1.get(node, node), start, data)
            for (node, start), data in banks
        )
        return list(commands.paginate(writes))


@untraced
def dispatcher_of(host: "Host", cq: int) -> Dispatcher:
    """The device's dispatcher, which is made when a queue is first asked for."""
    if not isinstance(cq, int) or cq not in range(commands.QUEUE_COUNT):
        refuse("E0340", f"a device has the queues 0 and 1, not {cq!r:.80}")
    host.check_open()
    if host.settings.schedules > 1:
        help = "open the device without `schedules`; `seed` still picks one schedule"
        refuse("E0340", "only a direct launch can be repeated under several schedules", help)
    if host.dispatcher is None:
        host.dispatcher = Dispatcher(host)
    return host.dispatcher


def check_usable(dispatcher: Dispatcher, what: str) -> None:
    """Refuse `what` on a closed device, or during a capture."""
    dispatcher.host.check_open()
    if dispatcher.host.recording:
        help = "a capture records calls of kernels and nothing else: do this before or after it"
        refuse("E0341", f"{what} cannot be part of a trace", help)
