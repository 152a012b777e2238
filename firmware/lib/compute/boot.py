"""The part of the engines' set-up that is the same for every kernel, and so is firmware."""

from ttc.chips import isa, registers
from ttc.chips.addr_mods import FACE_ROWS, LAST_MODE
from ttc.firmware.lib.compute import matrix, pack, unpack
from ttc.firmware.lib.compute.dst import FULL_HALVES, PACKS_DONE
from ttc.firmware.lib.compute.engine import COMPUTING, PACKING, UNPACKING, WORDS
from ttc.firmware.lib.sfpu.boot import boot_sfpu
from ttc.lang.intrinsics import TARGET, consume, encode, load, store
from ttc.lang.kernel import unroll

_UNCOMPRESSED = 1
_FULL_SPEED = 2


def boot() -> None:
    """Once, on each TRISC: the settings that no kernel changes."""
    isa.SETC16(setc16_reg=registers.CONFIG_BANK, setc16_value=0)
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
        isa.SETRWC(bit_mask=isa.ALL_COUNTERS)
        matrix.set_dst_format(False)
        matrix.set_steps(matrix.PLAIN_STEPS)
    if PACKING:
        pack.set_format(*pack.PLAIN_FORMAT)
        pack.set_accumulation(False)


def _boot_unpackers() -> None:
    for words in unroll(WORDS.unpackers):
        _configure(words.descriptor, unpack.FACE_SIZE << 16 | _UNCOMPRESSED << 4)
        _configure(words.descriptor + 1, 4 << 16 | 1)  # four planes of one row: the faces
        _configure(words.output, _FULL_SPEED << 4)
        _configure(words.output + 1, _UNCOMPRESSED)
    _configure(WORDS.src_a_start, unpack.start_of_row(0))
    _configure(WORDS.src_a_counted.word, 1 << WORDS.src_a_counted.shift)
    isa.SETC16(setc16_reg=WORDS.src_a_addressing, setc16_value=unpack.BY_ADDRESS)
    isa.SETC16(setc16_reg=WORDS.unpack_context, setc16_value=0)
    _zero_counters(isa.UNPACKER_A | isa.UNPACKER_B)
    unpack.set_span(unpack.A, 0, unpack.TILE_SIZE)
    unpack.set_span(unpack.B, 0, unpack.TILE_SIZE)
    _program_mop(unpack.half_row_word(), encode(isa.NOP))


def _boot_math() -> None:
    for mode in unroll(range(len(WORDS.dst_steps))):
        isa.SETC16(
            setc16_reg=WORDS.dst_steps[mode], setc16_value=1 << 13 if mode == LAST_MODE else 0
        )
    for word in unroll(WORDS.implied_formats):
        isa.SETC16(setc16_reg=word, setc16_value=1)
    boot_sfpu()
    _program_mop(*matrix.record_matmuls())


def _boot_packers() -> None:
    for face in unroll(range(len(WORDS.packers))):
        words = WORDS.packers[face]
        # From a face's line of bfp8 exponents, past the others and the faces before, to its own.
        _configure(words.sections, (4 - face + face * FACE_ROWS) << 16)
        _configure(words.address, 0)
        _configure(words.formats, _UNCOMPRESSED)
        _configure(words.counters, FACE_ROWS << 8)
        _configure(words.first_row, face * FACE_ROWS)
    _configure(WORDS.pack_columns, 0xFFFF)
    isa.SETC16(setc16_reg=WORDS.pack_step, setc16_value=pack.ROWS_AT_ONCE)
    _zero_counters(isa.PACKERS)
    pack.set_span(pack.SPAN)
    if TARGET.blackhole:
        _program_mop(encode(isa.PACR), encode(isa.PACR, last=1))


def _configure(word: int, value: int) -> None:
    store(registers.CONFIG_BASE + 4 * word, value)


def _zero_counters(units: int) -> None:
    isa.SETADCXY(cnt_set_mask=units, bit_mask=isa.ALL_COUNTERS)
    isa.SETADCZW(cnt_set_mask=units, bit_mask=isa.ALL_COUNTERS)


def _program_mop(usual: int, skipped: int) -> None:
    """Make MOP repeat the word `usual`, and `skipped` where its `skip` has a bit set."""
    store(registers.MOP_CONFIG_BASE + 4 * 1, 0)  # one word to a round
    store(registers.MOP_CONFIG_BASE + 4 * 3, usual)
    store(registers.MOP_CONFIG_BASE + 4 * 7, skipped)
    isa.MOP_CFG(zmask_hi16=0)
