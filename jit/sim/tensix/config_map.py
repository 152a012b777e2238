"""Where each chip keeps the settings of `Config` and `ThreadConfig` in its configuration words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ttc.sim.compiled import Record, layout
from ttc.sim.tensix.state import Config, ConfigWord, ThreadConfig

Path = tuple[str | int, ...]


class _Map:
    def __init__(self, words: Sequence[ConfigWord], record: type[Record]) -> None:
        self._words = words
        # In a record that holds 0, 1, 2 and so on, each field's value is its slot.
        self._slots = np.arange(layout(record).itemsize // 8).view(layout(record))[0]

    def word(
        self, index: int, within: Path = (), refused: int = 0, **fields: tuple[int, int]
    ) -> None:
        """Makes a word writable. Each field is given as its lowest bit and its width."""
        self._words[index].writable = 1
        self._words[index].refused |= refused
        for name, (shift, width) in fields.items():
            self.field(index, (*within, name), shift, width)

    def field(self, index: int, path: Path, shift: int, width: int) -> None:
        slot: Any = self._slots
        for step in path:
            slot = slot[step]
        word = self._words[index]
        word.slots[word.fields], word.shifts[word.fields] = slot, shift
        word.masks[word.fields] = (1 << width) - 1
        word.writable, word.fields = 1, word.fields + 1


def fill_config_words(words: Sequence[ConfigWord], blackhole: bool) -> None:
    """Says which configuration words can be written, and what each sets."""
    config = _Map(words, Config)
    config.word(0, refused=0x4200, override_a_format=(0, 4), override_a=(4, 1))
    config.word(1, refused=0x80007FFF, src_a_format=(17, 4), src_b_format=(21, 4))
    config.word(1, pack_format=(25, 4), matrix_fp32=(29, 1), vector_fp32=(30, 1))
    config.word(2, refused=0x200030, keep_denormals=(0, 1), relu=(2, 2), relu_threshold=(6, 16))
    _map_unpackers(config, blackhole)
    _map_packers(config, blackhole)
    # Writable, and without effect on what is modelled: the second unpack context, the instruction
    # caches and the random seed, among others. Wormhole's 158 to 163 are read at reset.
    inert = (
        (3, 15, 29, 30, 31, 77, 93, 125, 181, 182, 183, 185, 186)
        if blackhole
        else (3, 22, 23, 65, 81, 105, *range(157, 165))
    )
    for index in inert:
        config.word(index)


def _map_unpackers(config: _Map, blackhole: bool) -> None:
    for index, base in enumerate((64, 112) if blackhole else (52, 92)):
        unit = ("unpackers", index)
        config.word(base, unit, refused=0x20, in_format=(0, 4))
        config.word(base + 1, unit, y_size=(0, 8), z_size=(16, 8))
        config.word(base + 8, unit, refused=0xF400, out_format=(0, 4), throttle=(4, 2))
        config.word(base + 9, unit, refused=0x100, uncompressed=(0, 1))
        config.word(base + 12, unit, base=(0, 32))
        strides, width = (56, 16) if blackhole else (44, 12)
        config.word(strides + 2 * index + 1, unit, out_z_stride=(0, width))
        if index == 1:
            config.word(base, unit, x_size=(16, 16))
            config.word(base + 8, refused=0x300)
            continue
        config.word(strides, unit, out_y_stride=(width, width))
        config.word(base + 8, unit, transpose=(8, 1), tilize=(9, 1), row_stride=(16, 12))
        config.word(base + 9, unit, to_dst=(4, 1))
        config.word(base + 20, unit, out_base=(0, 16))
        config.word(base + 22, unit, x_size=(0, 16))
        config.word(base + 28, unit, offset=(0, 16))
        config.word(50 if blackhole else 41, unit, out_base_adds=(8, 1))


def _map_packers(config: _Map, blackhole: bool) -> None:
    if blackhole:
        config.word(12, pack_y_stride=(16, 16))
        config.word(13, pack_z_stride=(0, 16), pack_w_stride=(16, 16))
        config.word(14, pack_out_y_stride=(16, 16))
        config.word(17, refused=0x3FFFF)
        config.word(119, refused=0xFF9FFFFF)
        config.word(220, dst_remapped=(0, 2), clear_absolute=(3, 1))
    else:
        config.word(8, pack_y_stride=(12, 12))
        config.word(9, pack_z_stride=(0, 12), pack_w_stride=(12, 16))
    reading, edges, offsets = (18, 24, 180) if blackhole else (14, 20, 152)
    config.word(reading, refused=0xC, pack_fp32=(0, 1))
    config.word(edges, refused=0x10000)
    for index in range(2):
        config.field(reading + 2 + index, ("row_sets", index), 0, 32)
        config.field(edges + index, ("edge_masks", index), 0, 16)
    for index, base in enumerate((68,) if blackhole else (56, 84, 96, 124)):
        unit = ("packers", index)
        config.word(base, unit, refused=0xFFFF, exponent_section=(16, 16))
        config.word(base + 1, unit, address=(0, 32))
        config.word(base + 2, unit, uncompressed=(0, 1), out_format=(4, 4), in_format=(8, 4))
        adds_header = 1 << (17 if index & 1 else 22)
        config.word(base + 2, refused=adds_header | (0x1FF00A if blackhole else 0x1F00E))
        if blackhole:
            config.word(base + 3, unit, refused=0x17FFFF, accumulate=(19, 1))
        else:
            config.word(base + 3, unit, refused=0x1FFFFF, accumulate=(21, 1))
        config.word(edges, unit, row_set=(17 + 2 * index, 2))
        config.word(edges + 4 + index, unit, refused=1 << 23, plane_rows=(8, 8))
        config.word(offsets + index, unit, refused=0x3F000, dst_offset=(0, 12))


def fill_thread_words(words: Sequence[ConfigWord], blackhole: bool) -> None:
    """The same for the words that SETC16 writes."""
    config = _Map(words, ThreadConfig)
    config.word(0, refused=1)  # the second bank of configuration
    config.word(1, dst_offset=(0, 12))
    if blackhole:
        config.word(2, explicit_a=(0, 1))
        config.word(3, explicit_b=(0, 1))
    else:
        config.word(2, upper_modes=(0, 1))
        config.word(6, fidelity_base=(0, 2))
    config.word(5 if blackhole else 3, refused=3, src_a_by_address=(2, 1))
    config.word(7 if blackhole else 5, keep_valid=(0, 2))
    config.word(41 if blackhole else 39, refused=0xF0F)  # the other unpack contexts
    for mode in range(8):
        config.field(12 + mode if blackhole else 7 + 2 * mode, ("source_modes", mode), 0, 16)
        config.field((28 if blackhole else 23) + mode, ("dst_modes", mode), 0, 16)
        if blackhole:
            config.word(47 + mode, refused=0x1F)
        else:
            config.word(48 + mode, refused=0x1E)
            config.field(48 + mode, ("bias_modes", mode), 0, 1)
    for mode in range(4):
        index = (37 if blackhole else 31) + mode
        config.word(index, refused=0x400)
        config.field(index, ("pack_modes", mode), 0, 16)
