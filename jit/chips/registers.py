"""Where the Tensix engines keep their settings.

Config words are 32 bits and shared by the three threads. Thread words are 16 bits, private to a
thread, and written by SETC16. A tuple has one entry for each unpacker, packer or address mode.
"""

from typing import NamedTuple

CONFIG_BASE = 0xFFEF0000  # config word n is at this address + 4 * n
MOP_CONFIG_BASE = 0xFFB80000  # nine words, private to each TRISC

TF32 = 4  # the code of a format that only SrcA and SrcB hold


class Setting(NamedTuple):
    """Some bits of a config word."""

    word: int
    shift: int
    width: int


SRC_A_FORMAT = Setting(1, 17, 4)
SRC_B_FORMAT = Setting(1, 21, 4)
PACK_READ_FORMAT = Setting(1, 25, 4)
WIDE_DST = Setting(1, 29, 2)  # one bit for the matrix unit, one for the vector unit


class Unpacker(NamedTuple):
    """The config words of one unpacker."""

    descriptor: int  # input format 0, uncompressed 4, row length 16; next word: rows 0, planes 16
    output: int  # format 0, speed 4, transpose faces 8; next word: uncompressed 0, to Dst 4
    address: int


class Packer(NamedTuple):
    """The config words of one packer."""

    sections: int  # size of the exponents, in units of 16 bytes, at bit 16
    address: int
    formats: int  # uncompressed 0, output 4, input 8
    accumulate: tuple[Setting, Setting]  # add to L1; do not flag faces that are all zeros
    counters: int  # rows in a face, at bit 8
    first_row: int


class Registers(NamedTuple):
    unpackers: tuple[Unpacker, Unpacker]
    src_a_start: int
    src_a_row_length: int  # takes the place of the descriptor's
    src_a_counted: Setting  # whether the output counters move the place in SrcA
    src_a_stride: Setting  # bytes for each step of the output's Y counter
    packers: tuple[Packer, ...]
    pack_stride: Setting  # bytes for each step of the input's Y counter
    pack_wide: Setting
    pack_columns: int  # a mask

    # Thread words.
    src_a_addressing: int
    unpack_context: int
    source_steps: tuple[int, ...]  # SrcA 0, SrcB 8
    dst_steps: tuple[int, ...]  # Dst 0, fidelity 13
    pack_step: int  # input's Y 0
    implied_formats: tuple[int, ...]  # 1 makes the matrix unit heed SRC_A_FORMAT and SRC_B_FORMAT


CONFIG_BANK, DST_OFFSET = 0, 1  # thread words on both chips

REGISTERS = {
    "wormhole": Registers(
        unpackers=(Unpacker(52, 60, 64), Unpacker(92, 100, 104)),
        src_a_start=72,
        src_a_row_length=74,
        src_a_counted=Setting(41, 8, 1),
        src_a_stride=Setting(44, 12, 12),
        packers=tuple(
            Packer(
                word,
                word + 1,
                word + 2,
                (Setting(word + 3, 21, 1), Setting(word + 3, 22, 1)),
                24 + i,
                152 + i,
            )
            for i, word in enumerate((56, 84, 96, 124))
        ),
        pack_stride=Setting(8, 12, 12),
        pack_wide=Setting(14, 0, 1),
        pack_columns=20,
        src_a_addressing=3,
        unpack_context=39,
        source_steps=(7, 9, 11, 13),
        dst_steps=(23, 24, 25, 26),
        pack_step=31,
        implied_formats=(),
    ),
    "blackhole": Registers(
        unpackers=(Unpacker(64, 72, 76), Unpacker(112, 120, 124)),
        src_a_start=84,
        src_a_row_length=86,
        src_a_counted=Setting(50, 8, 1),
        src_a_stride=Setting(56, 16, 16),
        packers=(Packer(68, 69, 70, (Setting(71, 19, 1), Setting(70, 2, 1)), 28, 180),),
        pack_stride=Setting(12, 16, 16),
        pack_wide=Setting(18, 0, 1),
        pack_columns=24,
        src_a_addressing=5,
        unpack_context=41,
        source_steps=(12, 13, 14, 15),
        dst_steps=(28, 29, 30, 31),
        pack_step=37,
        implied_formats=(2, 3),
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
    return tuple((*place, *change) for place, change in merged.items())
