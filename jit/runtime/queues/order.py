"""What the program has put in order between the two queues, so that a race can be refused.

Launches take turns by themselves, so every race has a queued write in it. Only the program's own
events and waits count: the verdict does not depend on how far the device has got.
"""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from ttc.runtime.caller import refuse
from ttc.runtime.memory.allocator import Allocation


class Order:
    """Of one queue. A point in it is the number of entries that it had been given by then."""

    def __init__(self, queue: int) -> None:
        self._queue = queue
        self._awaited = 0  # the point that the other queue's next work comes after
        self._last_use = WeakKeyDictionary[Allocation, int]()

    def used(self, tensors: Iterable[Allocation], point: int) -> None:
        """The queue uses these up to `point`."""
        self._last_use.update(dict.fromkeys(tensors, point))

    def awaited(self, point: int) -> None:
        """The other queue's next work comes after `point`."""
        self._awaited = max(self._awaited, point)

    def refuse_if_using(self, tensors: Iterable[Allocation], after: int) -> None:
        """Before the other queue is given work on these, which itself waits for `after`."""
        for tensor in tensors:
            if self._last_use.get(tensor, 0) > max(self._awaited, after):
                this, other = self._queue, 1 - self._queue
                race = f"this races on queue {other} with queue {this}"
                help = f"first call `device.queue({other}).wait(device.queue({this}).record())`"
                refuse("E0343", f"{race}, which may still be using {tensor.owner}", help)
