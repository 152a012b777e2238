"""The vector operations of `ttc.metal`, on tiles of Dst and with tt-metal's names."""

from collections.abc import Callable

from ttc.chips.formats import Format, int32
from ttc.firmware.lib.compute.dst import first_row, select_tile
from ttc.firmware.lib.compute.engine import COMPUTING, dst_is_fp32, in_compute_thread, require_known
from ttc.firmware.lib.sfpu import blocks, lanes
from ttc.firmware.lib.sfpu.dst import read_lanes, rounded_to_bf16, write_lanes
from ttc.firmware.lib.sfpu.lanes import Lanes
from ttc.lang.intrinsics import float_from_bits, is_constant, refuse, tile_format, warn
from ttc.lang.kernel import unroll
from ttc.lang.planning import dst_holds, note_dst

_LEAST_BITS = 1 << 23  # of a normal fp32 number


def apply_tile(function: Callable[..., Lanes | float], dst: int, *others: int) -> None:
    """Replace tile `dst` by `function` of its lanes, and of the lanes of the tiles `others`."""
    _compute(function, dst, (dst, *others))
    note_dst(dst, None)


def _compute(
    function: Callable[..., Lanes | float],
    out: int,
    tiles: tuple[int, ...],
    source: Format | None = None,
    target: Format | None = None,
) -> None:
    in_compute_thread("a vector operation")
    if COMPUTING:
        for tile in unroll(tiles):
            first_row(tile)  # which checks that there is such a tile
        select_tile(out)
        apart = [0 if tile is out else int(tile) - int(out) for tile in tiles]
        write_lanes(function(*[read_lanes(each, source) for each in apart]), 0, format=target)


def _on_floats(function: Callable[..., Lanes | float], out: int, *tiles: int) -> None:
    """Put `function` of `tiles` into tile `out`."""
    _compute(function, out, tiles)
    if "integer" in [dst_holds(tile) for tile in tiles]:
        help = "convert it first, with `typecast_tile(dst, i32, fp32)`"
        warn("E0387", "this takes a tile of i32 for floats", help)
    note_dst(out, "float")


def _unary(function: Callable[[Lanes], Lanes], dst: int) -> None:
    _on_floats(function, dst, dst)


def _binary(function: Callable[[Lanes, Lanes], Lanes], a: int, b: int, out: int | None) -> None:
    _on_floats(function, a if out is None else out, a, b)


def _scalar(value: float) -> float | Lanes:
    """tt-metal passes a scalar as its fp32 bits. Those are told from a count by their size."""
    if not isinstance(value, int) or (is_constant(value) and abs(value) < _LEAST_BITS):
        return value
    if is_constant(value):
        return float_from_bits(value & 0xFFFFFFFF)
    word = int(value)
    is_count = -_LEAST_BITS < word < _LEAST_BITS
    sign_and_size = -word | ~0x7FFFFFFF if is_count and word < 0 else word
    bits = lanes.as_bits(sign_and_size)
    return lanes.pick(lanes.truth(int(is_count)), bits.to_float(), bits.as_float())


def exp_tile(dst: int) -> None:
    """e to the power of each element; 0 for -inf."""
    _unary(blocks.exp, dst)


def log_tile(dst: int) -> None:
    """The natural logarithm."""
    _unary(blocks.log, dst)


def recip_tile(dst: int) -> None:
    """1 / x."""
    _unary(blocks.recip, dst)


def sqrt_tile(dst: int) -> None:
    """The square root."""
    _unary(blocks.sqrt, dst)


def rsqrt_tile(dst: int) -> None:
    """1 / sqrt(x)."""
    _unary(blocks.rsqrt, dst)


def sin_tile(dst: int) -> None:
    """The sine; NaN for an angle whose magnitude is above 524,288."""
    _unary(blocks.sin, dst)


def cos_tile(dst: int) -> None:
    """The cosine; NaN for an angle whose magnitude is above 524,288."""
    _unary(blocks.cos, dst)


def floor_tile(dst: int) -> None:
    """The largest whole number that is not above x."""
    _unary(blocks.floor, dst)


def tanh_tile(dst: int) -> None:
    """The hyperbolic tangent."""
    _unary(blocks.tanh, dst)


def sigmoid_tile(dst: int) -> None:
    """1 / (1 + exp(-x))."""
    _unary(blocks.sigmoid, dst)


def gelu_tile(dst: int) -> None:
    """x times the normal distribution function of x: the exact form, not the one with tanh."""
    _unary(blocks.gelu, dst)


def silu_tile(dst: int) -> None:
    """x * sigmoid(x)."""
    _unary(blocks.silu, dst)


def relu_tile(dst: int) -> None:
    """maximum(x, 0)."""
    _unary(blocks.relu, dst)


def abs_tile(dst: int) -> None:
    """The magnitude."""
    _unary(Lanes.__abs__, dst)


def negative_tile(dst: int) -> None:
    """-x."""
    _unary(Lanes.__neg__, dst)


def square_tile(dst: int) -> None:
    """x * x."""
    _unary(blocks.square, dst)


def eqz_tile(dst: int) -> None:
    """1 where x == 0, else 0."""
    _unary(lambda x: x == 0, dst)


def nez_tile(dst: int) -> None:
    """1 where x != 0, else 0."""
    _unary(lambda x: x != 0, dst)


def ltz_tile(dst: int) -> None:
    """1 where x < 0, else 0."""
    _unary(lambda x: x < 0, dst)


def lez_tile(dst: int) -> None:
    """1 where x <= 0, else 0."""
    _unary(lambda x: x <= 0, dst)


def gtz_tile(dst: int) -> None:
    """1 where x > 0, else 0."""
    _unary(lambda x: x > 0, dst)


def gez_tile(dst: int) -> None:
    """1 where x >= 0, else 0."""
    _unary(lambda x: x >= 0, dst)


def fill_tile(dst: int, value: float) -> None:
    """`value` everywhere."""
    _on_floats(lambda: value, dst)
    if is_constant(value) and value == 0:  # which is 0 in i32 too
        note_dst(dst, None)


def power_tile(dst: int, value: float) -> None:
    """x to the power `value`."""
    _unary(lambda x: blocks.power(x, _scalar(value)), dst)


def add_unary_tile(dst: int, value: float) -> None:
    """x + value."""
    _unary(lambda x: x + _scalar(value), dst)


def sub_unary_tile(dst: int, value: float) -> None:
    """x - value."""
    _unary(lambda x: x - _scalar(value), dst)


def mul_unary_tile(dst: int, value: float) -> None:
    """x * value."""
    _unary(lambda x: x * _scalar(value), dst)


def rsub_unary_tile(dst: int, value: float) -> None:
    """value - x."""
    _unary(lambda x: _scalar(value) - x, dst)


def add_binary_tile(a: int, b: int, out: int | None = None) -> None:
    """Tile a + tile b, into `out` or else into `a`."""
    _binary(lambda x, y: x + y, a, b, out)


def sub_binary_tile(a: int, b: int, out: int | None = None) -> None:
    """Tile a - tile b, into `out` or else into `a`."""
    _binary(lambda x, y: x - y, a, b, out)


def mul_binary_tile(a: int, b: int, out: int | None = None) -> None:
    """Tile a * tile b, into `out` or else into `a`."""
    _binary(lambda x, y: x * y, a, b, out)


def div_binary_tile(a: int, b: int, out: int | None = None) -> None:
    """Tile a / tile b, into `out` or else into `a`."""
    _binary(lambda x, y: x / y, a, b, out)


def power_binary_tile(a: int, b: int, out: int | None = None) -> None:
    """Tile a to the power of tile b, into `out` or else into `a`."""
    _binary(blocks.power, a, b, out)


def binary_max_tile(a: int, b: int, out: int | None = None) -> None:
    """The larger of each pair, into `out` or else into `a`."""
    _binary(blocks.maximum, a, b, out)


def binary_min_tile(a: int, b: int, out: int | None = None) -> None:
    """The smaller of each pair, into `out` or else into `a`."""
    _binary(blocks.minimum, a, b, out)


def where_tile(condition: int, chosen: int, other: int, out: int) -> None:
    """Tile `chosen` where tile `condition` is not zero, and tile `other` elsewhere."""
    _on_floats(blocks.where, out, condition, chosen, other)


def typecast_tile(dst: int, source: object, target: object) -> None:
    """Convert to or from i32, and round to `target`. The unpacker and the packer do the rest."""
    before, after = tile_format(source), tile_format(target)
    require_known(before)
    require_known(after)
    if int32 in (before, after) and not dst_is_fp32():
        help = "write `@ttc.compute(fp32_accumulate=True)`"
        refuse("E0384", "a typecast to or from `i32` needs 32 bits in Dst", help)
    if (before == int32) != (after == int32):
        _compute(lambda x: x, dst, (dst,), before, after)
    if dst_is_fp32() and after.bits < 32:
        _compute(rounded_to_bf16, dst, (dst,))
    note_dst(dst, "integer" if after == int32 else "float")


def _no_init(*ignored: object, **template: object) -> None:
    """Every `*_tile_init` of the vector unit. Each operation sets itself up."""


exp_tile_init = log_tile_init = recip_tile_init = sqrt_tile_init = rsqrt_tile_init = _no_init
tanh_tile_init = sigmoid_tile_init = gelu_tile_init = silu_tile_init = relu_tile_init = _no_init
abs_tile_init = negative_tile_init = square_tile_init = eqz_tile_init = nez_tile_init = _no_init
ltz_tile_init = lez_tile_init = gtz_tile_init = gez_tile_init = fill_tile_init = _no_init
power_tile_init = add_binary_tile_init = sub_binary_tile_init = mul_binary_tile_init = _no_init
div_binary_tile_init = power_binary_tile_init = binary_max_tile_init = _no_init
binary_min_tile_init = where_tile_init = typecast_tile_init = _no_init
binop_with_scalar_tile_init = sin_tile_init = cos_tile_init = floor_tile_init = _no_init
