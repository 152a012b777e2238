"""The library's functions against NumPy, held to the bounds in the tables of docs/vector.md."""

import math
import re
from pathlib import Path

import numpy as np

from support.blocks import ONE_CHIP, over_chips
from support.lanes import LEAST, errors, every_bf16, flushed, random_floats, run_each, to_bf16

ERFC = np.vectorize(math.erfc)
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1, -1, 3.4e38, -LEAST, 1e-40, 88.7, 2**23]


def finite_or_zero(x, result):
    return np.where(x == -np.inf, 0, result)


def of_angle(function):
    return lambda x, y: np.where(np.abs(x) <= 2**19, function(x), np.nan)


EXACT = {
    "exp(x)": lambda x, y: np.exp(x),
    "log(x)": lambda x, y: np.log(x),
    "recip(x)": lambda x, y: 1 / x,
    "x / y": lambda x, y: x / y,
    "x / 49": lambda x, y: x / 49,
    "sqrt(x)": lambda x, y: np.sqrt(x),
    "rsqrt(x)": lambda x, y: 1 / np.sqrt(x),
    "sin(x)": of_angle(np.sin),
    "cos(x)": of_angle(np.cos),
    "tanh(x)": lambda x, y: np.tanh(x),
    "sigmoid(x)": lambda x, y: 1 / (1 + np.exp(-x)),
    "gelu(x)": lambda x, y: finite_or_zero(x, x * ERFC(-x / math.sqrt(2)) / 2),
    "silu(x)": lambda x, y: finite_or_zero(x, x / (1 + np.exp(-x))),
    "square(x)": lambda x, y: x * x,
    "power(x, 3)": lambda x, y: x * x * x,
    "power(x, 1.5)": lambda x, y: np.where(x == -np.inf, np.inf, x**1.5),
    "floor(x)": lambda x, y: np.floor(x),
    "isnan(x)": lambda x, y: np.isnan(x) * 1.0,
    "relu(x)": lambda x, y: np.maximum(x, 0),
    "abs(x)": lambda x, y: np.abs(x),
    "neg(x)": lambda x, y: -x,
    "maximum(x, y)": np.maximum,
    "minimum(x, y)": np.minimum,
    "clamp(x, -1, 6)": lambda x, y: np.clip(x, -1, 6),
    "where(x < y, x, y)": lambda x, y: np.where(x < y, x, y),
}
ABSOLUTE = ("sin(x)", "cos(x)")  # their errors count against 1, not against the result
TO_THE_LAST_NORMAL = ("x / y", "x / 49")
PAGE = (Path(__file__).parents[2] / "docs" / "vector.md").read_text()


def documented_bounds():
    """{call: (bound for bf16, bound for fp32)}, from the page's table."""
    rows = re.findall(r"^\| (`.*`) \| ([\d.]+) \| ([\d.e-]+) \|", PAGE, re.MULTILINE)
    return {
        call: (float(narrow), float(wide))
        for calls, narrow, wide in rows
        for call in re.findall(r"`(.*?)`", calls)
    }


def operands(format, tiles=24):
    """Every bf16 or random fp32 bits, against others of them; and every pair of special values."""
    x = every_bf16() if format == "bf16" else random_floats(0, tiles)
    y = np.random.default_rng(0).permutation(x.ravel()).reshape(x.shape)
    special = to_bf16(SPECIAL) if format == "bf16" else SPECIAL
    pairs = [np.resize(each, (32, 32)).astype(np.float32) for each in np.meshgrid(special, special)]
    return np.vstack([x, pairs[0]]), np.vstack([y, pairs[1]])


def measure(device, given, stored, x, y):
    """Each function's largest error, and the input and the result where it is."""
    results = run_each(device, EXACT, x, y, given=given, stored=stored)
    wide, worst = stored == "fp32", {}
    x, y = (flushed(each) + 0 if given == "bf16" else flushed(each) for each in (x, y))
    for (name, exact), got in zip(EXACT.items(), results, strict=True):
        unit = (1 if wide else 2**-8) if name in ABSOLUTE else None
        limits = {"flushed": LEAST * 1.01} if name in TO_THE_LAST_NORMAL else {}
        with np.errstate(all="ignore"):
            error = errors(got, exact(x, y), wide, unit, **limits)
        at = error.argmax()
        worst[name] = error.max(), x.flat[at], y.flat[at], got.flat[at]
    return worst


@over_chips("format", ["bf16", "fp32"])
def test_every_function_is_within_its_documented_bound(device, format):
    bounds = {name: pair[format == "fp32"] for name, pair in documented_bounds().items()}
    assert set(bounds) == set(EXACT)
    worst = measure(device, format, format, *operands(format))
    assert {name: found for name, found in worst.items() if found[0] > bounds[name]} == {}


def test_short_polynomials_take_any_fp32_input(device):
    worst = measure(device, "fp32", "bf16", *operands("fp32", tiles=8))
    bounds = {name: max(pair[0], 0.5) + 0.04 for name, pair in documented_bounds().items()}
    assert {name: found for name, found in worst.items() if found[0] > bounds[name]} == {}


@ONE_CHIP
def test_an_input_that_bf16_holds_has_the_tighter_bounds(device):
    x = every_bf16()
    calls = {"gelu(x)": 3.2e-7, "square(x)": 0, "power(x, 3)": 0}
    results = run_each(device, calls, x, x, stored="fp32")
    for (name, bound), got in zip(calls.items(), results, strict=True):
        with np.errstate(all="ignore"):
            assert errors(got, EXACT[name](flushed(x), x), True).max() <= bound, name


def test_exact_where_kernels_count_on_it(device):
    x = np.resize([0, -np.inf, -3e38, -1e9, -100, -88, 89, np.inf], (32, 32))
    powers = np.resize([1, 0, 0, 0, 0, 0, np.inf, np.inf], (32, 32))
    calls = "exp(x)", "exp(x, approx=True)", "cos(y)", "sin(y)"
    for stored in ("bf16", "fp32"):
        got = run_each(device, calls, x, np.zeros_like(x), stored=stored)
        np.testing.assert_array_equal(got, [powers, powers, np.ones_like(x), np.zeros_like(x)])


def test_a_quotient_that_fp32_holds_is_exact_over_the_whole_range(device):
    random = np.random.default_rng(0)
    whole, divisor = random.integers(1, 4096, (2, 128, 32)).astype(np.float64)
    whole, divisor = (
        each * 2.0 ** random.integers(-126, 116, each.shape) for each in (whole, divisor)
    )
    fits = (whole * divisor >= LEAST) & (whole * divisor < 2.0**128)
    whole = np.where(fits, whole, 1)
    (got,) = run_each(device, ["x / y"], whole * divisor, divisor, given="fp32")
    np.testing.assert_array_equal(got, whole)


@ONE_CHIP
def test_a_short_polynomial_is_used_only_where_its_error_cannot_show(device):
    x = to_bf16(np.random.default_rng(0).uniform(0.001, 0.01, (32, 32)))
    (got,) = run_each(device, ["exp(x) - 1"], x, x, wide=True)
    assert errors(got, np.expm1(x), False).max() < 0.55
    y = np.random.default_rng(0).integers(1, 17, (32, 32)).astype(np.float64)
    got = run_each(device, ["floor(x / y)", "x / y == 7"], 7 * y, y)
    np.testing.assert_array_equal(got, [np.full_like(y, 7), np.ones_like(y)])


@ONE_CHIP
def test_a_factor_that_exp_absorbs_gives_the_same_bits_whether_or_not_it_is_known(device):
    x = to_bf16(np.random.default_rng(0).normal(0, 30, (32, 32)))
    known, given = run_each(device, ["exp(x * 0.0884)", "exp(scale * x)"], x, x, scale=0.0884)
    np.testing.assert_array_equal(known, given)
    assert errors(known, np.exp(x * np.float32(0.0884)), False).max() < 0.54


def test_approximate_functions_are_within_their_documented_bounds(device):
    rows = re.findall(r"^\| `(\w+)\(x, approx=True\)` \| ([\d.]+)(%?) \|", PAGE, re.MULTILINE)
    assert len(rows) == 6
    x = random_floats(1, 8)
    x = flushed(np.where(np.isnan(x), np.float32(-np.inf), x))
    results = run_each(device, [f"{name}(x, approx=True)" for name, *_ in rows], x, x, given="fp32")
    for (name, bound, percent), got in zip(rows, results, strict=True):
        with np.errstate(all="ignore"):
            unit = None if percent else 1
            error = errors(got, EXACT[f"{name}(x)"](x, x), True, unit)
        domain = {"recip": x != 0, "rsqrt": (x > 0) & (x < np.inf)}.get(name, x == x)
        assert error[domain].max() <= float(bound) / (100 if percent else 1), name


def test_functions_agree_with_numpy_on_wolfpine(open_device, arch):
    """CI has no ttsim, so this is its outside check. These three use most of the instructions.

    Loops count on Dst's addresses wrapping round, which wolfpine's do only in fp32.
    """
    names = ("exp(x)", "log(x)", "recip(x)")
    x = to_bf16(np.random.default_rng(1).normal(0, 3, (32, 32)))
    x[0, :3] = 0, np.inf, -np.inf
    results = run_each(open_device(arch, "wolfpine"), names, x, x, wide=True)
    for name, got in zip(names, results, strict=True):
        with np.errstate(all="ignore"):
            assert errors(got, EXACT[name](x, x), False).max() <= documented_bounds()[name][0], name


POWERS = ("x**y", "x**scale", "x**count", "2**y", "x**-2", "x**0")


def test_powers_have_pythons_signs_and_special_cases(device):
    bases = [0, 1, -1, 0.5, -0.5, 2, -2, 3.25, -3.25, 100, 1e-3, np.inf, -np.inf, np.nan]
    powers = [0, 1, -1, 2, 3, -3, 0.5, -0.5, 2.5, 7, 300, 2**25, np.inf, -np.inf, np.nan]
    x, y = (np.resize(to_bf16(each), (32, 32)) for each in np.meshgrid(bases, powers))
    results = run_each(device, POWERS, x, y, scale=0.25, count=-3)
    with np.errstate(all="ignore"):
        exact = x**y, x**0.25, x**-3, 2**y, x**-2, x**0
    for number, (got, wanted) in enumerate(zip(results, exact, strict=True)):
        error = errors(got, wanted, False)
        assert error.max() < 0.6, (number, x.flat[error.argmax()], y.flat[error.argmax()])
