"""The FPU's instructions that copy, transpose or clear."""

from ttc.sim.compiled import native
from ttc.sim.state import Core
from ttc.sim.tensix import dst
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.formats import TF32
from ttc.sim.tensix.rows import dst_row, source_row
from ttc.sim.tensix.sources import source_format
from ttc.sim.tensix.state import DST, DST_ROWS, SRC_A, SRC_B, Tensix, Thread
from ttc.sim.violations import Illegal


@native
def _read_source(tensix: Tensix, which: int, row: int, count: int, kept: int, mask: int) -> None:
    """Reads rows into `tensix.values`. Clearing bits of `kept` repeats a row or a column."""
    source = tensix.sources[which]
    for index in range(16 * count):
        value = source.banks[source.reading, 16 * row + (index & kept)]
        tensix.values[index] = (
            value & mask if value & 0x7F800000 or tensix.config.keep_denormals else 0
        )


@native
def _write_source(tensix: Tensix, which: int, row: int, count: int, mask: int) -> None:
    source = tensix.sources[which]
    for index in range(16 * count):
        source.banks[source.reading, 16 * row + index] = tensix.values[index] & mask


@native
def move_to_dst(core: Core, thread: Thread, word: int) -> None:
    """MOVA2D and MOVB2D."""
    tensix, which = core.tensix, SRC_A if word >> 24 == op.MOVA2D else SRC_B
    count, kept, mask = 8, 0x7F, -1
    if which == SRC_B:
        mode = word >> core.family.movb2d_mode_shift
        count, kept = 8 if mode & 2 else 4, (0 if mode & 2 else 0x70) | (0 if mode & 1 else 15)
        mask = -1 if source_format(core, thread, SRC_B, SRC_B) == TF32 else -0x10000
    wide, row = source_format(core, thread, SRC_A, which) == TF32, dst_row(thread, word, count)
    first = source_row(thread, which, word >> 17 & 63, count)
    _read_source(tensix, which, first, count, kept, mask)
    dst.write_rows(tensix, row, count, wide)


@native
def move_from_dst(core: Core, thread: Thread, word: int) -> None:
    """MOVD2A and MOVD2B."""
    tensix, which = core.tensix, SRC_A if word >> 24 == op.MOVD2A else SRC_B
    count, precise = 4 if word & 0x2000 else 1, source_format(core, thread, SRC_A, which) == TF32
    if precise and not tensix.config.matrix_fp32:
        raise Illegal("a move from a 16-bit Dst to a source that holds tf32")
    offset = word >> 17 & 63
    if which == SRC_A and thread.rows[SRC_A] + offset >= 64:
        offset -= 64
    dst.read_rows(tensix, dst_row(thread, word, 4), count, tensix.config.matrix_fp32)
    row = source_row(thread, which, offset, 4)
    _write_source(tensix, which, row, count, -0x2000 if precise else -0x10000)


@native
def move_b_to_a(tensix: Tensix, thread: Thread, word: int) -> None:
    """MOVB2A."""
    _read_source(tensix, SRC_B, source_row(thread, SRC_B, word & 63, 4), 4, 0x7F, -1)
    _write_source(tensix, SRC_A, source_row(thread, SRC_A, word >> 17 & 63, 4), 4, -1)


@native
def transpose_b(tensix: Tensix) -> None:
    """Transposes rows 16 to 31 in place."""
    source = tensix.sources[SRC_B]
    face = source.banks[source.reading][256:]
    for i in range(16):
        for j in range(i):
            face[16 * i + j], face[16 * j + i] = face[16 * j + i], face[16 * i + j]


@native
def clear_sources(tensix: Tensix, word: int) -> None:
    """ZEROSRC."""
    for which in range(2):
        source = tensix.sources[which]
        for bank in range(2):
            if word >> which & 1 and (word & 4 or bank == source.reading):
                for index in range(1024):
                    source.banks[bank, index] = 0


@native
def clear_dst(core: Core, thread: Thread, word: int) -> bool:
    """Clears a row, sixteen rows, a half or all. Returns whether the AddrMod applies."""
    tensix, extent, where, wide = core.tensix, word >> 19 & 3, word & 1023, 0
    offset = thread.rows[DST] + thread.config.dst_offset
    count = (1, 16, DST_ROWS // 2, DST_ROWS)[extent]
    first = where * count
    if extent == 0:
        first, wide = first + offset, tensix.config.matrix_fp32
    elif extent == 1 and core.family.clears_wide_rows:
        wide = word >> 18 & 1
        if not tensix.config.clear_absolute and offset & (768 if wide else 512):
            first += 256 if wide else 512
    if first + count > (DST_ROWS // 2 if wide and extent else DST_ROWS):
        raise Illegal("clearing rows past the end of Dst")
    for row in range(first, first + count):
        tensix.dst_cleared[dst.upper_row(row, wide)] = 1
    return extent < 2
