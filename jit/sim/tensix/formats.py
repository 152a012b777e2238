"""The formats that are modelled, by the hardware's numbers."""

from ttc.sim.compiled import native

FP32, TF32, BF16, BFP8, INT32, UINT16 = 0, 4, 5, 6, 8, 9
FLOAT_FORMATS = 1 << FP32 | 1 << TF32 | 1 << BF16 | 1 << BFP8


@native
def value_size(format: int) -> int:
    """The bytes of one value, without a shared exponent."""
    return 4 >> (format & 3)
