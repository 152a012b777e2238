"""The packers, which convert rows of Dst and write them to L1. Wormhole has four; Blackhole has
one, which reads up to four rows at a time."""

from ttc.sim.compiled import SIGN, WORD, native
from ttc.sim.hazards import check_arrived, check_write
from ttc.sim.state import Core
from ttc.sim.tensix import dst
from ttc.sim.tensix.counters import step_packer
from ttc.sim.tensix.floats import INFINITY, MAGNITUDE, add_bf16, add_fp32
from ttc.sim.tensix.formats import BF16, BFP4, BFP8, FP32, INT32, UINT16, bytes_of, value_size
from ttc.sim.tensix.state import DST_ROWS, PACKER, Config, PackerConfig, Packing, Thread, W, X, Y, Z
from ttc.sim.violations import Illegal, Unmodelled

# Each is 0xWIO: whether Dst is read wide, the intermediate format, and the format in L1.
_NARROW = (0x50, 0x55, 0x56, 0x57, 0x60, 0x65, 0x66, 0x99)
_CONVERSIONS = (*_NARROW, 0x100, 0x106, 0x107, 0x155, 0x166, 0x188, 0x199)


@native
def _check(config: Config, packers: int) -> None:
    first = config.packers[0]
    for index in range(packers):
        other = config.packers[index]
        if other.in_format != config.pack_format or other.out_format != first.out_format:
            raise Illegal("the packers' settings disagree on the format")
        if other.accumulate != first.accumulate or other.plane_rows != first.plane_rows:
            raise Unmodelled("packers with differing settings")
        if not other.uncompressed:
            raise Unmodelled("packing with compression")
        if other.row_set > 1 or not 1 <= other.plane_rows <= 16:
            raise Unmodelled("this shape of face, or this set of edge masks")
    if config.pack_fp32 << 8 | first.in_format << 4 | first.out_format not in _CONVERSIONS:
        raise Unmodelled("packing between these formats")
    if first.accumulate and first.out_format != FP32 and first.out_format != BF16:
        raise Unmodelled("accumulating in L1 in this format")
    if config.relu > (0 if first.in_format == UINT16 else 1 if first.in_format == INT32 else 3):
        raise Unmodelled("this kind of ReLU on integers")
    strides = config.pack_y_stride | config.pack_z_stride | config.pack_w_stride
    if strides & value_size(config.pack_format) - 1:
        raise Illegal("a packer's stride is not a whole number of values")


@native
def _convert(config: Config, value: int) -> int:
    """Rounds to the intermediate format, which turns NaN into infinity, and applies ReLU."""
    if config.pack_format == BF16 or config.pack_format == BFP8:
        value = value & SIGN | min(value & MAGNITUDE, INFINITY)
        if config.pack_fp32 or value & INFINITY:
            unit = 0x10000 if config.pack_format == BF16 else 0x20000
            value = value + (unit >> 1) & -unit
        value = value if value & INFINITY else 0
    if config.relu:
        threshold = config.relu_threshold << 16
        if value & SIGN or (config.relu == 2 and value <= threshold):
            return 0
        if config.relu == 3 and value >> 13 > threshold >> 13:
            return threshold
    return value


@native
def _claim(core: Core, address: int, size: int) -> None:
    core.subject = address
    if address + size > core.l1_size:
        raise Illegal("packing past the end of L1")
    check_arrived(core, address, size)
    check_write(core, address, size)


@native
def _write_shared(core: Core, packing: Packing, format: int) -> None:
    """Sixteen values share their largest exponent. bfp4 is bfp8 cut short."""
    values, top = core.tensix.values, 0
    for column in range(16):
        top = max(top, values[column] >> 23 & 255)
    _claim(core, packing.exponent_address, 1)
    core.l1[packing.exponent_address] = top
    for column in range(16):
        exponent = values[column] >> 23 & 255
        below = min(top - exponent, 16)
        magnitude = min((values[column] >> 16 & 127 | 128) + (1 << below) >> below + 1, 127)
        byte = values[column] >> 24 & 128 | magnitude
        if format == BFP8:
            core.l1[packing.address + column] = byte if exponent and magnitude else 0
            continue
        at, half = packing.address + (column >> 1), byte >> 4 if exponent and magnitude >> 4 else 0
        core.l1[at] = core.l1[at] | half << 4 if column & 1 else half


@native
def _pack_row(core: Core, settings: PackerConfig, packing: Packing, row: int) -> None:
    config, values, format = core.tensix.config, core.tensix.values, settings.out_format
    edge = config.row_sets[settings.row_set] >> 2 * packing.row & 3
    if edge > 1:
        raise Unmodelled("the third and fourth edge masks")
    dst.read_rows(core.tensix, row, 1, config.pack_fp32)
    for column in range(16):
        kept = config.edge_masks[edge] >> column & 1
        values[column] = _convert(config, values[column] & WORD) if kept else 0
    _claim(core, packing.address, bytes_of(16, format))
    if format in (BFP8, BFP4):
        _write_shared(core, packing, format)
    elif format in (FP32, INT32):
        words = core.l1_words[packing.address >> 2 :][:16]
        for column in range(16):
            value = values[column]
            words[column] = add_fp32(words[column], value) if settings.accumulate else value
    else:
        halves = core.l1_halves[packing.address >> 1 :][:16]
        for column in range(16):
            value = values[column]
            value = add_bf16(halves[column] << 16, value) if settings.accumulate else value
            halves[column] = dst.to_cell(value) if format == UINT16 else value >> 16
    packing.address += bytes_of(16, format)
    packing.exponent_address += 1
    packing.row = 0 if packing.row + 1 >= settings.plane_rows else packing.row + 1


@native
def _begin(core: Core, thread: Thread, index: int) -> None:
    config, packing, out = (
        core.tensix.config,
        core.tensix.packers[index],
        thread.counters[PACKER, 1],
    )
    if out[Z] or out[W] or (out[Y] and core.family.packers > 1):
        raise Unmodelled("stepping the packer's output by this counter")
    settings, shared = config.packers[index], config.packers[0].address + 1
    address = settings.address + 1 + (shared if index and shared & SIGN else 0)
    address += out[Y] * config.pack_out_y_stride >> 4
    packing.exponent_address, packing.row = address << 4 & WORD, 0
    address += settings.exponent_section if settings.out_format in (BFP8, BFP4) else 0
    packing.address = address << 4 & WORD


@native
def execute_packer(core: Core, thread: Thread, word: int) -> int:
    """Runs a PACR. Returns the cycles taken."""
    tensix, config, at = core.tensix, core.tensix.config, thread.counters[PACKER, 0]
    alone = core.family.packers == 1
    _check(config, core.family.packers)
    position = at[Y] * config.pack_y_stride + at[Z] * config.pack_z_stride
    position = (position + at[W] * config.pack_w_stride) // value_size(config.pack_format)
    count = 0 if word & 2 else thread.counters[PACKER, 1, X] + 1
    if at[X] or (position | count) & 15 or count > 256 or (alone and count != 16):
        raise Unmodelled("packing anything but whole rows")
    chosen, first, stride = word >> 8 & 15, position >> 4, 1
    packers, rows = 4 if chosen == 15 else 2 if chosen == 3 else 1, count >> 4
    if alone:
        packers, rows = 1, 4 if chosen == 0 else 1 if chosen == 1 else 2
        if word & 1 << 17:
            if config.dst_remapped != 3 or chosen > 3:
                raise Unmodelled("this kind of strided packing")
            stride = 16
        elif chosen > 3:
            first, stride = first + (chosen >> 3), 2

    for index in range(packers):
        settings, packing = config.packers[index], tensix.packers[index]
        if not tensix.packing:
            _begin(core, thread, index)
        start = first + settings.dst_offset & DST_ROWS - 1
        if start + (rows - 1) * stride >= DST_ROWS:
            raise Illegal("packing past the end of Dst")
        for row in range(rows):
            _pack_row(core, settings, packing, start + row * stride)
        if word & 3 and settings.out_format in (BFP8, BFP4):
            for address in range(packing.exponent_address, packing.exponent_address + 15 & ~15):
                core.l1[address] = 0
    tensix.packing = 0 if word & 3 else 1
    step_packer(thread, thread.config.pack_modes[word >> 15 & 3])
    written = bytes_of(16 * rows, config.packers[0].out_format)
    slower = core.timing.pack_accumulate if config.packers[0].accumulate else 1
    return int(max(1, written // core.timing.pack_bytes) * slower)
