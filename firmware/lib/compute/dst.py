"""Dst, the registers that hold results, and how the threads take turns with them.

Dst has two halves. The math thread fills one while the pack thread empties the other, and a
semaphore counts the full ones. Tile indices count from the start of a thread's current half.
"""

from ttc.chips import isa
from ttc.chips.registers import DST_OFFSET
from ttc.chips.walks import TILE_ROWS
from ttc.firmware.lib.compute.engine import (
    COMPUTING,
    IDLE,
    PACKING,
    UNPACKING,
    in_compute_thread,
    stall,
)
from ttc.firmware.lib.compute.engine import dst_is_fp32 as dst_is_fp32
from ttc.lang.intrinsics import is_constant, refuse, state

FULL_HALVES = 1 << 1  # semaphores, as their bits
PACKS_DONE = 1 << 2

HALF_ROWS = 512  # the second half starts here in both formats


def dst_tiles() -> int:
    """How many tiles a half of Dst holds."""
    return 4 if dst_is_fp32() else 8


def first_row(tile: int) -> int:
    """Where a tile of the current half starts."""
    if is_constant(tile) and not 0 <= tile < dst_tiles():
        refuse(
            "E0352",
            f"there is no tile {tile} in Dst",
            f"a kernel has tiles 0 to {dst_tiles() - 1}: 8 tiles, or 4 with `fp32_accumulate`",
        )
    if not is_constant(tile):
        assert 0 <= tile < dst_tiles(), "no such tile in Dst"
    return _half()[0] + tile * TILE_ROWS


def select_row(row: int) -> None:
    """Make the matrix unit and the vector unit count Dst's rows from `row`."""
    isa.SETC16(word=DST_OFFSET, value=row)


def select_tile(tile: int) -> None:
    select_row(first_row(tile))


def reduced_tiles() -> list[int]:
    """One bit for each tile of the current half that holds the result of a reduction."""
    return state("reduced tiles")


def tile_regs_acquire() -> None:
    """Wait for a free half of Dst, and clear it."""
    in_compute_thread("`tile_regs_acquire`")
    if COMPUTING:
        blocked = isa.BLOCK_MATRIX | isa.BLOCK_VECTOR | isa.BLOCK_SYNC
        isa.SEMWAIT(semaphores=FULL_HALVES, until=isa.NOT_FULL, blocked=blocked)
        isa.ZEROACC(mode=isa.CLEAR_HALF, dst=_half()[0] >> 9)
        reduced_tiles()[0] = 0


def tile_regs_commit() -> None:
    """Hand the half that was acquired to the packers."""
    in_compute_thread("`tile_regs_commit`")
    if COMPUTING:
        stall(isa.BLOCK_MATRIX | isa.BLOCK_VECTOR, IDLE.matrix | IDLE.vector)
        isa.SEMPOST(semaphores=FULL_HALVES)
        _half()[0] ^= HALF_ROWS


def tile_regs_wait() -> None:
    """Wait until a half of Dst has been committed."""
    in_compute_thread("`tile_regs_wait`")
    if PACKING:
        blocked = isa.BLOCK_TRANSFERS | isa.BLOCK_SYNC
        isa.SEMWAIT(semaphores=FULL_HALVES, until=isa.NOT_ZERO, blocked=blocked)


def tile_regs_release() -> None:
    """Give the half that was packed back to the math thread."""
    in_compute_thread("`tile_regs_release`")
    if PACKING:
        stall(isa.BLOCK_TRANSFERS, IDLE.packers)
        isa.SEMGET(semaphores=FULL_HALVES)
        _half()[0] ^= HALF_ROWS


def await_packs() -> None:
    """Hold the unpackers back until all that was packed so far is in L1.

    The other direction needs no wait: a tile is packed only after the math thread has used up
    every tile that was unpacked before it.
    """
    if PACKING:
        blocked = isa.BLOCK_SYNC
        isa.SEMWAIT(semaphores=PACKS_DONE, until=isa.NOT_FULL, blocked=blocked)
        stall(isa.BLOCK_TRANSFERS, IDLE.packers)
        isa.SEMPOST(semaphores=PACKS_DONE)
    if UNPACKING:
        blocked = isa.BLOCK_TRANSFERS | isa.BLOCK_SYNC
        isa.SEMWAIT(semaphores=PACKS_DONE, until=isa.NOT_ZERO, blocked=blocked)
        isa.SEMGET(semaphores=PACKS_DONE)


def _half() -> list[int]:
    return state("Dst half")
