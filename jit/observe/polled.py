"""What a word that a RISC keeps loading stands for, in the kernel's own terms."""

from typing import Literal, NamedTuple

from ttc.abi.model import THREAD_OF_RISC, Abi
from ttc.abi.native import ethernet, mailbox
from ttc.chips.chip import ETHERNET_RISCS
from ttc.ir.interface import Buffer, Interface


class Awaited(NamedTuple):
    """What a RISC waits for, and the circular buffer, semaphore or channel that it belongs to."""

    kind: Literal["tiles", "room", "semaphore", "credit", "block"]
    buffer: Buffer


def awaited(abi: Abi, interface: Interface, risc: str, address: int) -> Awaited | None:
    """None for a word that is not the library's."""
    semaphores = mailbox.base(risc) + mailbox.SEMAPHORES
    for buffer in interface.buffers:
        if buffer.kind == "cb" and address in (counters := abi.buffer_counters(buffer.number)):
            return Awaited("tiles" if address == counters[0] else "room", buffer)
        offset = buffer.number * mailbox.SEMAPHORE_BYTES
        if buffer.kind == "semaphore" and address == semaphores + offset:
            return Awaited("semaphore", buffer)
    for channel in interface.channels if risc in ETHERNET_RISCS else ():
        if address == ethernet.counts_address(channel.number) + ethernet.CREDITS:
            return Awaited("credit", channel)
        if THREAD_OF_RISC[risc] == "receiver" and 0 <= address - channel.address < channel.size:
            return Awaited("block", channel)
    return None
