"""Writes over an Ethernet core's link, to the L1 of its peer. They arrive in order."""

from ttc.chips import ethernet
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.hardware import CHIP
from ttc.firmware.lib.ordering import settle_l1
from ttc.lang.intrinsics import consume, load, store
from ttc.lang.kernel import func

_BUSY = ethernet.ETHERNET[CHIP.family].tx_busy


@func(inline=False)
def send(source: int, destination: int, size: int) -> None:
    """Queue a write. Nothing reports its end: keep the source until the peer has answered."""
    while _is_busy():  # again after `end_wait`, in which the base firmware may use the queue
        while _is_busy():
            host.stop_point()
        host.end_wait()
    store(ethernet.TX_SOURCE, source)
    store(ethernet.TX_SIZE, size)
    store(ethernet.TX_DESTINATION, destination)
    settle_l1()
    store(ethernet.TX_COMMAND, ethernet.TX_WRITE)


def _is_busy() -> bool:
    if _BUSY.address == ethernet.TX_COMMAND:
        return load(ethernet.TX_COMMAND) != 0
    consume(load(ethernet.TX_COMMAND))  # or the next load could pass the last command
    return load(_BUSY.address) >> _BUSY.shift & (1 << _BUSY.bits) - 1 != 0
