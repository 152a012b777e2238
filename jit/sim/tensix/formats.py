"""The formats that are modelled, by the hardware's numbers."""

from ttc.sim.compiled import native

FP32, TF32, BF16, BFP8, BFP4, INT32, UINT16 = 0, 4, 5, 6, 7, 8, 9
FLOAT_FORMATS = 1 << FP32 | 1 << TF32 | 1 << BF16 | 1 << BFP8 | 1 << BFP4


@native
def value_size(format: int) -> int:
    """The bytes of one value, without a shared exponent, rounded up."""
    return max(4 >> (format & 3), 1)


@native
def bytes_of(count: int, format: int) -> int:
    """The bytes of so many values, without their shared exponents."""
    return count >> 1 if format == BFP4 else count * value_size(format)
