"""Where a chip is in the ring of a mesh, and the names of its two Ethernet cores."""

from ttc.firmware.lib.abi import ethernet
from ttc.lang.intrinsics import kernel_threads, refuse


def chip() -> int:
    """This chip's place in the ring, from 0: its index in `mesh.devices`."""
    ethernet.require_ring("`ttc.chip()`")
    return ethernet.chip()


def chips() -> int:
    """How many chips the ring has. A device that is not in a mesh is a ring of 1."""
    ethernet.require_ring("`ttc.chips()`")
    return ethernet.chips()


class EthernetCore:
    """The core of this chip on which an Ethernet thread runs. Give it as `cores`."""

    _thread: str

    def __init__(self, thread: str) -> None:
        self._thread = thread

    def _node(self) -> int:
        if self._thread not in kernel_threads():
            message = f"this kernel has no {self._thread} for `ttc.{self._thread.upper()}` to name"
            refuse("E0332", message, f"add a `@ttc.{self._thread}` thread")
        return ethernet.node_of(self._thread)


SENDER = EthernetCore("sender")
"""As `cores`: the Ethernet core of this chip that runs the `@ttc.sender` thread."""

RECEIVER = EthernetCore("receiver")
"""As `cores`: the Ethernet core of this chip that runs the `@ttc.receiver` thread."""
