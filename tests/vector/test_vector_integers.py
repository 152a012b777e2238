"""Integer lanes against NumPy, exactly, over the whole range of i32."""

import numpy as np
import pytest

from support.blocks import ONE_CHIP, over_chips
from support.lanes import errors, run_each

LOWEST, HIGHEST = -(2**31), 2**31 - 1
EDGES = [0, 1, 2, 3, 7, 31, 32, 33, 2047, 2**23, 2**24 + 1, 2**30, 1431655765, HIGHEST - 1, HIGHEST]
EDGES += [-1 - edge for edge in EDGES]
COUNT = -1234567


def operands(tiles=4):
    """Random words of every length, near multiples of each other, and every pair of edges."""
    random = np.random.default_rng(0)
    size = (2, 32 * tiles, 32)
    x, y = random.integers(LOWEST, HIGHEST, size, endpoint=True) >> random.integers(0, 32, size)
    x[:64] = random.integers(LOWEST, HIGHEST, (64, 32))
    x[:32] += random.integers(-1, 2, (32, 32)) - np.fmod(x[:32], np.where(y[:32], y[:32], 1))
    pairs = [np.resize(each, (32, 32)) for each in np.meshgrid(EDGES, EDGES)]
    return np.vstack([x, pairs[0]]).astype(np.int32), np.vstack([y, pairs[1]]).astype(np.int32)


def numpy_of(expression, x, y):
    rows, columns = np.indices(x.shape, np.int32)
    names = {"x": x, "y": y, "count": np.int32(COUNT), **vars(np), "clamp": np.clip}
    names |= {"row_index": lambda: rows % 32, "col_index": lambda: columns}
    with np.errstate(all="ignore"):
        return eval(expression, names)


def assert_as_numpy(device, expressions):
    x, y = operands()
    results = run_each(device, expressions, x, y, given="i32", count=COUNT)
    for expression, got in zip(expressions, results, strict=True):
        np.testing.assert_array_equal(got, numpy_of(expression, x, y), expression)


GROUPS = {
    "operators": (
        *(
            f"x {symbol} y"
            for symbol in [
                "+",
                "-",
                "*",
                "//",
                "%",
                "&",
                "|",
                "^",
                "<<",
                ">>",
                "<",
                "<=",
                ">",
                ">=",
                "==",
                "!=",
            ]
        ),
        *("-x", "~x", "abs(x)", "x**3", "minimum(x, y)", "maximum(x, y)", "where(x > y, x, y)"),
    ),
    "scalars": (
        *("x * 1000003", "x * -8", "x // 10", "x % -7", "x // 16", "x % 16", "1000 // x", "5 - x"),
        *("x << 5", "x >> 5", "x >> 40", "1 << x", "x & 15", "x | 1", "x == 16777217", "x < 5"),
        *("x * count", "x % count", "count - x", "x <= count", "x > -5", "clamp(x, -3, 2**30 + 1)"),
        *("where(y, 123456789, -5)", "maximum(x, 0)", "x < 2**40"),
    ),
    "narrow": (
        *("where(col_index() & 1, 1, 0)", "col_index() // 3 * 100 + row_index() % 5"),
        *("row_index() * col_index() + 16777217", "col_index() - row_index() <= count + 1234570"),
        *("(x & 0xFFFF) // ((y & 255) + 1)", "(x >> 12 & 4095) * (y & 0x3FFFFF)", "(x > y) * x"),
        *("~(x > y) ^ (x < 0) | (y == 0)", "(x > 0) & y", "col_index() > x", "x >> (y & 31)"),
    ),
}


@over_chips("group", GROUPS)
def test_integer_expressions_are_numpys(device, group):
    assert_as_numpy(device, GROUPS[group])


def test_expressions_that_need_more_than_the_registers(device):
    assert_as_numpy(
        device,
        [
            "(x * y + 1) // (x - y) + (x ^ y) % (y * y + x) * (x // y)",
            "where(x * x > y * y, (x + 1) // (y + 1), (y + 2) % (x + 2)) - (x + 1) * (y + 2)",
            "x // y + y // x + x % y",
        ],
    )


def test_true_division_is_a_float_that_i32_stores_whole(device):
    x, y = operands()
    with np.errstate(all="ignore"):
        exact = x / y
    (whole,) = run_each(device, ["x / y"], x, y, given="i32")
    defined = ~np.isnan(exact)
    np.testing.assert_array_equal(whole[defined], np.trunc(exact.clip(LOWEST, HIGHEST))[defined])
    real, converted = run_each(device, ["x / y", "x + 0.0"], x, y, given="i32", stored="fp32")
    assert errors(real, exact, True).max() < 2e-7
    np.testing.assert_array_equal(converted, x.astype(np.float32))


@ONE_CHIP
@pytest.mark.parametrize("stored", ["i32", "fp32"])
def test_a_constant_beyond_i32_wraps_only_beside_a_whole_word(device, stored):
    x, y = operands()
    calls = "x * 2654435761", "x & 0xFFFF0000", "(x > 0) * -10**10"
    hashed, masked, large = run_each(device, calls, x, y, given="i32", stored=stored)
    as_stored = np.int32 if stored == "i32" else np.float32
    wide = x.astype(np.int64)
    np.testing.assert_array_equal(hashed, (wide * 2654435761).astype(np.int32).astype(as_stored))
    np.testing.assert_array_equal(masked, (x & -65536).astype(as_stored))
    np.testing.assert_array_equal(large, (x > 0) * (LOWEST if stored == "i32" else -1e10))
