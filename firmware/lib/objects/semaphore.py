"""tt-metal's `Semaphore`, which is a view of one that the kernel has declared."""

from ttc.firmware.lib import dataflow, semaphore
from ttc.firmware.lib.hardware import MOVES_DATA, poll
from ttc.firmware.lib.indexing import integer
from ttc.firmware.lib.nodes import has_cores
from ttc.firmware.lib.objects.noc import Noc, multicast
from ttc.lang.intrinsics import refuse


class Semaphore:
    """A `ttc.Semaphore` with tt-metal's methods. Coordinates are the NoC's."""

    _semaphore: semaphore.Semaphore

    def __init__(self, declared: semaphore.Semaphore) -> None:
        if not isinstance(declared, semaphore.Semaphore):
            help = "declare `s = ttc.Semaphore()` outside the threads, and pass that for its number"
            refuse("E0315", "this takes a `ttc.Semaphore`", help)
        self._semaphore = declared

    def value(self) -> int:
        """This core's count."""
        if not MOVES_DATA:
            message = "the three RISCs of a compute thread could disagree on a semaphore's value"
            refuse("E0305", message, "wait instead, or ask in the reader or the writer")
        return poll(self._semaphore.address)

    def wait(self, value: int) -> None:
        """Wait until this core's count equals `value`."""
        dataflow.noc_semaphore_wait(self._semaphore, value)

    def wait_min(self, value: int) -> None:
        """Wait until this core's count is at least `value`."""
        dataflow.noc_semaphore_wait_min(self._semaphore, value)

    def set(self, value: int) -> None:
        """Set this core's count."""
        self._semaphore.set(value)

    def up(
        self,
        noc: Noc | int,
        x: int | None = None,
        y: int | None = None,
        value: int | None = None,
        vc: int = 0,
    ) -> None:
        """`up(noc, x, y, value)` starts to add atomically. `up(value)` adds here, but not so."""
        if isinstance(noc, int) and x is None and y is None and value is None:
            self.set(self.value() + int(noc))
        elif x is None or y is None or value is None:
            refuse("E0315", "`up` takes (value), or (noc, x, y, value)")
        else:
            on = _number(noc)
            dataflow.noc_semaphore_inc(dataflow.get_noc_addr(x, y, self._semaphore, on), value, on)

    def down(self, value: int) -> None:
        """Wait until this core's count is at least `value`, and subtract that, not atomically."""
        self.wait_min(value)
        self.set(self.value() - int(value))

    def relay_unicast(self, noc: Noc, other: "Semaphore", x: int, y: int) -> None:
        """Start copying this core's count to `other` on one core."""
        on = _number(noc)
        to = dataflow.get_noc_addr(x, y, _declared(other), on)
        dataflow.noc_semaphore_set_remote(self._semaphore, to, on)

    def set_multicast(
        self,
        noc: Noc,
        x_start: int,
        y_start: int,
        x_end: int,
        y_end: int,
        num_dests: int,
        linked: bool = False,
        *,
        opts: int = 0,
    ) -> None:
        """Start copying this core's count to the cores of a rectangle."""
        self.relay_multicast(
            noc, self, x_start, y_start, x_end, y_end, num_dests, linked, opts=opts
        )

    def relay_multicast(
        self,
        noc: Noc,
        other: "Semaphore",
        x_start: int,
        y_start: int,
        x_end: int,
        y_end: int,
        num_dests: int,
        linked: bool = False,
        *,
        opts: int = 0,
    ) -> None:
        """Start copying this core's count to `other` on the cores of a rectangle."""
        on = _number(noc)
        to = dataflow.get_noc_multicast_addr(x_start, y_start, x_end, y_end, _declared(other), on)
        multicast(self._semaphore.address, to, 4, num_dests, linked, on, opts)

    def inc_multicast(
        self,
        noc: Noc,
        x_start: int,
        y_start: int,
        x_end: int,
        y_end: int,
        value: int,
        num_dests: int,
    ) -> None:
        """Start adding to the counts of the other cores of a rectangle, one core at a time."""
        _number(noc)
        for y in _between(y_start, y_end):
            for x in _between(x_start, x_end):
                if has_cores(x) and not noc.is_local_bank(x, y):
                    self.up(noc, x, y, value)


def _between(first: int, last: int) -> range:
    first, last = integer(first, "a coordinate"), integer(last, "a coordinate")
    return range(min(first, last), max(first, last) + 1)


def _number(noc: object) -> int:
    if not isinstance(noc, Noc):
        refuse("E0315", "this takes a `Noc` first")
    return noc.get_noc_id()


def _declared(other: object) -> semaphore.Semaphore:
    if not isinstance(other, Semaphore):
        refuse("E0315", "this takes another `ttc.metal.Semaphore`")
    return other._semaphore
