"""The part of the engines' set-up that is the same for every kernel, and so is firmware."""

from ttc.chips import isa, registers
from ttc.chips.addr_mods import FACE_ROWS, LAST_MOD
from ttc.firmware.lib.compute import matrix, pack, unpack
from ttc.firmware.lib.compute.dst import DST_LENT, FULL_HALVES, PACKS_DONE
from ttc.firmware.lib.compute.engine import (
    COMPUTING,
    FEATURES,
    PACKING,
    UNPACKING,
    WORDS,
)
from ttc.firmware.lib.sfpu.boot import boot_sfpu
from ttc.lang.intrinsics import consume, encode, load, store
from ttc.lang.kernel import unroll

_FULL_SPEED = 2
_NEXT_PHASE = 1 << 13


def boot() -> None:
    """Once, on each TRISC: the settings that no kernel changes."""
    isa.SETC16(setc16_reg=registers.CFG_STATE_ID_StateID, setc16_value=0)
    if UNPACKING:
        _boot_unpackers()
    if COMPUTING:
        _boot_math()
    if PACKING:
        _boot_packers()
    consume(load(registers.CONFIG_BASE))  # stores since have pushed the settings out ahead of it


def reset() -> None:
    """Before each kernel: the settings that `engine.need` counts on, which suit a bf16 add."""
    if UNPACKING:
        unpack.set_format(unpack.A, *unpack.PLAIN_FORMAT)
        unpack.set_format(unpack.B, *unpack.PLAIN_FORMAT)
        unpack.set_rows(*unpack.PLAIN_ROWS)
    if COMPUTING:
        isa.SEMINIT(sem_sel=FULL_HALVES, max_value=2)
        isa.SEMINIT(sem_sel=PACKS_DONE, max_value=2)
        isa.SEMINIT(sem_sel=DST_LENT, max_value=1)
        isa.SETRWC(bit_mask=isa.ALL_COUNTERS)
        matrix.set_dst_format(False)
        matrix.set_addr_mods(matrix.PLAIN_ADDR_MODS)
    if PACKING:
        pack.set_format(*pack.PLAIN_FORMAT)
        pack.set_accumulation(False)


def _boot_unpackers() -> None:
    for unpacker in unroll(WORDS.unpackers):
        _configure(
            (unpacker.IsUncompressed, 1),
            (unpacker.XDim, unpack.FACE_SIZE),
            (unpacker.YDim, 1),
            (unpacker.ZDim, 4),  # the faces
            (unpacker.Throttle_mode, _FULL_SPEED),
            (unpacker.Disable_zero_compress_cntx0, 1),
        )
    _configure(
        (WORDS.THCON_SEC0_REG5_Dest_cntx0_address, unpack.start_of_row(0)),
        (WORDS.UNP0_ADD_DEST_ADDR_CNTR_add_dest_addr_cntr, 1),
    )
    isa.SETC16(setc16_reg=WORDS.SRCA_SET, setc16_value=unpack.BY_ADDRESS)
    isa.SETC16(setc16_reg=WORDS.UNPACK_MISC_CFG, setc16_value=0)
    _zero_counters(isa.UNPACKER_A | isa.UNPACKER_B)
    unpack.set_span(unpack.A, 0, unpack.TILE_SIZE)
    unpack.set_span(unpack.B, 0, unpack.TILE_SIZE)
    _program_mop(unpack.half_row_word(), encode(isa.NOP))


def _boot_math() -> None:
    for mod, word in unroll(enumerate(WORDS.ADDR_MOD_DST)):
        isa.SETC16(setc16_reg=word, setc16_value=_NEXT_PHASE if mod == LAST_MOD else 0)
    for word in unroll(WORDS.DISABLE_IMPLIED_SRC_FMT):
        isa.SETC16(setc16_reg=word, setc16_value=1)
    _configure((registers.ALU_ACC_CTRL_Zero_Flag_disabled_src, 0))
    boot_sfpu()


def _boot_packers() -> None:
    for face, packer in unroll(enumerate(WORDS.packers)):
        _configure(
            (packer.Exp_section_size, 4),
            (packer.L1_Dest_addr, 0),
            (packer.Disable_zero_compress, 1),
            (packer.pack_reads_per_xy_plane, FACE_ROWS),
            (packer.Offset, face * FACE_ROWS),
        )
    _configure((WORDS.PCK_EDGE_OFFSET_SEC0_mask, 0xFFFF))
    isa.SETC16(setc16_reg=WORDS.ADDR_MOD_PACK[0], setc16_value=pack.ROWS_AT_ONCE)
    _zero_counters(isa.PACKERS)
    pack.set_span(pack.SPAN)
    if FEATURES.packs_by_rows:
        _program_mop(encode(isa.PACR), encode(isa.PACR, last=1))


def _configure(*settings: tuple[registers.Setting, int]) -> None:
    for word, value in unroll(registers.word_writes(*settings)):
        store(registers.CONFIG_BASE + 4 * word, value)


def _zero_counters(units: int) -> None:
    isa.SETADCXY(cnt_set_mask=units, bit_mask=isa.ALL_COUNTERS)
    isa.SETADCZW(cnt_set_mask=units, bit_mask=isa.ALL_COUNTERS)


def _program_mop(usual: int, skipped: int) -> None:
    """Make MOP repeat the word `usual`, and `skipped` where its `zmask` has a bit set."""
    store(registers.MOP_CONFIG_BASE + 4 * 1, 0)  # one word to a round
    store(registers.MOP_CONFIG_BASE + 4 * 3, usual)
    store(registers.MOP_CONFIG_BASE + 4 * 7, skipped)
    isa.MOP_CFG(zmask_hi16=0)
