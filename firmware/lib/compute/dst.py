"""Dst, the registers that hold results, and how the threads take turns with them.

Dst has two halves. The math thread fills one while the pack thread empties the other, and a
semaphore counts the full ones. Tile indices count from the start of a thread's current half.
"""

from ttc.chips import isa
from ttc.chips.addr_mods import TILE_ROWS
from ttc.chips.registers import DEST_TARGET_REG_CFG_MATH_Offset
from ttc.firmware.lib.compute.engine import (
    COMPUTING,
    IDLE,
    PACKING,
    UNPACKING,
    dst_is_fp32,
    in_compute_thread,
    stall,
)
from ttc.firmware.lib.hardware import receive_word, send_word
from ttc.firmware.lib.watcher import check
from ttc.lang.intrinsics import TARGET, is_constant, refuse, state
from ttc.lang.kernel import func
from ttc.lang.planning import note_dst

FULL_HALVES = 1 << 1  # semaphores, as their bits
PACKS_DONE = 1 << 2
DST_LENT = 1 << 7

HALF_ROWS = 512  # the second half starts here in both formats


def dst_tiles() -> int:
    """How many tiles a half of Dst holds."""
    return 4 if dst_is_fp32() else 8


def first_row(tile: int, further: int = 0) -> int:
    """Where tile `tile + further` of the current half starts."""
    if not isinstance(tile, int):
        refuse("E0352", "a tile of Dst is picked by an integer")
    tile = int(tile) + further
    if is_constant(tile) and not 0 <= tile < dst_tiles():
        refuse(
            "E0352",
            f"there is no tile {tile} in Dst",
            f"this kernel has tiles 0 to {dst_tiles() - 1}: Dst holds 8 in bf16, and 4 with "
            "`fp32_accumulate`, which an fp32 buffer turns on unless it is set to False",
        )
    check(lambda: 0 <= tile < dst_tiles(), "there is no tile {0} in Dst", tile)
    first, last = ("wait", "release") if PACKING else ("acquire", "commit")
    message = f"this uses Dst outside `tile_regs_{first}` ... `tile_regs_{last}`"
    check(lambda: _held()[0] == 1, message)
    return _half()[0] + tile * TILE_ROWS


def select_row(row: int) -> None:
    """Make the FPU and the SFPU count Dst's rows from `row`."""
    isa.SETC16(setc16_reg=DEST_TARGET_REG_CFG_MATH_Offset, setc16_value=row)


def select_tile(tile: int) -> None:
    """As `select_row`, by a tile of the current half."""
    select_row(first_row(tile))


def reduced_tiles() -> list[int]:
    """One bit for each tile of the current half that may hold the result of a reduction."""
    return state("reduced tiles")


def tile_regs_acquire() -> None:
    """Wait for a free half of Dst, and clear it."""
    in_compute_thread("`tile_regs_acquire`")
    note_dst(None, None)
    if COMPUTING:
        _take_turn(1, "this acquires Dst again before `tile_regs_commit`")
        _acquire()


@func(inline=False)
def _acquire() -> None:
    blocked = isa.STALL_MATH | isa.STALL_SFPU | isa.STALL_SYNC
    isa.SEMWAIT(sem_sel=FULL_HALVES, wait_sem_cond=isa.NOT_FULL, stall_res=blocked)
    isa.ZEROACC(clear_mode=isa.CLEAR_HALF, dst=_half()[0] >> 9)
    reduced_tiles()[0] = 0


def tile_regs_commit() -> None:
    """Hand the half that was acquired to the packers."""
    in_compute_thread("`tile_regs_commit`")
    if COMPUTING:
        _take_turn(0, "this commits Dst with no `tile_regs_acquire` before it")
        _commit()


@func(inline=False)
def _commit() -> None:
    stall(isa.STALL_MATH | isa.STALL_SFPU, IDLE.fpu | IDLE.sfpu)
    isa.SEMPOST(sem_sel=FULL_HALVES)
    _half()[0] ^= HALF_ROWS


def tile_regs_wait() -> None:
    """Wait until a half of Dst has been committed."""
    in_compute_thread("`tile_regs_wait`")
    if PACKING:
        _take_turn(1, "this waits for Dst again before `tile_regs_release`")
        blocked = isa.STALL_TDMA | isa.STALL_SYNC
        isa.SEMWAIT(sem_sel=FULL_HALVES, wait_sem_cond=isa.NOT_ZERO, stall_res=blocked)


def tile_regs_release() -> None:
    """Give the half that was packed back to the math thread."""
    in_compute_thread("`tile_regs_release`")
    if PACKING:
        _take_turn(0, "this releases Dst with no `tile_regs_wait` before it")
        _release()


@func(inline=False)
def _release() -> None:
    stall(isa.STALL_TDMA, IDLE.packers)
    isa.SEMGET(sem_sel=FULL_HALVES)
    _half()[0] ^= HALF_ROWS


@func(inline=False)
def lend_dst(row: int) -> None:
    """Let unpacker A write to Dst at `row`, and hold the FPU and the SFPU back until it has."""
    send_word("trisc0", row)
    receive_word("trisc0")  # words that overflow a mailbox clog buffers that the RISCs share
    stall(isa.STALL_MATH | isa.STALL_SFPU, IDLE.fpu | IDLE.sfpu)
    isa.SEMPOST(sem_sel=DST_LENT)
    blocked = isa.STALL_MATH | isa.STALL_SFPU | isa.STALL_SYNC
    isa.SEMWAIT(sem_sel=DST_LENT, wait_sem_cond=isa.NOT_FULL, stall_res=blocked)


def lent_row() -> int:
    """What the math thread has given to `lend_dst`."""
    row = receive_word("trisc1")
    send_word("trisc1", 0)
    return row


def borrow_dst() -> None:
    """Hold the unpackers back until `lend_dst`."""
    blocked = isa.STALL_TDMA | isa.STALL_SYNC
    isa.SEMWAIT(sem_sel=DST_LENT, wait_sem_cond=isa.NOT_ZERO, stall_res=blocked)


def return_dst() -> None:
    """Let the math thread go on, once unpacker A has finished."""
    stall(isa.STALL_CFG, IDLE.unpacker_a)
    isa.SEMGET(sem_sel=DST_LENT)


def order_locals(read: int, written: int) -> None:
    """Before a store: `await_packs`, if one of the `Local`s that it reads has been `written` since.

    Each `Local` has a bit.
    """
    if not COMPUTING:
        _order_locals(read, written)


@func(inline=False)
def _order_locals(read: int, written: int) -> None:
    if _unfinished()[0] & read:
        await_packs()
    _unfinished()[0] |= written


def await_packs() -> None:
    """Hold the unpackers back until all that was packed so far is in L1.

    The other direction needs no wait: a tile is packed only after the math thread has used up
    every tile that was unpacked before it.
    """
    if not COMPUTING:
        _unfinished()[0] = 0
    if PACKING:
        isa.SEMWAIT(sem_sel=PACKS_DONE, wait_sem_cond=isa.NOT_FULL, stall_res=isa.STALL_SYNC)
        stall(isa.STALL_TDMA, IDLE.packers)
        isa.SEMPOST(sem_sel=PACKS_DONE)
    if UNPACKING:
        blocked = isa.STALL_TDMA | isa.STALL_SYNC
        isa.SEMWAIT(sem_sel=PACKS_DONE, wait_sem_cond=isa.NOT_ZERO, stall_res=blocked)
        isa.SEMGET(sem_sel=PACKS_DONE)


def _take_turn(held: int, mistake: str) -> None:
    if TARGET.watcher:
        check(lambda: _held()[0] != held, mistake)
        _held()[0] = held


def _unfinished() -> list[int]:
    return state("unfinished packs")


def _held() -> list[int]:
    return state("Dst held")


def _half() -> list[int]:
    return state("Dst half")
