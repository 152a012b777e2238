"""Operations on tiles, each split into its parts for the three TRISCs.

Every one works on a strip: `count` tiles side by side, which go to Dst tiles `dst` and up. Both
layers of the language come down to these, `ttc.metal` with strips of one tile.
"""

from typing import NamedTuple

from ttc.chips import addr_mods, isa
from ttc.chips.addr_mods import FACE_ROWS, Walk
from ttc.chips.formats import ROW_MAJOR, TILE_SIDE
from ttc.chips.instruction import Instruction
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.compute import matrix, pack, unpack
from ttc.firmware.lib.compute.dst import first_row, reduced_tiles
from ttc.firmware.lib.compute.engine import (
    COMPUTING,
    PACKING,
    UNPACKING,
    dst_is_fp32,
    fidelity,
    in_compute_thread,
    require_known,
)
from ttc.firmware.lib.compute.unpack import A, B
from ttc.lang.intrinsics import refuse

NO_BROADCAST, COLUMNS, ROWS, SCALAR = 0, 1, 2, 3  # as the instructions number them

_INSTRUCTIONS = {"+": isa.ELWADD, "-": isa.ELWSUB, "*": isa.ELWMUL}
_SPREADS = {
    COLUMNS: (addr_mods.COLUMN_SPREAD, isa.SPREAD_COLUMN),
    ROWS: (addr_mods.ELEMENTWISE[ROWS], isa.SPREAD_ROW),
    SCALAR: (addr_mods.ELEMENTWISE[SCALAR], isa.SPREAD_SCALAR),
}
_POOLS = {"sum": isa.GAPOOL, "max": isa.GMPOOL}


class Strip(NamedTuple):
    """Tiles of a block, by their flat indices: `first`, `first + step`, and so on."""

    block: Block
    first: int
    step: int = 1

    def line(self, position: int) -> int:
        """Where the strip's tile at `position` is, as the engines count L1."""
        return self.block._tile_line(self.first + position * self.step)

    def moved(self, tiles: int) -> "Strip":
        """The strip that starts so many tiles on."""
        return Strip(self.block, self.first + tiles, self.step)


def coincide(a: Block, b: Block) -> bool:
    """Whether two blocks start at the same tile."""
    return a._start == b._start


def copy(source: Strip, dst: int, count: int = 1, transposed: bool = False) -> None:
    """Bring tiles into Dst, or their transposes."""
    # The unpacker transposes each face, and the walk puts the faces in their new places.
    walk = addr_mods.FACES_SWAPPED if transposed else addr_mods.ELEMENTWISE[NO_BROADCAST]
    check_tiles(source.block, integers=source.block.format.bits < 32)
    for i in range(count):
        _unpack(A, source, i, transposed)
        _move(dst, i, walk)


def tilize(source: Block, down: int, across: int, dst: int, count: int = 1) -> None:
    """As `copy`, from a block that holds rows. The strip starts at tile (`down`, `across`)."""
    check_rows(source)
    first = source._tile_line(down * source._stride)
    lines_across = TILE_SIDE * source.format.element_bytes // 16
    for i in range(count):
        if UNPACKING:
            unpack.prepare(A, source.format, width=source._stride * TILE_SIDE)
            unpack.unpack_rows(first + (across + i) * lines_across)
        _move(dst, i, addr_mods.FACES_SWAPPED)


def spread(source: Strip, broadcast: int, dst: int, count: int = 1) -> None:
    """Fill each tile with its source's first column, first row or first number."""
    walk, mode = _SPREADS[broadcast]
    check_tiles(source.block, integers=source.block.format.bits < 32)
    for i in range(count):
        _unpack_spread(source, i, broadcast)
        if COMPUTING:
            matrix.prepare(walk)
            matrix.spread_from_b(first_row(dst, i), walk, mode)


def combine(
    operator: str,
    left: Strip,
    right: Strip,
    dst: int,
    count: int = 1,
    broadcast: int = NO_BROADCAST,
    accumulate: bool = False,
    row: int = 0,
) -> None:
    """`left + right`, `-` or `*`. A product is always added to what Dst holds.

    A broadcast of `ROWS` repeats this `row` of each tile.
    """
    passes, adds = (fidelity(), 0) if operator == "*" else (1, int(accumulate))
    check_tiles(left.block)
    check_tiles(right.block)
    for i in range(count):
        _unpack(A, left, i)
        _unpack_spread(right, i, broadcast, row)
        if COMPUTING:
            matrix.prepare(addr_mods.ELEMENTWISE[broadcast])
            matrix.combine(first_row(dst, i), _INSTRUCTIONS[operator], broadcast, adds, passes)


def multiply(left: Strip, right: Strip, dst: int, count: int = 1, transposed: bool = False) -> None:
    """Add to Dst the first tile of `left` times each of `right`, or times its transpose."""
    check_tiles(left.block)
    check_tiles(right.block)
    _unpack(B, left, 0)
    for i in range(count):
        _unpack(A, right, i, transposed)
        if COMPUTING:
            matrix.prepare(addr_mods.MATMUL[int(transposed)])
            matrix.multiply(first_row(dst, i), addr_mods.MATMUL[int(transposed)], fidelity())
    if COMPUTING:
        matrix.release(isa.SRC_B)


def multiply_along(
    left: Strip, right: Strip, down: int, depth: int, dst: int, count: int, transposed: bool
) -> None:
    """Add to Dst `depth` tiles of `left` times as many strips of `right`, `down` tiles apart."""
    for k in range(depth):
        multiply(left.moved(k * left.step), right.moved(k * down), dst, count, transposed)


def reduce(kind: str, axis: str, source: Strip, dst: int, count: int, lines: int = 1) -> None:
    """The "sum" or "max" of each "row", each "col" or the whole "block", into a cleared tile.

    It takes in `count` tiles of `source`, on each of `lines` rows of its block.
    """
    check_tiles(source.block)
    if UNPACKING:
        unpack.unpack_ones()
    passes = 2 if kind == "sum" else 1  # all of a number's bits, times one
    for line in range(lines):
        for i in range(count):
            _pool(_POOLS[kind], axis, source.moved(line * source.block._stride), i, dst, passes)
    _finish_reduction(_POOLS[kind], axis, source, dst, passes)


def reduce_further(kind: str, axis: str, source: Strip, weights: Strip, dst: int) -> None:
    """Take one more tile into a reduction, leaving Dst ready both to pack and to go on."""
    check_tiles(source.block)
    check_tiles(weights.block)
    passes = 4 if kind == "sum" else 1
    _unpack(B, weights, 0)
    if COMPUTING:
        matrix.prepare(addr_mods.POOL[axis])
        # Undo the last call's finish. A fresh tile stays cleared: zeros would spoil a maximum.
        if axis == "row" and (kind == "sum" or reduced_tiles()[0] & 1 << int(dst)):
            matrix.rewrite_faces(first_row(dst), False, True)
        if axis == "block":
            matrix.clear_faces(first_row(dst) + FACE_ROWS, 1)
        reduced_tiles()[0] |= 1 << int(dst)
    _pool(_POOLS[kind], axis, source, 0, dst, passes)
    _finish_reduction(_POOLS[kind], axis, source, dst, passes)


def clear(dst: int, count: int = 1) -> None:
    """Make tiles of Dst read as zero in a sum, and as minus infinity in a maximum."""
    if COMPUTING:
        matrix.prepare_dst()
        matrix.clear_faces(first_row(dst), 4 * count)


def store(dst: int, target: Strip, count: int = 1) -> None:
    """Pack tiles of Dst into `target`."""
    check_tiles(target.block, integers=True)
    if PACKING:
        pack.prepare(target.block.format)
        for i in range(count):
            pack.pack_tile(first_row(dst, i), target.line(i))


def store_rows(dst: int, target: Block, down: int, across: int, count: int = 1) -> None:
    """As `store`, into a block that holds rows. The strip starts at tile (`down`, `across`)."""
    check_rows(target)
    if PACKING:
        lines_across = TILE_SIDE * target.format.element_bytes // 16
        line = target._tile_line(down * target._stride) + across * lines_across
        pack.prepare(target.format, rows=True)
        pitch = target._stride * lines_across
        pack.pack_rows(first_row(dst), count, line, pitch, count != target._stride)


def add_when_packing(on: bool) -> None:
    """For a block's store: have the packers add to what L1 holds, or replace it."""
    if PACKING:
        pack.accumulate(on)


def _unpack(unpacker: int, source: Strip, position: int, transposed: bool = False) -> None:
    if UNPACKING:
        unpack.prepare(unpacker, source.block.format, transposed)
        unpack.unpack_tile(unpacker, source.line(position))


def _unpack_spread(source: Strip, position: int, broadcast: int, row: int = 0) -> None:
    if broadcast not in (ROWS, SCALAR):
        _unpack(B, source, position)
    elif UNPACKING:
        unpack.unpack_row(source.block.format, source.line(position), row)


def _move(dst: int, position: int, walk: Walk) -> None:
    if COMPUTING:
        matrix.prepare(walk)
        matrix.move_from_a(first_row(dst, position), walk)


def _pool(
    instruction: Instruction, axis: str, source: Strip, position: int, dst: int, passes: int
) -> None:
    # The hardware folds only columns, so rows are turned into columns first, and back at the end.
    _unpack(A, source, position, transposed=axis == "row")
    if COMPUTING:
        matrix.prepare(addr_mods.POOL[axis])
        matrix.pool(first_row(dst), instruction, addr_mods.POOL[axis], passes)


def _finish_reduction(
    instruction: Instruction, axis: str, source: Strip, dst: int, passes: int
) -> None:
    if axis == "block":
        _unpack(A, source, 0)  # only to get a bank of SrcA, which is then written over
    if COMPUTING:
        if axis == "block":
            matrix.pool_second_face(first_row(dst), instruction, passes)
        matrix.rewrite_faces(first_row(dst), True, axis == "row")
        matrix.release(isa.SRC_B)


def _check_numbers(block: Block, integers: bool = False) -> None:
    in_compute_thread("a tile operation")
    require_known(block.format, unsigned=True)
    if block.format.kind == "integer" and not integers:
        refuse(
            "E0353",
            f"`{block._name}` holds {block.format.name}, which the matrix unit does not take",
            "store it in a `Local` of fp32 first",
        )
    if block.format.kind == "integer" and not dst_is_fp32():
        refuse(
            "E0353",
            f"`{block._name}` holds {block.format.name}, which needs 32 bits in Dst",
            "write `@ttc.compute(fp32_accumulate=True)`, or read one number with `.item(i)`",
        )


def check_tiles(block: Block, integers: bool = False) -> None:
    """Refuse a block that holds rows, or i32 unless the operation takes `integers`."""
    _check_numbers(block, integers)
    if block.layout == ROW_MAJOR:
        refuse(
            "E0354",
            f"`{block._name}` holds rows, where tiles are needed",
            "read it with `tilize(...)`, or write it with `.store(untilize(...))`",
        )


def check_rows(block: Block) -> None:
    """Refuse a block that cannot hold rows."""
    _check_numbers(block, integers=True)
    if block.format.kind == "block float":
        refuse("E0354", f"`{block._name}` is {block.format.name}, which exists only as tiles")
