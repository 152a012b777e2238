"""The first release's kernels and examples, which users have copied, run as they were written."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ttc

RELEASED = Path(__file__).with_name("v1")


def numbers(*shape):
    """Eighths, which every format holds exactly."""
    return np.random.default_rng(shape).integers(-8, 9, shape) / 8


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def attention(q, k, v, seen):
    return softmax(np.where(seen, q @ k.swapaxes(-1, -2) / 8, -np.inf)) @ v


def convolution(x, taps):
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    return sum(padded[:, i : i + 8, j : j + 8] @ taps[i, j] for i in range(3) for j in range(3))


X, A, B, ROW = numbers(2, 40, 70), numbers(40, 70), numbers(70, 100), numbers(1, 70)
Q, K = numbers(1, 2, 40, 64), numbers(1, 1, 40, 64)
IMAGE, TAPS = numbers(1, 8, 8, 32), numbers(3, 3, 32, 32)
NORMAL = (X - X.mean(-1, keepdims=True)) / X.std(-1, keepdims=True)
ROWS = ttc.bf16, ttc.ROW_MAJOR

# For each kernel: its inputs, NumPy's result, and its constants. A tuple gives a format and layout.
CASES = {
    "add": ([X, X], 2 * X, {}),
    "exp": ([X], np.exp(X), {}),
    "matmul": ([A, B], A @ B, {}),
    "matmul_multicast": ([A, B], A @ B, {}),
    "softmax": ([X], softmax(X), {}),
    "layernorm": ([X, ROW, ROW], NORMAL * ROW + ROW, {}),
    "tilize": ([(X, *ROWS)], X, {}),
    "untilize": ([X], (X, *ROWS), {}),
    "conv2d": ([(IMAGE, *ROWS), TAPS], (convolution(IMAGE, TAPS), *ROWS), {}),
    "sdpa": ([Q, K, K], attention(Q, K, K, np.tri(40, dtype=bool)), {"HEAD": 64, "CHUNK": 32}),
    "sdpa_decode": (
        [Q[:, 0, :4], K, K, np.array([[35]])],
        attention(Q[:, 0, :4], K[0], K[0], np.arange(40) <= 35),
        {"HEAD": 64, "CHUNK": 32, "CACHE": ttc.bf16},
    ),
}


@pytest.mark.parametrize("file", sorted(RELEASED.glob("kernels/*.py")), ids=lambda file: file.stem)
def test_a_released_kernel_gives_numpys_result(open_device, file):
    device = open_device()

    def described(array, format=None, layout=ttc.TILED):
        return array, format, layout

    inputs, result, consts = CASES[file.stem]
    given = [described(*x) if isinstance(x, tuple) else described(x) for x in (*inputs, result)]
    *tensors, out = (device.tensor(x, format, layout=layout) for x, format, layout in given)
    expected = given[-1][0]
    out.write(0 * expected)
    runpy.run_path(file)[file.stem](*tensors, out, **consts)
    np.testing.assert_allclose(out.numpy(), expected, atol=0.02 * abs(expected).max())


@pytest.mark.parametrize("name", ["decoder_layer.py", "resnet_block.py"])
def test_a_released_example_passes_its_own_check(name):
    done = subprocess.run([sys.executable, RELEASED / "examples" / name], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"of NumPy" in done.stdout


def test_the_released_overflow_example_builds():
    assert ttc.build(RELEASED / "examples/overflow.py", arch="wormhole-2024").ok
