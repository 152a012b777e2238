"""`Local`: a block that the compute thread keeps from one statement to the next."""

from ttc.chips.formats import TILED, Format
from ttc.firmware.lib.block import Block, in_units
from ttc.firmware.lib.cb import block_shape
from ttc.firmware.lib.compute.dst import await_packs
from ttc.firmware.lib.compute.engine import PACKING, UNPACKING
from ttc.firmware.lib.compute.expression import Operand
from ttc.firmware.lib.hardware import drain_thread, receive_word, refresh_l1, send_word
from ttc.lang.intrinsics import TARGET, declare, tile_format


class Local(Block):
    """`shape` tiles of L1 for the compute thread. Declare it in the kernel, outside the threads.

    It holds nothing in particular until it is stored into.
    """

    def __init__(self, format: Format | type[int], shape: tuple[int, int] = (1, 1)) -> None:
        held = tile_format(format)
        rows, columns = block_shape(shape)
        tiles, size = rows * columns, held.tile_bytes
        room = declare("local", tiles * size, format=held.name, pages=tiles, page_bytes=size)
        start = in_units(room.address)
        Block.__init__(self, held, (rows, columns), TILED, start, "local", room.name, room.address)

    def store(self, value: Operand) -> None:
        """Compute `value`, or repeat it if it is a number, into this block."""
        # TRISC0 prints on its own, so with prints on it keeps in step with the packers.
        if TARGET.dprint and UNPACKING:
            send_word("trisc2", 0)
        if TARGET.dprint and PACKING:
            receive_word("trisc0")
        Block.store(self, value)
        if TARGET.dprint:
            await_packs()

    def item(self, index: int | tuple[int, int]) -> int:
        """One element, once the stores before it have reached L1."""
        await_packs()
        return Block.item(self, index)

    def _readable(self) -> None:
        if UNPACKING:
            drain_thread()
            refresh_l1()
        else:
            Block._readable(self)
