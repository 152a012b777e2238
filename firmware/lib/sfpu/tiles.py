"""The vector operations of `ttc.metal`, on tiles of Dst and with tt-metal's names."""

from collections.abc import Callable

from ttc.chips.formats import int32
from ttc.firmware.lib.compute.dst import first_row, select_tile
from ttc.firmware.lib.compute.engine import COMPUTING, dst_is_fp32, in_compute_thread, require_known
from ttc.firmware.lib.sfpu import functions, integers, lanes
from ttc.firmware.lib.sfpu.dst import (
    read_lanes,
    rounded_to_bf16,
    write_lanes,
)
from ttc.firmware.lib.sfpu.lanes import Lanes
from ttc.lang.intrinsics import float_from_bits, is_constant, refuse, tile_format
from ttc.lang.kernel import unroll

_LEAST_BITS = 1 << 23  # of a normal fp32 number


def apply_tile(function: Callable[..., Lanes | float], dst: int, *others: int) -> None:
    """Replace tile `dst` by `function` of its lanes, and of the lanes of the tiles `others`."""
    in_compute_thread("a vector operation")
    if COMPUTING:
        for other in unroll(others):
            first_row(other)  # which checks that there is such a tile
        select_tile(dst)
        write_lanes(
            function(read_lanes(0), *[read_lanes(int(other) - int(dst)) for other in others]), 0
        )


def _binary(function: Callable[[Lanes, Lanes], Lanes], a: int, b: int, out: int | None) -> None:
    if out is None:
        apply_tile(function, a, b)
    else:
        apply_tile(lambda _, x, y: function(x, y), out, a, b)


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
    return lanes.where(int(is_count), bits.to_float(), bits.as_float())


def exp_tile(dst: int) -> None:
    """e to the power of each element; 0 for -inf."""
    apply_tile(functions.exp, dst)


def log_tile(dst: int) -> None:
    """The natural logarithm."""
    apply_tile(functions.log, dst)


def recip_tile(dst: int) -> None:
    """1 / x."""
    apply_tile(lanes.recip, dst)


def sqrt_tile(dst: int) -> None:
    """The square root."""
    apply_tile(functions.sqrt, dst)


def rsqrt_tile(dst: int) -> None:
    """1 / sqrt(x)."""
    apply_tile(functions.rsqrt, dst)


def tanh_tile(dst: int) -> None:
    """The hyperbolic tangent."""
    apply_tile(functions.tanh, dst)


def sigmoid_tile(dst: int) -> None:
    """1 / (1 + exp(-x))."""
    apply_tile(functions.sigmoid, dst)


def gelu_tile(dst: int) -> None:
    """x times the normal distribution function of x: the exact form, not the one with tanh."""
    apply_tile(functions.gelu, dst)


def silu_tile(dst: int) -> None:
    """x * sigmoid(x)."""
    apply_tile(functions.silu, dst)


def relu_tile(dst: int) -> None:
    """maximum(x, 0)."""
    apply_tile(functions.relu, dst)


def abs_tile(dst: int) -> None:
    """The magnitude."""
    apply_tile(Lanes.__abs__, dst)


def negative_tile(dst: int) -> None:
    """-x."""
    apply_tile(Lanes.__neg__, dst)


def square_tile(dst: int) -> None:
    """x * x."""
    apply_tile(functions.square, dst)


def eqz_tile(dst: int) -> None:
    """1 where x == 0, else 0."""
    apply_tile(lambda x: x == 0, dst)


def nez_tile(dst: int) -> None:
    """1 where x != 0, else 0."""
    apply_tile(lambda x: x != 0, dst)


def ltz_tile(dst: int) -> None:
    """1 where x < 0, else 0."""
    apply_tile(lambda x: x < 0, dst)


def lez_tile(dst: int) -> None:
    """1 where x <= 0, else 0."""
    apply_tile(lambda x: x <= 0, dst)


def gtz_tile(dst: int) -> None:
    """1 where x > 0, else 0."""
    apply_tile(lambda x: x > 0, dst)


def gez_tile(dst: int) -> None:
    """1 where x >= 0, else 0."""
    apply_tile(lambda x: x >= 0, dst)


def fill_tile(dst: int, value: float) -> None:
    """`value` everywhere."""
    apply_tile(lambda _: value, dst)


def power_tile(dst: int, value: float) -> None:
    """x to the power `value`."""
    apply_tile(lambda x: functions.power(x, _scalar(value)), dst)


def add_unary_tile(dst: int, value: float) -> None:
    """x + value."""
    apply_tile(lambda x: x + _scalar(value), dst)


def sub_unary_tile(dst: int, value: float) -> None:
    """x - value."""
    apply_tile(lambda x: x - _scalar(value), dst)


def mul_unary_tile(dst: int, value: float) -> None:
    """x * value."""
    apply_tile(lambda x: x * _scalar(value), dst)


def rsub_unary_tile(dst: int, value: float) -> None:
    """value - x."""
    apply_tile(lambda x: _scalar(value) - x, dst)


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
    _binary(functions.power, a, b, out)


def binary_max_tile(a: int, b: int, out: int | None = None) -> None:
    """The larger of each pair, into `out` or else into `a`."""
    _binary(lanes.maximum, a, b, out)


def binary_min_tile(a: int, b: int, out: int | None = None) -> None:
    """The smaller of each pair, into `out` or else into `a`."""
    _binary(lanes.minimum, a, b, out)


def where_tile(condition: int, chosen: int, other: int, out: int) -> None:
    """Tile `chosen` where tile `condition` is not zero, and tile `other` elsewhere."""
    apply_tile(lambda _, c, x, y: lanes.where(c, x, y), out, condition, chosen, other)


def typecast_tile(dst: int, source: object, target: object) -> None:
    """Convert to or from i32, and round to `target`. The unpacker and the packer do the rest."""
    before, after = tile_format(source), tile_format(target)
    require_known(before)
    require_known(after)
    if int32 in (before, after) and not dst_is_fp32():
        help = "write `@ttc.compute(fp32_accumulate=True)`"
        refuse("E0384", "a typecast to or from `i32` needs 32 bits in Dst", help)
    if before == int32 and after != int32:
        apply_tile(integers.from_i32, dst)
    if after == int32 and before != int32:
        apply_tile(integers.to_i32, dst)
    if dst_is_fp32() and after.bits < 32:
        apply_tile(rounded_to_bf16, dst)


def _no_init(*ignored: object, **template: object) -> None:
    """Every `*_tile_init` of the vector unit. It has no state, so there is nothing to do."""


exp_tile_init = log_tile_init = recip_tile_init = sqrt_tile_init = rsqrt_tile_init = _no_init
tanh_tile_init = sigmoid_tile_init = gelu_tile_init = silu_tile_init = relu_tile_init = _no_init
abs_tile_init = negative_tile_init = square_tile_init = eqz_tile_init = nez_tile_init = _no_init
ltz_tile_init = lez_tile_init = gtz_tile_init = gez_tile_init = fill_tile_init = _no_init
power_tile_init = add_binary_tile_init = sub_binary_tile_init = mul_binary_tile_init = _no_init
div_binary_tile_init = power_binary_tile_init = binary_max_tile_init = _no_init
binary_min_tile_init = where_tile_init = typecast_tile_init = _no_init
binop_with_scalar_tile_init = _no_init
