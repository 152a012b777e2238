"""softmax, layernorm, matmul_multicast and conv2d against NumPy, and against their byte budgets."""

import numpy as np
import pytest

import ttc
from support.blocks import ONE_CHIP, over_chips
from support.lanes import to_bf16
from support.library_cases import conv2d as numpy_conv2d
from support.library_cases import softmax as numpy_softmax
from ttc import ROW_MAJOR, bf16
from ttc.kernels.conv2d import conv2d
from ttc.kernels.layernorm import layernorm
from ttc.kernels.matmul_multicast import matmul_multicast
from ttc.kernels.softmax import softmax


def normal(shape, seed, mean=0.0, spread=1.0):
    return to_bf16(np.random.default_rng(seed).normal(mean, spread, shape))


def assert_matches(tensor, exact, bound):
    """`bound` is on the largest error, as a part of the largest result."""
    got = tensor.numpy().astype(np.float64)
    assert np.corrcoef(got.ravel(), exact.ravel())[0, 1] >= 0.999
    assert np.abs(got - exact).max() <= bound * np.abs(exact).max()


@over_chips(
    ("shape", "mean", "block", "grid"),
    [
        ((64, 128), 0, 4, (1, 1)),
        ((2, 3, 45, 150), -60, 4, (3, 2)),  # the zeros of the padding must not become the maximum
        ((5, 7), 100, 4, (2, 1)),
        ((4, 20000), 0, 4, (1, 1)),
        ((40, 70), 0, 1, (1, 1)),
    ],
)
def test_softmax(device, shape, mean, block, grid):
    x = normal(shape, 0, mean, 3)
    out = device.empty(shape, bf16)
    softmax[grid](device.tensor(x, bf16), out, BLOCK=block)
    assert_matches(out, numpy_softmax(x), 0.01)


@ONE_CHIP
def test_softmax_gives_masked_scores_no_weight(device):
    """The first blocks of the later rows are wholly masked."""
    masked = np.arange(300) < 7 * np.arange(40)[:, None]
    x = np.where(masked, -np.inf, normal(masked.shape, 0))
    out = device.empty(x.shape, bf16)
    softmax(device.tensor(x, bf16), out)
    assert_matches(out, numpy_softmax(x), 0.01)
    assert not out.numpy()[masked].any()


def run_layernorm(device, x, grid=(1, 1), **consts):
    gamma, beta = normal((1, x.shape[-1]), 1, 1, 0.3), normal((1, x.shape[-1]), 2)
    out = device.empty(x.shape, bf16)
    layernorm[grid](*(device.tensor(each, bf16) for each in (x, gamma, beta)), out, **consts)
    centred = x - x.mean(-1, keepdims=True)
    return out, centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gamma + beta


@over_chips(
    ("shape", "mean", "block", "grid"),
    [
        ((64, 128), 0, 4, (1, 1)),
        ((2, 3, 45, 150), 1, 4, (3, 2)),
        ((32, 2000), 0, 4, (1, 1)),
        ((32, 768), 100, 4, (1, 1)),  # far from zero
        ((5, 7), 0, 1, (2, 1)),
    ],
)
def test_layernorm(device, shape, mean, block, grid):
    assert_matches(*run_layernorm(device, normal(shape, 0, mean), grid, BLOCK=block), 0.01)


@ONE_CHIP
def test_layernorm_of_a_constant_row_is_beta(device):
    x = to_bf16(np.repeat([[1.0], [3.0], [-1000.0], [0.1]], 77, axis=1))
    out, _ = run_layernorm(device, x, EPSILON=1e-12)
    np.testing.assert_array_equal(out.numpy(), np.broadcast_to(normal((1, 77), 2), x.shape))


@over_chips(
    ("m", "k", "n", "grid", "consts"),
    [
        (128, 256, 128, (2, 2), {}),
        (200, 170, 300, (3, 2), {}),
        (20, 40, 33, (2, 3), {}),  # most cores have nothing of their own
        (70, 64, 70, (1, 1), {}),
        (64, 512, 1100, (9, 2), {"M": 1, "N": 4, "K": 1}),
    ],
)
def test_matmul_multicast(device, arch, m, k, n, grid, consts):
    a, b = normal((m, k), 0), normal((k, n), 1)
    out = device.empty((m, n), bf16)
    grid = (min(grid[0], 8), grid[1]) if arch == "wormhole" else grid
    matmul_multicast[grid](device.tensor(a, bf16), device.tensor(b, bf16), out, **consts)
    assert_matches(out, a @ b, 0.005)


def test_matmul_multicast_has_no_race(open_device):
    a, b = normal((130, 300), 0), normal((300, 200), 1)
    for seed in range(1, 4):
        device = open_device(seed=seed, watcher=True)
        out = device.empty((130, 200), bf16)
        matmul_multicast[3, 2](device.tensor(a, bf16), device.tensor(b, bf16), out)
        assert_matches(out, a @ b, 0.005)


@over_chips(
    ("shape", "filters", "stride", "grid", "placement"),
    [
        ((1, 4, 56, 64), 64, 1, (2, 2), {}),
        ((2, 7, 7, 80), 70, 1, (3, 1), {}),
        ((1, 5, 67, 3), 16, 2, (1, 1), {}),
        ((1, 6, 14, 128), 64, 2, (2, 1), {"memory": "l1", "shard": "width", "grid": (2, 1)}),
    ],
)
def test_conv2d(device, shape, filters, stride, grid, placement):
    x, weights = normal(shape, 0), normal((3, 3, shape[-1], filters), 1)
    exact = numpy_conv2d(x, weights, stride)
    out = device.empty(exact.shape, bf16, layout=ROW_MAJOR)
    pixels = device.tensor(x, bf16, layout=ROW_MAJOR, **placement)
    conv2d[grid](pixels, device.tensor(weights, bf16), out, STRIDE=stride)
    assert_matches(out, exact, 0.005)


@pytest.mark.parametrize(
    ("kernel", "chip", "budget"),
    [("softmax", "wormhole", 7776), ("layernorm", "wormhole", 9030), ("conv2d", "blackhole", 5275)],
)
def test_a_kernel_is_within_its_part_of_tt_metals_size(kernel, chip, budget):
    """Half for softmax and layernorm, and 0.6 for conv2d. benchmarks/sizes.py builds them all."""
    result = ttc.build(f"ttc.kernels.{kernel}", arch=chip, consts={"BLOCK": 4})
    assert result.ok and result.variants
    for variant in result.variants:
        assert sum(core.text + core.data for core in variant.cores.values()) <= budget
