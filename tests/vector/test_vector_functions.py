"""The library's functions against NumPy, over every bf16 input, held to docs/vector.md's bounds."""

import math
import re
from pathlib import Path

import numpy as np

from support.blocks import ONE_CHIP, over_chips
from support.lanes import errors, every_bf16, run_each, to_bf16

ERFC = np.vectorize(math.erfc)


def finite_or_zero(x, result):
    return np.where(x == -np.inf, 0, result)


EXACT = {
    "exp(x)": lambda x, y: np.exp(x),
    "log(x)": lambda x, y: np.log(x),
    "recip(x)": lambda x, y: 1 / (x + 0),
    "sqrt(x)": lambda x, y: np.sqrt(x),
    "rsqrt(x)": lambda x, y: 1 / np.sqrt(x + 0),
    "tanh(x)": lambda x, y: np.tanh(x),
    "sigmoid(x)": lambda x, y: 1 / (1 + np.exp(-x)),
    "gelu(x)": lambda x, y: finite_or_zero(x, x * ERFC(-x / math.sqrt(2)) / 2),
    "silu(x)": lambda x, y: finite_or_zero(x, x / (1 + np.exp(-x))),
    "square(x)": lambda x, y: x * x,
    "power(x, 3)": lambda x, y: x * x * x,  # exact, which NumPy's `**` need not be
    "power(x, 1.5)": lambda x, y: np.where(x < 0, np.nan, np.abs(x) ** 1.5),
    "relu(x)": lambda x, y: np.maximum(x, 0),
    "abs(x)": lambda x, y: np.abs(x),
    "neg(x)": lambda x, y: -x,
    "maximum(x, y)": np.maximum,
    "minimum(x, y)": np.minimum,
    "where(x < y, x, y)": np.minimum,
}


def documented_bounds():
    """{call: (bound for bf16, bound for fp32)}, from the page's table."""
    page = (Path(__file__).parents[2] / "docs" / "vector.md").read_text()
    rows = re.findall(r"^\| (`.*`) \| ([\d.]+) \| ([\d.e-]+) \|", page, re.MULTILINE)
    return {
        call: (float(narrow), float(wide))
        for calls, narrow, wide in rows
        for call in re.findall(r"`(.*?)`", calls)
    }


def measure(device, wide):
    """Each function's largest error, and the input where it is."""
    x = every_bf16()
    y = np.random.default_rng(0).permutation(x.ravel()).reshape(x.shape)
    results = run_each(device, EXACT, x, y, wide=wide)
    worst = {}
    for (name, exact), got in zip(EXACT.items(), results, strict=True):
        with np.errstate(all="ignore"):
            error = errors(got, exact(x, y), wide)
        worst[name] = error.max(), x.flat[error.argmax()], got.flat[error.argmax()]
    return worst


@over_chips("wide", [False, True])
def test_every_bf16_input_is_within_the_documented_bound(device, wide):
    bounds = documented_bounds()
    assert set(bounds) == set(EXACT)
    worst = measure(device, wide)
    assert {name: found for name, found in worst.items() if found[0] > bounds[name][wide]} == {}


@ONE_CHIP
def test_exp_is_exact_where_softmax_needs_it(device):
    x = np.resize([0, -np.inf, -3e38, -1e9, -100, -88, 89, np.inf], (32, 32))
    exact = np.resize([1, 0, 0, 0, 0, 0, np.inf, np.inf], (32, 32))
    np.testing.assert_array_equal(run_each(device, EXACT, x, x)[0], exact)


def test_functions_agree_with_numpy_on_wolfpine(open_device, arch):
    """CI has no ttsim, so this is its outside check. These three use most of the instructions."""
    names = ("exp(x)", "log(x)", "recip(x)")
    x = to_bf16(np.random.default_rng(1).normal(0, 3, (32, 32)))
    x[0, :3] = 0, np.inf, -np.inf
    results = run_each(open_device(arch, "wolfpine"), names, x, x)
    for name, got in zip(names, results, strict=True):
        with np.errstate(all="ignore"):
            assert errors(got, EXACT[name](x, x), False).max() <= documented_bounds()[name][0], name


POWERS = ("x**y", "x**scale", "x**count", "2**y", "x**-2", "x**0")


@ONE_CHIP
def test_powers_have_pythons_signs_and_special_cases(device):
    bases = [0, 1, -1, 0.5, -0.5, 2, -2, 3.25, -3.25, 100, 1e-3, np.inf]
    powers = [0, 1, -1, 2, 3, -3, 0.5, -0.5, 2.5, 7, 300, 2**25, np.inf, -np.inf]
    x, y = (np.resize(to_bf16(each), (32, 32)) for each in np.meshgrid(bases, powers))
    results = run_each(device, POWERS, x, y, scale=0.25, count=-3)
    with np.errstate(all="ignore"):
        exact = x**y, x**0.25, x**-3, 2**y, x**-2, x**0
    for number, (got, wanted) in enumerate(zip(results, exact, strict=True)):
        error = errors(got, wanted, False)
        assert error.max() < 0.6, (number, x.flat[error.argmax()], y.flat[error.argmax()])
