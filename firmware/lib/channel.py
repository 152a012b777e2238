"""Channels: queues of blocks from the sender of one chip to the receiver of the next.

Both cores hold the channel at one address. A block crosses the link with its *stamp*, which is its
number, in the 16 bytes after it. The receiver waits for that stamp, and when it is done with the
block, sends the stamp back as the *credit*. The sender fills a place again only when it has the
credit for the block that was there, so no source changes while the link may read it.
"""

from ttc.chips.formats import TILED, Format, Layout
from ttc.firmware.lib import link, noc
from ttc.firmware.lib.abi import ethernet, host
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.cb import block_shape, check_depth_and_layout
from ttc.firmware.lib.hardware import ABI, poll, refresh_l1
from ttc.firmware.lib.slot import Slot, slot_address
from ttc.firmware.lib.transfer import counted_bytes
from ttc.firmware.lib.watcher import waypoint
from ttc.lang.intrinsics import (
    Declared,
    claim,
    constant,
    current_thread,
    declare,
    is_entered,
    refuse,
    state,
    store,
    tile_format,
)


class Channel:
    """Room for `depth` blocks of `shape` tiles, on their way to the next chip of the ring.

    Declare it in the kernel, outside the threads. The `@ttc.sender` thread fills it, and the next
    chip's `@ttc.receiver` thread empties it.
    """

    ROOM = ABI.ethernet.channels.size
    """The bytes that a kernel's channels may take. A block takes up to 64 more than its tiles."""

    format: Format
    shape: tuple[int, int]
    depth: int
    layout: Layout
    _block_bytes: int
    _declared: Declared

    def __init__(
        self,
        format: Format | type[int],
        shape: tuple[int, int] = (1, 1),
        depth: int = 2,
        layout: Layout = TILED,
    ) -> None:
        ethernet.require_ring("a `Channel`")
        self.format = tile_format(format)
        self.shape = block_shape(shape)
        self.layout = constant(layout, "a buffer's layout")
        check_depth_and_layout(self.format, depth, layout)
        self.depth = depth
        self._block_bytes = shape[0] * shape[1] * self.format.tile_bytes
        self._declared = declare(
            "channel",
            depth * self._stride,
            format=self.format.name,
            block_bytes=self._block_bytes,
            depth=depth,
        )
        if self._declared.index >= ethernet.MAX_CHANNELS:
            message = f"a kernel has at most {ethernet.MAX_CHANNELS} channels"
            refuse("E0303", message, "let blocks of one format and shape share a channel")

    def reserve(self, count: int | None = None) -> "ChannelGuard":
        """In the sender: the next free block. It is sent when the `with` ends and its reads have
        arrived, while the thread goes on. With `count`, only that many of its tiles are sent."""
        guard, tiles = self._guard("producer", "sender", "reserve"), self.shape[0] * self.shape[1]
        self._to_send()[0] = counted_bytes(self.format, self.layout, tiles, count)
        return guard

    def wait(self) -> "ChannelGuard":
        """In the receiver: the next block from the previous chip. Its room goes back to that
        chip's sender when the `with` ends and its writes have landed."""
        return self._guard("consumer", "receiver", "wait")

    def slot(self, number: int) -> Slot:
        """Where the sender's block of this `number`, from 0, lies: a place to `send` to."""
        address = slot_address(self._declared.address, self._stride, self.depth, number)
        return Slot(self.format, self.shape, self.layout, address, self._declared.name, True)

    @property
    def _stride(self) -> int:
        return ethernet.slot_stride(self._block_bytes)

    def _guard(self, end: str, thread: str, method: str) -> "ChannelGuard":
        name = self._declared.name
        if current_thread() != thread:
            message = f"`{name}` is a channel, so only the {thread} can `{method}()` its blocks"
            help = f"move this into a `@ttc.{thread}` thread; within a core, use a `CB`"
            refuse("E0331", message, help)
        claim(self._declared, end)
        guard = ChannelGuard(self, end == "producer")
        if is_entered(guard):
            help = "its `with` must end first; for more at once, give the channel a larger `shape`"
            refuse("E0306", f"a block of `{name}` is held already", help)
        return guard

    def _to_send(self) -> list[int]:
        """The bytes of the reserved block that `count` picks."""
        return state(f"channel{self._declared.index}.bytes")

    def _done(self) -> list[int]:
        """The blocks that this thread has sent, or is done with."""
        return state(f"channel{self._declared.index}")

    def _address(self) -> int:
        """Of the next block."""
        return slot_address(self._declared.address, self._stride, self.depth, self._done()[0])


class ChannelGuard:
    """One end of a channel, held for the length of a `with`."""

    _channel: Channel
    _sends: bool

    def __init__(self, channel: Channel, sends: bool) -> None:
        self._channel = channel
        self._sends = sends

    def __enter__(self) -> Block:
        channel = self._channel
        declared, address, done = channel._declared, channel._address(), channel._done()[0]
        if self._sends:
            waypoint("ERBW")
            while done - poll(ethernet.credits_address(declared.index)) >= channel.depth:
                host.stop_point()
        else:
            waypoint("EWFW")
            while poll(address + channel._block_bytes) != done + 1:
                host.stop_point()
            refresh_l1()
        host.end_wait()
        waypoint("ERBD" if self._sends else "EWFD")
        role = "reserved" if self._sends else "waited"
        whence = role, declared.name, declared.address, self
        return Block(channel.format, channel.shape, channel.layout, address, *whence)

    def __exit__(self, *_: object) -> None:
        channel = self._channel
        index, address, done = channel._declared.index, channel._address(), channel._done()
        stamp = address + channel._block_bytes
        done[0] += 1
        if self._sends:
            noc.await_reads()
            store(stamp, done[0])
            size = channel._to_send()[0]
            if size != channel._block_bytes:  # then the stamp is sent by itself
                if size:
                    link.send(address, address, size)
                address = stamp
            link.send(address, address, stamp + ethernet.STAMP_BYTES - address)
        else:
            noc.await_writes()
            link.send(stamp, ethernet.credits_address(index), ethernet.STAMP_BYTES)
        store(ethernet.blocks_address(index), done[0])
