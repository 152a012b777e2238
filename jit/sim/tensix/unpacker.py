"""The two unpackers, which convert values in L1 and put them in SrcA, SrcB or Dst."""

from ttc.sim.compiled import leading_zeros, native
from ttc.sim.hazards import check_read
from ttc.sim.state import Core
from ttc.sim.tensix import dst
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.counters import step_unpacker
from ttc.sim.tensix.floats import flushed
from ttc.sim.tensix.formats import BF16, BFP4, BFP8, FP32, INT32, TF32, UINT16, bytes_of, value_size
from ttc.sim.tensix.sources import hand_over
from ttc.sim.tensix.state import SRC_A, Thread, UnpackerConfig, W, X, Y, Z
from ttc.sim.violations import Illegal, Unmodelled


@native
def _from_bfp8(byte: int, exponent: int) -> int:
    magnitude = byte & 127
    if not magnitude:
        return 0xFF800000 if byte & 128 else 0
    zeros = leading_zeros(magnitude) - 25
    return (byte & 128) << 24 | (exponent - zeros & 255) << 23 | (magnitude << zeros & 63) << 17


@native
def _check(thread: Thread, config: UnpackerConfig) -> None:
    source, result = config.in_format, config.out_format
    if config.to_dst:
        modelled = (source == FP32 and (result in (FP32, TF32))) or source == result == INT32
    elif source == FP32:
        modelled = result in (TF32, BF16)
    else:
        modelled = source == result and (source in (BF16, BFP8, BFP4, UINT16))
    if not modelled:
        raise Unmodelled("unpacking between these formats")
    if not config.uncompressed or (config.row_stride & 15 and not config.tilize):
        raise Unmodelled("unpacking compressed or shifted rows")
    if (config.out_y_stride | config.out_z_stride) & value_size(result) - 1:
        raise Unmodelled("an unpacker's stride that is not a whole number of values")
    if config.to_dst == thread.config.src_a_by_address or (config.to_dst and config.transpose):
        raise Illegal("the unpacker's settings disagree on whether it fills a source or Dst")


@native
def _read_rows(
    core: Core, config: UnpackerConfig, address: int, count: int, exponents: int
) -> None:
    """Converts up to a face into `tensix.values`. `exponents` is an address times 16."""
    values, format = core.tensix.values[:count], config.in_format
    core.subject = address
    if max(address + bytes_of(count, format), exponents + count >> 4) > core.l1_size:
        raise Illegal("unpacking from past the end of L1")
    check_read(core, address, bytes_of(count, format))
    if format == BF16:
        halves = core.l1_halves[address >> 1 :][:count]
        for index in range(count):
            values[index] = halves[index] << 16
    elif format == BFP8:
        for index in range(count):
            values[index] = _from_bfp8(core.l1[address + index], core.l1[exponents + index >> 4])
    elif format == BFP4:
        for index in range(count):
            byte = core.l1[address + (index >> 1)] << 4 - 4 * (index & 1) & 0xF0
            values[index] = _from_bfp8(byte, core.l1[exponents + index >> 4])
    elif format == UINT16:
        for index in range(count):
            values[index] = dst.from_cell(core.l1_halves[(address >> 1) + index])
    else:
        for index in range(count):
            value = core.l1_words[(address >> 2) + index]
            if not config.to_dst:
                value = value & -0x2000 if config.out_format == TF32 else flushed(value) & -0x10000
            values[index] = value


@native
def _write_rows(core: Core, which: int, row: int, count: int) -> None:
    tensix, config = core.tensix, core.tensix.config.unpackers[which]
    if config.to_dst and row < 1024:
        for column in range(count):
            dst.write_value(tensix, row, column, 1, tensix.values[column])
        return
    if row >= 64 and (config.to_dst or which != SRC_A or not core.family.wraps_src_a):
        raise Illegal("unpacking past the last row")
    source, row = tensix.sources[which], row & 63
    bank = source.banks[source.filling]
    if config.transpose:
        for column in range(count):
            bank[16 * (row & 48 | column) + (row & 15)] = tensix.values[column]
    else:
        cells, values = bank[16 * row :][:count], tensix.values[:count]
        for column in range(count):
            cells[column] = values[column]


@native
def _first_row(thread: Thread, config: UnpackerConfig, which: int) -> int:
    out = thread.counters[which, 1]
    position = out[Y] * config.out_y_stride + out[Z] * config.out_z_stride
    position //= value_size(config.out_format)
    if which == SRC_A:
        position = (position if config.to_dst or config.out_base_adds else 0) + config.out_base - 64
    if position < 0 or position & 15 or out[W]:
        raise Unmodelled("unpacking to anywhere but the start of a row")
    return int(position >> 4)


@native
def _cycles(core: Core, now: int, size: int, rate: int) -> int:
    """Two unpackers that both need the shared ports take as long as one after the other."""
    start, reading = now + core.timing.unpack_start, -(-size // rate)
    if rate > core.timing.unpack_own_bytes:
        start = max(start, core.tensix.shared_ports_free_at)
        core.tensix.shared_ports_free_at = start + reading
    return start + reading - now


@native
def _burst(rate: int, format: int) -> int:
    """How many rows an unpacker writes at once."""
    return min(max(rate // bytes_of(16, format), 1), 8)


@native
def _unpack(core: Core, thread: Thread, which: int) -> int:
    config, at = core.tensix.config.unpackers[which], thread.counters[which, 0]
    _check(thread, config)
    size, planes = value_size(config.in_format), max(config.z_size, 1)
    first = at[X] + config.x_size * (at[Y] + config.y_size * (at[Z] + planes * at[W]))
    count, row = thread.counters[which, 1, X] + 1 - at[X], _first_row(thread, config, which)
    base = (config.base + config.offset + 1 & 0xFFFFFFF) << 4
    start, shares = base + bytes_of(first, config.in_format), config.in_format in (BFP8, BFP4)
    if config.in_format == BFP4 and (first | count) & 15:
        raise Unmodelled("unpacking a part of a row of bfp4")
    if shares:
        start += (config.x_size * config.y_size * planes + 255) // 256 * 16
    if count <= 0 or ((config.tilize or config.transpose) and start & 15):
        raise Illegal("unpacking nothing, or rearranging from a misaligned address")
    if config.throttle >= core.family.unpack_throttles:
        raise Illegal("unpacking at a rate that this chip does not have")
    rate = core.timing.unpack_bytes
    rate = rate if config.tilize else min(rate, core.timing.unpack_least_bytes << config.throttle)
    if which == SRC_A and not config.to_dst and count > 16 and row % _burst(rate, config.in_format):
        raise Unmodelled("a burst of rows that straddles a face of SrcA")

    run = core.family.tilize_run if size > 1 else 16
    stride = config.row_stride << 4 if config.tilize else bytes_of(run, config.in_format)
    is_plain = not (config.tilize or config.transpose or config.to_dst) and 16 * row + count <= 1024
    step = 256 if is_plain else 16  # values at a time: only plain rows follow one another
    for done in range(0, count, step):
        address = start + (done >> 5 if run == 32 else done >> 4) * stride + (done & run - 1) * size
        exponents = (base << 4) + first + done if shares else 0
        _read_rows(core, config, address, min(step, count - done), exponents)
        _write_rows(core, which, row + (done >> 4), min(step, count - done))
    return _cycles(core, thread.clock, bytes_of(count, config.in_format), int(rate))


@native
def execute_unpacker(core: Core, thread: Thread, word: int) -> int:
    """Runs an UNPACR or an UNPACR_NOP. Returns the cycles taken."""
    which, cycles = word >> 23 & 1, 1
    source = core.tensix.sources[which]
    if word >> 24 == op.UNPACR:
        cycles, hands_over = _unpack(core, thread, which), word & 0x40 != 0
        step_unpacker(thread, which, word)
    else:
        hands_over = word & 0x100 != 0 or word & 7 == 7
        if word & 7 == 5 and which != SRC_A:
            raise Unmodelled("filling SrcB with minus infinity")
        if word & 7 != 7:
            for index in range(1024):
                source.banks[source.filling, index] = -0x2000 if word & 4 else 0
    if hands_over:
        source.formats[source.filling] = core.tensix.config.unpackers[which].out_format
        hand_over(source, thread.clock + cycles)
    return cycles
