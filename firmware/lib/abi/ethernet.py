"""What ttc's firmware keeps for a chip in a ring. No other host has Ethernet threads."""

from ttc.abi.native import ethernet, mailbox
from ttc.firmware.lib.hardware import ABI, ON_ETHERNET, RISC
from ttc.lang.intrinsics import kernel_threads, load_fixed, refuse

MAX_CHANNELS = ethernet.MAX_CHANNELS
STAMP_BYTES = ethernet.STAMP_BYTES

_BASE = mailbox.base(RISC)
_ETHERNET_BASE = mailbox.base("erisc")
_NODES = {"sender": mailbox.SENDER_NODE, "receiver": mailbox.RECEIVER_NODE}


def require_ring(what: str) -> None:
    """Refuse `what` under a host that has no ring."""
    if not ABI.ethernet.riscs:
        message = f"{what} is for Ethernet threads and meshes, which an op of ttnn cannot have"
        refuse("E0330", message, "leave out `--runtime metal`, and launch it on `ttc.open_mesh`")


def chip() -> int:
    """From the boot block."""
    return load_fixed(_BASE + mailbox.CHIP_NUMBER, non_negative=True)


def chips() -> int:
    """From the boot block."""
    return load_fixed(_BASE + mailbox.CHIP_COUNT, non_negative=True)


def node_of(thread: str) -> int:
    """The node word of this chip's "sender" or "receiver"."""
    return load_fixed(_BASE + _NODES[thread])


def is_ethernet(node: int) -> bool:
    """Whether one of the kernel's threads runs on the Ethernet core with this node word."""
    threads = kernel_threads()
    is_sender = "sender" in threads and node == node_of("sender")
    return is_sender or ("receiver" in threads and node == node_of("receiver"))


def mailbox_distance(to_ethernet: bool) -> int:
    """From a word of this core's mailbox, to the same word on an Ethernet core or a worker."""
    return (int(to_ethernet) - int(ON_ETHERNET)) * _ETHERNET_BASE


def is_ours(address: int, size: int) -> bool:
    """Whether these bytes of an Ethernet core are in the mailbox, or in the room for channels."""
    start, end = ABI.ethernet.mailbox.start, ABI.ethernet.mailbox.end
    return start <= address <= end - size or _is_for_channels(address, size)


def may_be_written(address: int, size: int) -> bool:
    """Of an Ethernet core's mailbox, only the semaphores."""
    first = _ETHERNET_BASE + mailbox.SEMAPHORES
    end = first + mailbox.SEMAPHORE_COUNT * mailbox.SEMAPHORE_BYTES
    return first <= address <= end - size or _is_for_channels(address, size)


def _is_for_channels(address: int, size: int) -> bool:
    return ABI.ethernet.channels.start <= address <= ABI.ethernet.channels.end - size


def slot_stride(block_bytes: int) -> int:
    """From one of a channel's blocks to the next, past its stamp."""
    return ethernet.slot_stride(block_bytes)


def credits_address(channel: int) -> int:
    """Where the sender finds how many blocks the receiver is done with."""
    return ethernet.counts_address(channel) + ethernet.CREDITS


def blocks_address(channel: int) -> int:
    """Where each end counts the blocks that it is done with."""
    return ethernet.counts_address(channel) + ethernet.BLOCKS
