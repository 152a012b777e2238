"""Circular buffers: rings of tiles in L1 between one producing thread and one consuming thread."""

from ttc.chips.formats import ROW_MAJOR, TILED, Format, Layout
from ttc.firmware.lib import noc
from ttc.firmware.lib.abi import host
from ttc.firmware.lib.block import UNIT, Block, in_units
from ttc.firmware.lib.counters import difference, publish
from ttc.firmware.lib.hardware import ABI, CHIP, MOVES_DATA, ON_ETHERNET, RISC, refresh_l1
from ttc.firmware.lib.ordering import settle_l1
from ttc.firmware.lib.shard import Shard, shard_for
from ttc.firmware.lib.slot import Slot, slot_address
from ttc.firmware.lib.tensor import Tensor
from ttc.firmware.lib.watcher import check, ensure, waypoint
from ttc.lang.intrinsics import (
    Declared,
    claim,
    constant,
    current_thread,
    declare,
    is_constant,
    is_entered,
    load,
    refuse,
    state,
    tile_format,
)
from ttc.lang.scalars import u32

# Every TRISC follows both ends of a buffer, but only the one with the engine waits and signals.
ACTS = {"producer": MOVES_DATA or RISC == "trisc2", "consumer": MOVES_DATA or RISC == "trisc0"}


class CB:
    """Room for `depth` blocks of `shape` tiles. Declare it in the kernel, outside the threads.

    `reserve()` and `wait()` give a block for the length of a `with`. The other methods are
    tt-metal's, and count tiles.

    With `source` or `sink`, it takes no room, and is this core's shard of that tensor, in order.
    A source is full from the start and needs no producer. A sink needs no consumer.
    """

    format: Format
    shape: tuple[int, int]
    depth: int
    layout: Layout
    pages: int
    _declared: Declared
    _shard: Shard | None

    def __init__(
        self,
        format: Format | type[int],
        shape: tuple[int, int] = (1, 1),
        depth: int = 2,
        layout: Layout = TILED,
        *,
        source: Tensor | None = None,
        sink: Tensor | None = None,
    ) -> None:
        self.format = tile_format(format)
        self.shape = block_shape(shape)
        self.layout = constant(layout, "a buffer's layout")
        check_depth_and_layout(self.format, depth, layout)
        self.depth = depth
        self._shard = shard_for(source, sink, self.format, layout)
        page_bytes = self.format.tile_bytes
        if self._shard is not None:
            self.pages = CHIP.l1_size // page_bytes
            self._declared = declare("shard", 0, format=self.format.name)
            self._shard.ensure_sharded(self._name, shape[1])
            return
        self.pages = depth * shape[0] * shape[1]
        self._declared = declare(
            "cb",
            self.pages * page_bytes,
            format=self.format.name,
            pages=self.pages,
            page_bytes=page_bytes,
        )
        if self._index >= ABI.max_buffers:
            message = f"a kernel on {ABI.arch} has at most {ABI.max_buffers} circular buffers"
            refuse("E0303", message, "let buffers that are never in use together be one")

    @property
    def _index(self) -> int:
        """Shards have no counters, and are numbered after all that could."""
        return self._declared.index + (0 if self._shard is None else ABI.max_buffers)

    @property
    def _name(self) -> str:
        return self._declared.name

    def reserve(self) -> "BlockGuard":
        """The next free block. It is pushed when the `with` ends, once its reads have arrived."""
        self._refuse_if_held("producer")
        return BlockGuard(self, "producer")

    def wait(self) -> "BlockGuard":
        """The oldest full block. It is popped when the `with` ends, once its writes have landed."""
        self._refuse_if_held("consumer")
        return BlockGuard(self, "consumer")

    def slot(self, number: int) -> Slot:
        """Where the block of this `number`, from 0, lies on each worker: a place to `send` to."""
        if self._shard is not None:
            refuse("E0305", f"`{self._name}` lies on a tensor, so `ttc.write` to that instead")
        stride = self.shape[0] * self.shape[1] * self.format.tile_bytes
        address = slot_address(self._declared.address, stride, self.depth, number)
        return Slot(self.format, self.shape, self.layout, address, self._name, False)

    def reserve_back(self, pages: int) -> None:
        """Wait until there is room for `pages` tiles."""
        if self._begin("producer", pages, "reserves"):
            waypoint("CRBW")
            while not self._has_room(pages):
                host.stop_point()
            waypoint("CRBD")

    def push_back(self, pages: int) -> None:
        """Hand `pages` tiles to the consumer."""
        self._refuse_if_held("producer")
        if self._begin("producer", pages, "pushes"):
            message = f"this pushes {{0}} tiles of `{self._name}`, and had no room to reserve them"
            check(lambda: self._has_room(pages), message, pages)
        self._advance("producer", int(pages))

    def wait_front(self, pages: int) -> None:
        """Wait until `pages` tiles have been pushed and not yet popped."""
        if self._begin("consumer", pages, "waits for"):
            waypoint("CWFW")
            while not self._has_pages(pages):
                host.stop_point()
            waypoint("CWFD")
            if MOVES_DATA:
                refresh_l1()

    def pop_front(self, pages: int) -> None:
        """Hand the room of `pages` tiles back to the producer."""
        self._refuse_if_held("consumer")
        if self._begin("consumer", pages, "pops"):
            message = f"this pops {{0}} tiles of `{self._name}`, which have not all been pushed"
            check(lambda: self._has_pages(pages), message, pages)
        self._advance("consumer", int(pages))

    def pages_reservable_at_back(self, pages: int) -> bool:
        """Whether `reserve_back(pages)` would return at once."""
        self._refuse_in_compute("pages_reservable_at_back")
        self._claim("producer")
        return self._shard is not None or self._has_room(pages)

    def pages_available_at_front(self, pages: int) -> bool:
        """Whether `wait_front(pages)` would return at once."""
        self._refuse_in_compute("pages_available_at_front")
        self._claim("consumer")
        available = self._shard is not None or self._has_pages(pages)
        refresh_l1()
        return available

    def back(self) -> Block:
        """The block at the write pointer."""
        return self._block("producer")

    def front(self) -> Block:
        """The block at the read pointer."""
        return self._block("consumer")

    def _block(self, end: str, held: "BlockGuard | None" = None) -> Block:
        role = "reserved" if end == "producer" else "waited"
        if self._shard is None:
            base, page, identity = self._declared.address, self._page(end), self._declared.address
        else:  # a block's identity is a constant, which no other buffer has
            self._claim(end)
            base, page, identity = (
                self._shard.address,
                self._count(end)[0],
                CHIP.l1_size + self._index,
            )
        start = in_units(base) + page * (self.format.tile_bytes // UNIT)
        return Block(self.format, self.shape, self.layout, start, role, self._name, identity, held)

    def _count(self, end: str) -> list[int]:
        """The pages that this thread has pushed, or popped."""
        return state(f"{end}{self._index}")

    def _page(self, end: str) -> int:
        """The page at the write or the read pointer. It takes no variable if a mask can find it."""
        if self.pages & (self.pages - 1) == 0:
            return self._count(end)[0] & (self.pages - 1)
        return state(f"{end}{self._index}.page")[0]

    def _counter(self, end: str) -> int:
        return ABI.buffer_counters(self._index)[end == "consumer"]

    def _has_room(self, pages: int) -> bool:
        used = difference(self._count("producer")[0], load(self._counter("consumer")))
        return used <= self.pages - int(pages)

    def _has_pages(self, pages: int) -> bool:
        return difference(load(self._counter("producer")), self._count("consumer")[0]) >= int(pages)

    def _advance(self, end: str, pages: int) -> None:
        if end == "producer" and MOVES_DATA:
            settle_l1()
        if end == "producer" and RISC == "trisc2":
            state(f"packed{self._index}")[0] = 0
        if self._shard is None and self.pages & (self.pages - 1):
            page = self._page(end) + pages
            state(f"{end}{self._index}.page")[0] = 0 if page == self.pages else page
        count = self._count(end)
        count[0] += pages
        if ACTS[end] and self._shard is None:
            publish(self._counter(end), self._index, count[0], pages)

    def _begin(self, end: str, pages: int, verb: str) -> bool:
        """Check an operation on `pages` tiles, and say whether this RISC is to carry it out."""
        if not isinstance(pages, int):
            refuse("E0315", "a buffer counts whole tiles, so this takes an integer")
        self._claim(end)
        if self._shard is not None:
            if ACTS[end]:
                self._shard.check_reach(self._name, self._count(end)[0] + int(pages))
            return False
        if is_constant(pages) and not 0 <= pages <= self.pages:
            message = f"this {verb} {pages} tiles of `{self._name}`, which holds {self.pages}"
            refuse("E0304", message, "give the buffer a greater `depth`, or take fewer at a time")
        if (ACTS[end] or host.TRISCS_STOP_TOGETHER) and not (is_constant(pages) and pages == 1):
            page = self._page(end)
            message = (
                f"this {verb} {{0}} tiles from tile {{1}} of `{self._name}`, which holds "
                f"{self.pages}: they straddle its end"
            )
            # A count that divides the buffer straddles only after another count, so it stays free.
            if is_constant(pages) and self.pages % max(pages, 1) == 0:
                check(lambda: pages <= self.pages - page, message, pages, page)
            else:
                ensure(u32(pages) <= u32(self.pages - page), message, pages, page)
        return ACTS[end]

    def _claim(self, end: str) -> None:
        if current_thread() is None:
            message = f"`{self._name}` is used outside the threads"
            refuse("E0305", message, "move this into the reader, the compute thread or the writer")
        if ON_ETHERNET:
            message = f"`{self._name}` is on the workers, and the {current_thread()} is not"
            help = f"pass the tiles through a tensor, or `ttc.send` them to `{self._name}.slot(n)`"
            refuse("E0331", message, help)
        if self._shard is not None:
            self._shard.require_end(self._name, end)
        claim(self._declared, end)

    def _refuse_if_held(self, end: str) -> None:
        if is_entered(BlockGuard(self, end)):
            verb = "pushes" if end == "producer" else "pops"
            message = f"a block at this end of `{self._name}` is held already"
            help = f"its `with` {verb} it; for more at once, give the buffer a larger `shape`"
            refuse("E0306", message, help)

    def _refuse_in_compute(self, what: str) -> None:
        if not MOVES_DATA:
            message = f"the three RISCs of a compute thread could disagree on `{what}`"
            refuse("E0305", message, "wait instead, or ask in the reader or the writer")


class BlockGuard:
    """One end of a buffer, held for the length of a `with`."""

    _buffer: CB
    _end: str

    def __init__(self, buffer: CB, end: str) -> None:
        self._buffer = buffer
        self._end = end

    def __enter__(self) -> Block:
        rows, columns = self._buffer.shape
        if self._end == "producer":
            self._buffer.reserve_back(rows * columns)
        else:
            self._buffer.wait_front(rows * columns)
        return self._buffer._block(self._end, self)

    def __exit__(self, *_: object) -> None:
        if MOVES_DATA and self._end == "producer":
            noc.await_reads()
        elif MOVES_DATA:
            noc.await_writes()
        rows, columns = self._buffer.shape
        self._buffer._advance(self._end, rows * columns)


def check_depth_and_layout(format: Format, depth: int, layout: Layout) -> None:
    """Refuse what no ring of blocks can have."""
    if not isinstance(constant(depth, "a buffer's depth"), int) or depth < 1:
        refuse("E0302", f"a buffer's depth is a number of blocks, at least 1, not {depth}")
    if layout not in (TILED, ROW_MAJOR):
        refuse("E0302", f"a buffer's layout is `ttc.TILED` or `ttc.ROW_MAJOR`, not {layout}")
    if layout == ROW_MAJOR and not format.element_bytes:
        refuse("E0302", f"{format.name} exists only in tiles", "leave out `layout`")


def block_shape(shape: tuple[int, int]) -> tuple[int, int]:
    """`shape`, or an error unless it is a constant number of rows and of columns of tiles."""
    pair = isinstance(constant(shape, "a block's shape"), tuple) and len(shape) == 2
    if not (pair and all([isinstance(tiles, int) and tiles >= 1 for tiles in shape])):  # noqa: C419
        refuse(
            "E0302", f"a block's shape is (rows, columns) in tiles, both at least 1, not {shape}"
        )
    return shape
