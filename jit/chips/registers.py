"""Where the Tensix engines keep their settings, under the names of tt-metal's cfg_defines.h.

Config words are 32 bits and shared by the three threads. Thread words are 16 bits, private to a
thread, and written whole by SETC16. A tuple has one entry for each unpacker, packer or AddrMod.
"""

from typing import NamedTuple

CONFIG_BASE = 0xFFEF0000  # config word n is at this address + 4 * n
MOP_CONFIG_BASE = 0xFFB80000  # nine words, private to each TRISC

TF32 = 4  # the code of a format that only SrcA and SrcB hold


class Setting(NamedTuple):
    """Some bits of a config word."""

    word: int
    shift: int = 0
    width: int = 32


ALU_FORMAT_SPEC_REG0_SrcA = Setting(1, 17, 4)
ALU_FORMAT_SPEC_REG1_SrcB = Setting(1, 21, 4)
ALU_FORMAT_SPEC_REG2_Dstacc = Setting(1, 25, 4)
ALU_ACC_CTRL_Fp32_enabled = Setting(1, 29, 1)
ALU_ACC_CTRL_SFPU_Fp32_enabled = Setting(1, 30, 1)
ALU_ACC_CTRL_Zero_Flag_disabled_src = Setting(2, 0, 1)

CFG_STATE_ID_StateID, DEST_TARGET_REG_CFG_MATH_Offset = 0, 1  # thread words


class Unpacker(NamedTuple):
    """THCON_SECn_REG0, which is the tile descriptor, REG2 and REG3."""

    InDataFormat: Setting
    IsUncompressed: Setting
    XDim: Setting
    YDim: Setting
    ZDim: Setting
    Out_data_format: Setting
    Throttle_mode: Setting
    Haloize_mode: Setting  # transposes each face
    Disable_zero_compress_cntx0: Setting
    Unpack_if_sel_cntx0: Setting  # unpacks to Dst
    Base_address: Setting


def _unpacker(reg0: int, reg2: int, reg3: int) -> Unpacker:
    return Unpacker(
        InDataFormat=Setting(reg0, 0, 4),
        IsUncompressed=Setting(reg0, 4, 1),
        XDim=Setting(reg0, 16, 16),
        YDim=Setting(reg0 + 1, 0, 8),
        ZDim=Setting(reg0 + 1, 16, 8),
        Out_data_format=Setting(reg2, 0, 4),
        Throttle_mode=Setting(reg2, 4, 2),
        Haloize_mode=Setting(reg2, 8, 1),
        Disable_zero_compress_cntx0=Setting(reg2 + 1, 0, 1),
        Unpack_if_sel_cntx0=Setting(reg2 + 1, 4, 1),
        Base_address=Setting(reg3),
    )


class Packer(NamedTuple):
    """THCON_SECn_REG1 or REG8, and the packer's PACK_COUNTERS and DEST_TARGET_REG_CFG_PACK."""

    Exp_section_size: Setting  # in lines of 16 bytes
    L1_Dest_addr: Setting
    Disable_zero_compress: Setting
    Out_data_format: Setting
    In_data_format: Setting
    Pack_L1_Acc: Setting
    Disable_pack_zero_flags: Setting
    pack_reads_per_xy_plane: Setting  # rows in a face
    Offset: Setting  # its first row of Dst


def _packer(word: int, l1_acc: Setting, zero_flags: Setting, counters: int, target: int) -> Packer:
    return Packer(
        Exp_section_size=Setting(word, 16, 16),
        L1_Dest_addr=Setting(word + 1),
        Disable_zero_compress=Setting(word + 2, 0, 1),
        Out_data_format=Setting(word + 2, 4, 4),
        In_data_format=Setting(word + 2, 8, 4),
        Pack_L1_Acc=l1_acc,
        Disable_pack_zero_flags=zero_flags,
        pack_reads_per_xy_plane=Setting(counters, 8, 8),
        Offset=Setting(target, 0, 12),
    )


class Registers(NamedTuple):
    """The settings whose words differ between the families."""

    unpackers: tuple[Unpacker, Unpacker]
    THCON_SEC0_REG5_Dest_cntx0_address: Setting  # where unpacker A starts to write
    THCON_SEC0_REG5_Tile_x_dim_cntx0: Setting  # stands in for its XDim
    UNP0_ADD_DEST_ADDR_CNTR_add_dest_addr_cntr: Setting  # its output counters move that start
    UNP0_ADDR_CTRL_XY_REG_1_Ystride: Setting  # bytes for each step of its output's Y counter
    packers: tuple[Packer, ...]
    PCK0_ADDR_CTRL_XY_REG_0_Ystride: Setting  # bytes for each step of the input's Y counter
    PCK0_ADDR_CTRL_ZW_REG_0_Zstride: Setting
    PCK_DEST_RD_CTRL_Read_32b_data: Setting
    PCK_EDGE_OFFSET_SEC0_mask: Setting  # the columns to keep

    # Thread words, with the lowest bit of each field that ttc sets.
    SRCA_SET: int  # SetOvrdWithAddr 2
    UNPACK_MISC_CFG: int
    ADDR_MOD_AB: tuple[int, ...]  # SrcAIncr 0, SrcBIncr 8
    ADDR_MOD_DST: tuple[int, ...]  # FidelityIncr 13
    ADDR_MOD_PACK: tuple[int, ...]  # YsrcIncr 0, YsrcCR 4, ZsrcIncr 12
    DISABLE_IMPLIED_SRC_FMT: tuple[int, ...]  # SRCA, SRCB: 1 makes the FPU heed ALU_FORMAT_SPEC


REGISTERS = {
    "wormhole": Registers(
        unpackers=(_unpacker(52, 60, 64), _unpacker(92, 100, 104)),
        THCON_SEC0_REG5_Dest_cntx0_address=Setting(72, 0, 16),
        THCON_SEC0_REG5_Tile_x_dim_cntx0=Setting(74, 0, 16),
        UNP0_ADD_DEST_ADDR_CNTR_add_dest_addr_cntr=Setting(41, 8, 1),
        UNP0_ADDR_CTRL_XY_REG_1_Ystride=Setting(44, 12, 12),
        packers=tuple(
            _packer(word, Setting(word + 3, 21, 1), Setting(word + 3, 22, 1), 24 + i, 152 + i)
            for i, word in enumerate((56, 84, 96, 124))
        ),
        PCK0_ADDR_CTRL_XY_REG_0_Ystride=Setting(8, 12, 12),
        PCK0_ADDR_CTRL_ZW_REG_0_Zstride=Setting(9, 0, 12),
        PCK_DEST_RD_CTRL_Read_32b_data=Setting(14, 0, 1),
        PCK_EDGE_OFFSET_SEC0_mask=Setting(20, 0, 16),
        SRCA_SET=3,
        UNPACK_MISC_CFG=39,
        ADDR_MOD_AB=(7, 9, 11, 13),
        ADDR_MOD_DST=(23, 24, 25, 26),
        ADDR_MOD_PACK=(31, 32, 33, 34),
        DISABLE_IMPLIED_SRC_FMT=(),
    ),
    "blackhole": Registers(
        unpackers=(_unpacker(64, 72, 76), _unpacker(112, 120, 124)),
        THCON_SEC0_REG5_Dest_cntx0_address=Setting(84, 0, 16),
        THCON_SEC0_REG5_Tile_x_dim_cntx0=Setting(86, 0, 16),
        UNP0_ADD_DEST_ADDR_CNTR_add_dest_addr_cntr=Setting(50, 8, 1),
        UNP0_ADDR_CTRL_XY_REG_1_Ystride=Setting(56, 16, 16),
        packers=(_packer(68, Setting(71, 19, 1), Setting(70, 2, 1), 28, 180),),
        PCK0_ADDR_CTRL_XY_REG_0_Ystride=Setting(12, 16, 16),
        PCK0_ADDR_CTRL_ZW_REG_0_Zstride=Setting(13, 0, 16),
        PCK_DEST_RD_CTRL_Read_32b_data=Setting(18, 0, 1),
        PCK_EDGE_OFFSET_SEC0_mask=Setting(24, 0, 16),
        SRCA_SET=5,
        UNPACK_MISC_CFG=41,
        ADDR_MOD_AB=(12, 13, 14, 15),
        ADDR_MOD_DST=(28, 29, 30, 31),
        ADDR_MOD_PACK=(37, 38, 39, 40),
        DISABLE_IMPLIED_SRC_FMT=(2, 3),
    ),
}


def byte_writes(*changes: tuple[Setting, int]) -> tuple[tuple[int, int, int, int], ...]:
    """The fewest (word, byte, mask, value) that give each setting its value."""
    merged: dict[tuple[int, int], tuple[int, int]] = {}
    for (word, shift, width), value in changes:
        for byte in range(4):
            if mask := ((1 << width) - 1) << shift >> 8 * byte & 0xFF:
                old_mask, old_value = merged.get((word, byte), (0, 0))
                merged[word, byte] = old_mask | mask, old_value | value << shift >> 8 * byte & mask
    return tuple((*where, *change) for where, change in merged.items())


def word_writes(*changes: tuple[Setting, int]) -> tuple[tuple[int, int], ...]:
    """The (word, value) that give each setting its value, and the rest of its word zero."""
    merged: dict[int, int] = {}
    for (word, shift, _), value in changes:
        merged[word] = merged.get(word, 0) | value << shift
    return tuple(merged.items())
