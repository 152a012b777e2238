"""The matrix unit's arithmetic, which is not IEEE's.

It knows no infinity, NaN or denormal. An operation makes one or two terms for each result, as an
exponent and a signed integer, and `accumulate` adds those to Dst. A fidelity phase multiplies five
bits of SrcA's mantissa by seven of SrcB's. The inner loops have no branches, so that LLVM turns
them into host vector code.
"""

from ttc.sim.compiled import i32, leading_zeros, native, scratch
from ttc.sim.tensix.formats import TF32
from ttc.sim.tensix.state import SRC_A, SRC_B, Tensix

_ZERO = -1000  # the exponent of zero, so low that any product with it underflows
WHOLE = -1  # in place of a fidelity phase: all eleven bits


@native
def decode(tensix: Tensix, which: int, row: int, count: int, format: int, phase: int) -> None:
    """Splits rows of a source into `exponents` and signed `mantissas`, cut down to a phase."""
    precision = 0x7FF if format == TF32 else 0x7F8
    down, mask, up, bias = 0, 0x7FF, 0, 0
    if phase != WHOLE and which == SRC_A:
        down, mask, bias = (1, 31, 132) if phase & 1 else (6, 31, 127)
    elif phase != WHOLE:
        down, mask, up, bias = (0, 15, 3, 7) if phase & 2 else (4, 127, 0, 0)
    source, size = tensix.sources[which], 16 * count
    values = source.banks[source.reading][16 * row :][:size]
    exponents, mantissas = tensix.exponents[which][:size], tensix.mantissas[which][:size]
    for index in range(size):
        value = values[index]
        exponent = i32(value >> 23 & 255)
        mantissa = i32(i32((value >> 13 | 0x400) & precision) >> (down & 7) & mask) << (up & 7)
        exponents[index] = exponent - bias if exponent else _ZERO
        mantissas[index] = (-mantissa if value < 0 else mantissa) if exponent else 0


@native
def _round_off(value: int, bits: int) -> int:
    """Shifts right, with halves rounding up."""
    bits = min(i32(bits), i32(30)) & 31
    return i32(i32(value + (i32(1 << bits) >> 1)) >> bits)


@native
def _round_off_magnitude(value: int, bits: int) -> int:
    magnitude = i32(_round_off(abs(i32(value)), bits))
    return i32(-magnitude) if i32(value) < 0 else magnitude


@native
def multiply_matrices(tensix: Tensix, rows: int) -> None:
    """SrcB times SrcA. Each term sums eight products, aligned to the largest of them."""
    tops, sums = scratch(), scratch()
    for term in range(2):
        a_exponents = tensix.exponents[SRC_A][128 * term :][:128]
        a_mantissas = tensix.mantissas[SRC_A][128 * term :][:128]
        for row in range(rows):
            b_exponents = tensix.exponents[SRC_B][16 * row + 8 * term :][:8]
            b_mantissas = tensix.mantissas[SRC_B][16 * row + 8 * term :][:8]
            row_tops, row_sums = tops[16 * row :][:16], sums[16 * row :][:16]
            for column in range(16):
                top = total = i32(0)
                for k in range(8):
                    top = max(top, i32(a_exponents[16 * k + column] + b_exponents[k]))
                for k in range(8):
                    product = i32(a_mantissas[16 * k + column] * b_mantissas[k])
                    below = top - a_exponents[16 * k + column] - b_exponents[k]
                    total = i32(total + _round_off_magnitude(product, below))
                row_tops[column], row_sums[column] = top, total if top > 0 else 0
        for index in range(min(16 * rows, 128)):
            tensix.term_exponents[term, index] = tops[index]
            tensix.term_mantissas[term, index] = sums[index]


@native
def broadcast_b(tensix: Tensix, one_column: int, one_row: int, negated: bool) -> None:
    """Repeats SrcB's first column or row in its decoded values, and may negate them."""
    kept = (0 if one_row else 0x70) | (0 if one_column else 15)
    for index in range(127, -1, -1):
        mantissa = tensix.mantissas[SRC_B, index & kept]
        tensix.mantissas[SRC_B, index] = -mantissa if negated else mantissa
        tensix.exponents[SRC_B, index] = tensix.exponents[SRC_B, index & kept]


@native
def combine_elements(tensix: Tensix, multiplies: bool) -> None:
    """Makes one term for each element: the product of SrcA's and SrcB's, or their sum."""
    for index in range(128):
        a, b = tensix.mantissas[SRC_A, index], tensix.mantissas[SRC_B, index]
        a_exponent, b_exponent = tensix.exponents[SRC_A, index], tensix.exponents[SRC_B, index]
        if multiplies:
            top, total = i32(a_exponent + b_exponent), i32(a * b)
        else:
            top = max(a_exponent, b_exponent)
            a_aligned = _round_off_magnitude(a, top - a_exponent)
            total = i32(a_aligned + _round_off_magnitude(b, top - b_exponent))
        tensix.term_exponents[0, index] = top if top > 0 else 0
        tensix.term_mantissas[0, index] = total if top > 0 else 0
        tensix.term_exponents[1, index] = tensix.term_mantissas[1, index] = 0


@native
def accumulate(tensix: Tensix, count: int, wide: int, miscounts: int) -> None:
    """Adds the terms to `tensix.values`, rounding to fp32 if `wide` and to bf16 if not."""
    coarse, dropped = (0, 0) if wide else (13, 16)
    exponents, mantissas = tensix.term_exponents, tensix.term_mantissas
    for index in range(min(count, 128)):
        before = tensix.values[index]
        exponent = i32(before >> 23 & 255)
        top = max(exponent, exponents[0, index], exponents[1, index])
        held = _round_off(i32(before & 0x7FFFFF | 0x800000 if exponent else 0), top - exponent)
        held = i32(_round_off(held, coarse))
        first = _round_off(mantissas[0, index] << 13, top - exponents[0, index])
        second = _round_off(mantissas[1, index] << 13, top - exponents[1, index])
        terms = i32(_round_off(first, coarse) + _round_off(second, coarse))
        total = i32(i32(terms - held) if before < 0 else i32(terms + held))
        total = i32(total << (coarse & 31))
        magnitude = abs(total)
        excess = i32(8 - leading_zeros(magnitude))
        if total == -1 and miscounts:
            excess = i32(4)  # Wormhole miscounts the leading ones of -1
        down = i32(excess + dropped)
        mantissa = i32(_round_off(magnitude, max(down, i32(0))) << (max(i32(-down), i32(0)) & 31))
        mantissa = i32(mantissa << (dropped & 31))
        exponent = i32(top + excess + (mantissa >> 24 & 1))
        result = i32(0x7F800000 if exponent >= 255 else exponent << 23 | mantissa & 0x7FFFFF)
        result = i32(result | total & -0x80000000)
        tensix.values[index] = result if (top > 0) & (magnitude != 0) & (exponent > 0) else 0
