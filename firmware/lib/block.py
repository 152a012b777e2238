"""A block: a rectangle of tiles in L1. Here are its addresses; its operators are `Expression`'s."""

from ttc.chips.formats import ROW_MAJOR, TILE_SIDE, TILED, Format, Layout, uint32
from ttc.firmware.lib import dprint, noc
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.compute.expression import Expression
from ttc.firmware.lib.elements import load_element, store_element
from ttc.firmware.lib.hardware import MOVES_DATA, RISC, receive_word, refresh_l1, send_word
from ttc.firmware.lib.indexing import checked_index, select
from ttc.lang.intrinsics import constant, float_from_bits, is_entered, refuse, replace
from ttc.lang.planning import BlockRef
from ttc.lang.scalars import u32

# A RISC counts L1 as its engines do: the NoC in bytes, unpackers and packers in lines of 16.
UNIT = 1 if MOVES_DATA else 16

Index = int | slice


def in_units(address: int) -> int:
    """An L1 address as this RISC's engines take it. Lines are numbered from the second."""
    return address if MOVES_DATA else (address >> 4) - 1


class Block(Expression):
    """Tiles in L1, as `CB.reserve()` and `CB.wait()` give them. `block[row, column]` is a part."""

    format: Format
    shape: tuple[int, int]
    layout: Layout  # a row-major block is 32 * rows rows of 32 * stride elements
    _stride: int  # tiles from one row to the next
    _start: int  # `in_units`
    _role: str  # "reserved", "waited" or "local"
    _name: str  # of its buffer
    _buffer: int  # where its buffer is in L1, which tells buffers apart
    _corner: tuple[int, int]  # the tile row and column of a part within the whole block
    _held: object  # what the `with` that gave it holds, or None

    def __init__(
        self,
        format: Format,
        shape: tuple[int, int],
        layout: Layout,
        start: int,
        role: str,
        name: str,
        buffer: int,
        held: object = None,
    ) -> None:
        self.format = format
        self.shape = shape
        self.layout = layout
        self._stride = shape[1]
        self._start = start
        self._role = role
        self._name = name
        self._buffer = buffer
        self._corner = 0, 0
        self._held = held

    @property
    def address(self) -> int:
        """Where the block starts in L1."""
        self._require_access()
        return self._start if MOVES_DATA else (self._start + 1) << 4

    @property
    def tiles(self) -> int:
        """How many tiles the block has."""
        return self.shape[0] * self.shape[1]

    @property
    def _contiguous(self) -> bool:
        return self._stride == self.shape[1] or (self.shape[0] == 1 and self.layout == TILED)

    def _tile_line(self, index: int) -> int:
        """What an unpacker or a packer is told for the tile that is `index` tiles on."""
        self._require_access()
        return self._start + index * (self.format.tile_bytes // UNIT)

    def __getitem__(self, index: Index | tuple[Index, Index]) -> "Block":
        """A part, by tile. One index picks rows, or columns if the block has only one row."""
        if not isinstance(index, tuple):
            index = (0, index) if self.shape[0] == 1 else (index, slice(None))
        if len(index) != 2:
            refuse("E0310", f"a block has two axes, and this gives {len(index)} indices")
        top, rows = select(index[0], self.shape[0], "tile row")
        left, columns = select(index[1], self.shape[1], "tile column")
        tile = self.format.tile_bytes // UNIT
        step = tile // TILE_SIDE if self.layout == ROW_MAJOR else tile
        start = self._start + top * self._stride * tile + left * step
        corner = self._corner[0] + top, self._corner[1] + left
        return replace(self, shape=(rows, columns), _start=start, _corner=corner)

    def item(self, index: int | tuple[int, int]) -> int:
        """The element at `(row, column)`, or at a row-major index. A `float`, `int` or `u32`."""
        bits = 0
        if MOVES_DATA or RISC == "trisc0":
            self._readable()
            bits = load_element(self, *self._element(index))
        # Only TRISC0 knows that the block has arrived, and only it can keep it from being popped.
        if RISC == "trisc0":
            send_word("trisc1", bits)
            send_word("trisc2", bits)
        elif not MOVES_DATA:
            bits = receive_word("trisc0")
        if not MOVES_DATA:
            host.stop_together()
        if self.format.kind != "integer":
            return float_from_bits(bits)  # type: ignore[return-value]
        return u32(bits) if self.format == uint32 else bits

    def set_item(self, index: int | tuple[int, int], value: float) -> None:
        """Change one element, in the reader or the writer."""
        if not MOVES_DATA:
            refuse("E0311", "a compute thread cannot set one element", "use `store`")
        self._writable()
        store_element(self, *self._element(index), value)

    def clear(self) -> None:
        """Fill the block with zeros, in the reader or the writer."""
        noc.require_interface("`clear`")
        self._require_contiguous("cleared")
        self._writable()
        size = self.tiles * self.format.tile_bytes
        for done in range(0, size, host.ZEROS_BYTES):
            part = min(size - done, host.ZEROS_BYTES)
            noc.read(host.own_node(), host.zeros(), self.address + done, part)
        noc.await_reads()

    @property
    def elements(self) -> "Elements":
        """To print a part that is smaller than a tile: `print(block.elements[0:2, 0:8])`."""
        rows, columns = self.shape
        return Elements(self, 0, 0, rows * TILE_SIDE, columns * TILE_SIDE)

    def _readable(self) -> None:
        """Wait until this RISC's loads see the block's contents."""
        if MOVES_DATA:
            if self._role != "waited":
                noc.await_reads()
        elif self._role == "waited":
            refresh_l1()
        else:
            message = f"a compute thread cannot read elements of `{self._name}` while it fills it"
            refuse("E0311", message, "read them in the thread that waits for the block")

    def _require_contiguous(self, done: str) -> None:
        if not self._contiguous:
            message = f"this part of `{self._name}` has gaps, so it cannot be {done} at once"
            refuse("E0312", message, "take whole rows of tiles, or one row at a time")

    def _writable(self) -> None:
        """Wait for the transfers that may still be using the block."""
        if self._role == "waited":
            noc.await_writes()
        else:
            noc.await_reads()

    def _require_access(self) -> None:
        if self._held is not None and not is_entered(self._held):
            done = "popped" if self._role == "waited" else "pushed"
            message = f"this block of `{self._name}` was {done} when its `with` ended"
            refuse("E0307", message, "move this inside the `with`")
        if MOVES_DATA and self._role == "local":
            message = f"`{self._name}` is a `Local`, which only the compute thread can use"
            refuse("E0305", message, "use a `CB`, whose `with` keeps the threads in step")

    def _element(self, index: int | tuple[int, int]) -> tuple[int, int]:
        rows, columns = self.shape[0] * TILE_SIDE, self.shape[1] * TILE_SIDE
        if isinstance(index, tuple):
            if len(index) != 2:
                refuse("E0310", f"a block has two axes, and this gives {len(index)} indices")
            return checked_index(index[0], rows, "row"), checked_index(index[1], columns, "column")
        return divmod(checked_index(index, rows * columns, "element"), columns)

    def __block__(self) -> BlockRef:
        whence = self._role, self._name, self._buffer, self._corner, self._held
        return BlockRef(self.format, self.shape, self.layout, self._stride, *whence)

    def __printed__(self) -> tuple[str, str, int, int]:
        return self.elements.__printed__()


class Elements:
    """A rectangle of a block's elements, to print."""

    _block: Block
    _top: int
    _left: int
    _rows: int
    _columns: int

    def __init__(self, block: Block, top: int, left: int, rows: int, columns: int) -> None:
        self._block = block
        self._top = top
        self._left = left
        self._rows = constant(rows, "the number of rows")
        self._columns = constant(columns, "the number of columns")

    def __getitem__(self, index: Index | tuple[Index, Index]) -> "Elements":
        down, across = index if isinstance(index, tuple) else (index, slice(None))
        top, rows = select(down, self._rows, "row")
        left, columns = select(across, self._columns, "column")
        return Elements(self._block, self._top + top, self._left + left, rows, columns)

    def __printed__(self) -> tuple[str, str, int, int]:
        if MOVES_DATA or RISC == "trisc0":
            self._block._readable()
            for row in range(self._top, self._top + self._rows):
                for column in range(self._left, self._left + self._columns):
                    dprint.put(load_element(self._block, row, column))
        return "tile", self._block.format.name, self._rows, self._columns
