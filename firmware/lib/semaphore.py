"""Semaphores: a word on each core of a launch, which other cores can add to."""

from ttc.firmware.lib import noc as network
from ttc.firmware.lib import nodes
from ttc.firmware.lib.abi import ethernet, host
from ttc.firmware.lib.grid import Cores, spans
from ttc.firmware.lib.hardware import ABI, MOVES_DATA, ON_ETHERNET, poll
from ttc.firmware.lib.indexing import bounded, integer
from ttc.firmware.lib.ring import EthernetCore
from ttc.firmware.lib.watcher import waypoint
from ttc.lang.intrinsics import Declared, claim, constant, current_thread, declare, refuse, store


class Semaphore:
    """A count on each core, set to `initial` at every launch. Declare it outside the threads."""

    _declared: Declared

    def __init__(self, initial: int = 0) -> None:
        value = constant(initial, "a semaphore's initial value")
        if not isinstance(value, int) or not 0 <= value < 1 << 31:
            refuse("E0321", f"a semaphore starts at an integer from 0 to 2**31 - 1, not {value}")
        self._declared = declare("semaphore", 0, initial=int(value))
        if self._declared.index >= ABI.max_semaphores:
            message = f"a kernel on {ABI.arch} has at most {ABI.max_semaphores} semaphores"
            refuse("E0303", message, "let one count on, instead of taking a new one for each step")

    @property
    def address(self) -> int:
        """Where the count is in L1, on every core of this kind: worker or Ethernet."""
        return host.semaphore_address(self._declared.index)

    def wait(self, n: int) -> None:
        """Wait until this core's count is at least `n`."""
        count = bounded(n, "the count to wait for")
        waypoint("NSMW")
        while poll(self.address) < count and not host.is_stopping():
            pass
        host.end_wait()
        waypoint("NSMD")

    def set(self, n: int) -> None:
        """Set this core's count."""
        if not MOVES_DATA or current_thread() is None:
            message = "several RISCs would set this semaphore, each in its own time"
            refuse("E0305", message, "set it in the reader or the writer")
        store(self._signalled(), integer(n, "a count"))

    def inc(self, n: int = 1, cores: Cores | None = None, *, noc: int | None = None) -> None:
        """Add `n` to the count of each of `cores=(xs, ys)`, or else to this core's.

        `cores` may also be `ttc.SENDER` or `ttc.RECEIVER`, an Ethernet core of this chip.
        This thread's earlier writes land first, so the signal can say that they are there.
        """
        network.require_interface("`inc`")
        n, on = integer(n, "the `n` of `inc(n, cores)`"), network.chosen(noc)
        network.await_writes()
        if cores is None:
            network.add(host.own_node(), self._signalled(), n, on)
        elif isinstance(cores, EthernetCore):
            network.add(cores._node(), self._signalled(on_ethernet=True), n, on)
        else:
            xs, ys = spans(cores)
            for y in ys:
                for x in xs:
                    network.add(nodes.worker_node(x, y), self._signalled(on_ethernet=False), n, on)
        network.await_atomics(on)

    def _signalled(self, on_ethernet: bool = ON_ETHERNET) -> int:
        """The address on such a core, noting for deadlock reports that this thread changes it."""
        if current_thread() is not None:
            claim(self._declared, f"signaller {current_thread()}")
        return self.address + ethernet.mailbox_distance(on_ethernet)
