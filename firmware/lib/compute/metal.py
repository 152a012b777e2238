"""tt-metal's compute API, on the matrix unit (FPU) and the packers.

C++ template arguments are keywords here. A tile index counts from the buffer's front, and `dst`
is a tile of the half of Dst that was acquired.
"""

from ttc.chips.formats import TILE_SIDE
from ttc.firmware.lib.block import Block
from ttc.firmware.lib.cb import CB
from ttc.firmware.lib.compute import pack, tiles, whole
from ttc.firmware.lib.compute.dst import (
    first_row,
    reduced_tiles,
    tile_regs_acquire,
    tile_regs_commit,
    tile_regs_release,
    tile_regs_wait,
)
from ttc.firmware.lib.compute.engine import (
    COMPUTING,
    PACKING,
    UNPACKING,
    in_compute_thread,
    require_known,
)
from ttc.firmware.lib.compute.inits import flag_of
from ttc.firmware.lib.compute.tiles import Strip
from ttc.firmware.lib.indexing import checked_index
from ttc.firmware.lib.watcher import check
from ttc.lang.intrinsics import constant, is_constant, refuse, replace, state
from ttc.lang.planning import note_broadcast, note_dst, note_pack, note_reduction


class BroadcastType:
    """Which part of the second tile is repeated: its first column, row or number."""

    COL = tiles.COLUMNS
    ROW = tiles.ROWS
    SCALAR = tiles.SCALAR


class PoolType:
    """How a reduction combines numbers. AVG is a sum: its divisor is in the scaler tile."""

    SUM = "sum"
    AVG = "sum"
    MAX = "max"


class ReduceDim:
    """What a reduction folds into one number: each row, each column or the whole tile."""

    REDUCE_ROW = "row"
    REDUCE_COL = "col"
    REDUCE_SCALAR = "block"


def acquire_dst() -> None:
    """The older form of `tile_regs_acquire` and `tile_regs_wait` together."""
    tile_regs_acquire()
    tile_regs_wait()


def release_dst() -> None:
    """The older form of `tile_regs_commit` and `tile_regs_release` together."""
    tile_regs_commit()
    tile_regs_release()


def copy_tile(cb: CB, tile: int, dst: int) -> None:
    """Copy a tile of `cb` to `dst`. With an fp32 Dst, fp32 and i32 keep all their bits."""
    whole.copy(_front(cb, tile), dst)
    note_dst(dst, "integer" if cb.format.kind == "integer" else "float")
    if COMPUTING:  # kernels reload a partial reduction this way, to go on with it
        reduced_tiles()[0] |= 1 << int(dst)


def transpose_tile(cb: CB, tile: int, dst: int) -> None:
    """Copy the transpose of a tile of `cb` to `dst`."""
    tiles.copy(_front(cb, tile), dst, transposed=True)
    note_dst(dst, "float")


transpose_wh_tile = transpose_tile


def unary_bcast(cb: CB, tile: int, dst: int, *, dim: int) -> None:
    """Fill `dst` with a tile's first column, row or number, as `dim` says."""
    source = _front(cb, tile)
    tiles.spread(source, _broadcast(source, dim), dst)
    note_dst(dst, "float")


def add_tiles(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, accumulate: bool | None = None
) -> None:
    """The sum. With `accumulate`, here or else in the last `add_init`, it is added to `dst`."""
    adds = flag_of("add")[0] != 0 if accumulate is None else accumulate
    _combine("+", _front(cb0, tile0), _front(cb1, tile1), dst, adds)


def sub_tiles(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, accumulate: bool | None = None
) -> None:
    """As `add_tiles`, with `sub_init`."""
    adds = flag_of("sub")[0] != 0 if accumulate is None else accumulate
    _combine("-", _front(cb0, tile0), _front(cb1, tile1), dst, adds)


def mul_tiles(cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int) -> None:
    """Add the elementwise product to `dst`, which starts as zero."""
    _combine("*", _front(cb0, tile0), _front(cb1, tile1), dst, False)


def add_tiles_bcast(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, bcast_row_idx: int = 0, *, dim: int
) -> None:
    """As `add_tiles`, with the part of the second tile that `dim` names repeated."""
    _combine_spread("+", _front(cb0, tile0), _front(cb1, tile1), dst, dim, bcast_row_idx)


def sub_tiles_bcast(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, bcast_row_idx: int = 0, *, dim: int
) -> None:
    """As `sub_tiles`, with the part of the second tile that `dim` names repeated."""
    _combine_spread("-", _front(cb0, tile0), _front(cb1, tile1), dst, dim, bcast_row_idx)


def mul_tiles_bcast(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, bcast_row_idx: int = 0, *, dim: int
) -> None:
    """As `mul_tiles`, with the part of the second tile that `dim` names repeated."""
    _combine_spread("*", _front(cb0, tile0), _front(cb1, tile1), dst, dim, bcast_row_idx)


def add_tiles_bcast_rows(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, bcast_row_idx: int = 0
) -> None:
    """As `add_tiles`, with the second tile's row `bcast_row_idx` repeated."""
    add_tiles_bcast(cb0, cb1, tile0, tile1, dst, bcast_row_idx, dim=BroadcastType.ROW)


def add_tiles_bcast_cols(cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int) -> None:
    """As `add_tiles`, with the second tile's first column repeated."""
    add_tiles_bcast(cb0, cb1, tile0, tile1, dst, dim=BroadcastType.COL)


def add_tiles_bcast_scalar(cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int) -> None:
    """As `add_tiles`, with the second tile's first number repeated."""
    add_tiles_bcast(cb0, cb1, tile0, tile1, dst, dim=BroadcastType.SCALAR)


def sub_tiles_bcast_rows(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, bcast_row_idx: int = 0
) -> None:
    """As `sub_tiles`, with the second tile's row `bcast_row_idx` repeated."""
    sub_tiles_bcast(cb0, cb1, tile0, tile1, dst, bcast_row_idx, dim=BroadcastType.ROW)


def sub_tiles_bcast_cols(cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int) -> None:
    """As `sub_tiles`, with the second tile's first column repeated."""
    sub_tiles_bcast(cb0, cb1, tile0, tile1, dst, dim=BroadcastType.COL)


def sub_tiles_bcast_scalar(cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int) -> None:
    """As `sub_tiles`, with the second tile's first number repeated."""
    sub_tiles_bcast(cb0, cb1, tile0, tile1, dst, dim=BroadcastType.SCALAR)


def mul_tiles_bcast_rows(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, bcast_row_idx: int = 0
) -> None:
    """As `mul_tiles`, with the second tile's row `bcast_row_idx` repeated."""
    mul_tiles_bcast(cb0, cb1, tile0, tile1, dst, bcast_row_idx, dim=BroadcastType.ROW)


def mul_tiles_bcast_cols(cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int) -> None:
    """As `mul_tiles`, with the second tile's first column repeated."""
    mul_tiles_bcast(cb0, cb1, tile0, tile1, dst, dim=BroadcastType.COL)


def mul_tiles_bcast_scalar(cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int) -> None:
    """As `mul_tiles`, with the second tile's first number repeated."""
    mul_tiles_bcast(cb0, cb1, tile0, tile1, dst, dim=BroadcastType.SCALAR)


def matmul_tiles(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, transpose: bool | None = None
) -> None:
    """Add the matrix product to `dst`, which starts as zero.

    `transpose`, here or else in the last matmul init, turns the second tile.
    """
    turned = flag_of("matmul")[0] != 0 if transpose is None else transpose
    _multiply(_front(cb0, tile0), _front(cb1, tile1), dst, 1, turned)


def matmul_block(
    cb0: CB, cb1: CB, tile0: int, tile1: int, dst: int, transpose: bool, ct: int, rt: int, kt: int
) -> None:
    """One step along the shared axis: `rt` tiles of `cb0`, `kt` apart, by `ct` tiles of `cb1`."""
    first, rows, columns = int(dst), int(rt), int(ct)
    if COMPUTING:
        first_row(first, rows * columns - 1)  # which must be in Dst
    for row in range(rows):
        left = _front(cb0, int(tile0) + row * int(kt))
        _multiply(left, _front(cb1, tile1), first + row * columns, columns, transpose)


def reduce_tile(
    cb: CB, scaler_cb: CB, tile: int, scaler_tile: int, dst: int, *, pool: str, dim: str
) -> None:
    """Take a tile into the reduction in `dst`, weighted by the start of the scaler's first row."""
    if constant(pool, "`pool`") not in (PoolType.SUM, PoolType.MAX):
        refuse("E0355", "`pool` must be a `PoolType`: SUM, AVG or MAX")
    if constant(dim, "`dim`") not in ("row", "col", "block"):
        refuse("E0355", "`dim` must be a `ReduceDim`: REDUCE_ROW, REDUCE_COL or REDUCE_SCALAR")
    tiles.reduce_further(pool, dim, _front(cb, tile), _front(scaler_cb, scaler_tile), dst)
    note_dst(dst, "float")
    note_reduction(dst, dim)


def tilize_block(
    cb: CB, width: int, out: CB, input_tile_index: int = 0, output_tile_index: int | None = None
) -> None:
    """Turn 32 rows, `width` tiles long, at the front of `cb` into tiles at the back of `out`.

    The indices skip so many tiles. Without the second, the tiles follow those packed before.
    """
    rows = _strided(cb, _front(cb, input_tile_index).block, width)
    down, across = divmod(int(input_tile_index), width)
    for i in range(width):
        tile_regs_acquire()
        whole.tilize(rows, down, across + i, 0)
        tile_regs_commit()
        tile_regs_wait()
        if output_tile_index is None:
            pack_tile(0, out)
        else:
            pack_tile(0, out, int(output_tile_index) + i, out_of_order=True)
        tile_regs_release()


def untilize_block(cb: CB, width: int, out: CB) -> None:
    """The inverse of `tilize_block`."""
    pack_untilize_block(cb, 1, out, width=width)


def pack_untilize_block(
    cb: CB, rows: int, out: CB, block_c_index: int = 0, *, width: int, full_width: int | None = None
) -> None:
    """Turn `rows` by `width` tiles at the front of `cb` into rows at the back of `out`.

    If those are `full_width` tiles long, this fills their part number `block_c_index`.
    """
    target = _strided(out, _back(out, 0).block, full_width or width)
    parts = target._stride // constant(width, "the width in tiles")
    first = checked_index(block_c_index, parts, "part of a row") * width
    if PACKING:
        pack.accumulate_as_chosen()
    for down in range(int(rows)):
        for across in range(width):
            tile_regs_acquire()
            copy_tile(cb, down * width + across, 0)
            tile_regs_commit()
            tile_regs_wait()
            tiles.store_rows(0, target, down, first + across)
            note_pack(0, target, None)
            tile_regs_release()


def pack_tile(dst: int, cb: CB, tile: int | None = None, *, out_of_order: bool = False) -> None:
    """Write `dst` to the next reserved tile of `cb`, or with `out_of_order` to number `tile`."""
    if constant(out_of_order, "`out_of_order`"):
        _pack(dst, _back(cb, 0 if tile is None else tile))
    elif tile is None:
        packed = state(f"packed{_claimed(cb, 'producer')._index}")
        _pack(dst, _back(cb, packed[0]))
        packed[0] += 1
    else:
        help = "for `pack_tile<true>`, add `out_of_order=True`; else leave the index out"
        refuse("E0357", "tt-metal ignores this tile index, and packs the tiles in order", help)


def pack_reconfig_l1_acc(on: bool) -> None:
    """From here on, add what is packed to what L1 holds, or stop. Only in bf16 and fp32."""
    in_compute_thread("`pack_reconfig_l1_acc`")
    if PACKING:
        pack.choose_accumulation(on)


def _pack(dst: int, target: Strip) -> None:
    if PACKING and target.block.format.kind != "float":
        message = f"`pack_reconfig_l1_acc` is on, and `{target.block._name}` is not bf16 or fp32"
        check(lambda: not pack.chosen_accumulation()[0], message)
    if PACKING:
        pack.accumulate_as_chosen()
    tiles.store(dst, target)
    note_pack(dst, target.block, target.first)


def _combine(operator: str, left: Strip, right: Strip, dst: int, accumulate: bool) -> None:
    note_dst(dst, "float")
    if COMPUTING and accumulate:
        tiles.combine(operator, left, right, dst, accumulate=True)
    else:
        tiles.combine(operator, left, right, dst)


def _combine_spread(operator: str, left: Strip, right: Strip, dst: int, dim: int, row: int) -> None:
    if is_constant(row) and row == 0:
        tiles.combine(operator, left, right, dst, broadcast=_broadcast(right, dim))
    elif constant(dim, "`dim`") != tiles.ROWS or right.block.format.kind != "float":
        refuse("E0355", "`bcast_row_idx` picks a row of bf16 or fp32, for `BroadcastType.ROW`")
    else:
        row = checked_index(row, TILE_SIDE, "row")
        tiles.combine(operator, left, right, dst, broadcast=tiles.ROWS, row=row)
    note_dst(dst, "float")


def _multiply(left: Strip, right: Strip, dst: int, count: int, transpose: bool) -> None:
    note_dst(dst, "float")
    if not PACKING and transpose:
        tiles.multiply(left, right, dst, count, True)
    else:
        tiles.multiply(left, right, dst, count, False)


def _front(cb: CB, tile: int) -> Strip:
    return _within(cb, _claimed(cb, "consumer").front(), tile)


def _back(cb: CB, tile: int) -> Strip:
    return _within(cb, _claimed(cb, "producer").back(), tile)


def _claimed(cb: CB, end: str) -> CB:
    """To unpack from a buffer is to consume it, and to pack into it is to produce."""
    in_compute_thread("a tile operation")
    if not isinstance(cb, CB):
        help = "pass the `CB` itself, where C++ passes its number; for a block, use `store`"
        refuse("E0357", "this takes a circular buffer", help)
    require_known(cb.format, unsigned=cb.format.bits == 32)
    cb._claim(end)
    return cb


def _within(cb: CB, block: Block, tile: int) -> Strip:
    if not isinstance(tile, int):
        refuse("E0357", f"a tile of `{cb._name}` is picked by an integer")
    tile = int(tile)
    if is_constant(tile) and not 0 <= tile < cb.pages:
        help = "tiles are counted from 0, at the read or the write pointer"
        refuse("E0357", f"there is no tile {tile} in `{cb._name}`, which holds {cb.pages}", help)
    if UNPACKING if block._role == "waited" else PACKING:
        end = block._buffer + cb.pages * cb.format.tile_bytes
        message = f"tile {{0}} from this end of `{cb._name}` lies outside the buffer"
        check(
            lambda: tile >= 0 and block.address + tile * cb.format.tile_bytes < end, message, tile
        )
    return Strip(block, tile)


def _strided(cb: CB, block: Block, width: int) -> Block:
    if not 1 <= constant(width, "the width in tiles") <= cb.pages:
        refuse("E0357", f"rows of {width} tiles do not fit `{cb._name}`, which holds {cb.pages}")
    return replace(block, _stride=int(width))


def _broadcast(source: Strip, dim: int) -> int:
    if constant(dim, "`dim`") not in (tiles.COLUMNS, tiles.ROWS, tiles.SCALAR):
        refuse("E0355", "`dim` must be a `BroadcastType`: COL, ROW or SCALAR")
    note_broadcast(source.block, dim)
    return dim
