"""add, exp, matmul, tilize and untilize against NumPy, and their sizes."""

import numpy as np
import pytest

import ttc
from support.blocks import ONE_CHIP, assert_close, over_chips
from ttc.kernels.add import add
from ttc.kernels.exp import exp
from ttc.kernels.matmul import matmul
from ttc.kernels.tilize import tilize
from ttc.kernels.untilize import untilize


def random_tensor(device, shape, format=ttc.bf16, **placement):
    """A tensor, and the values that it holds once rounded."""
    array = np.random.default_rng(shape).standard_normal(shape).astype(np.float32)
    tensor = device.tensor(array, format, **placement)
    return tensor, tensor.numpy().astype(np.float64)


def check_add(device, shape, grid=(2, 2)):
    (a, x), (b, y) = random_tensor(device, shape), random_tensor(device, (1, *shape))
    out = device.empty(shape)
    add[grid](a, b, out)
    exact = x + y[0]
    ulp = 2.0 ** (np.floor(np.log2(np.maximum(np.abs(exact), 1e-30))) - 7)
    assert (np.abs(out.numpy().astype(np.float64) - exact) <= ulp).all()


def check_matmul(device, shape, columns, grid=(2, 2), bound=0.02, **consts):
    (a, x), (b, y) = random_tensor(device, shape), random_tensor(device, (shape[-1], columns))
    out = device.empty((*shape[:-1], columns))
    matmul[grid](a, b, out, **consts)
    assert_close(out.numpy(), x @ y, bound)


def check_exp(device, shape, grid=(2, 2)):
    (a, x), out = random_tensor(device, shape), device.empty(shape)
    exp[grid](a, out)
    np.testing.assert_allclose(out.numpy().astype(np.float64), np.exp(x), rtol=0.008)


@pytest.mark.parametrize("shape", [(32, 32), (2, 70, 100)])
def test_three_kernels_without_a_reset(device, shape):
    for _ in range(2):
        check_add(device, shape)
        check_matmul(device, shape, 40)
        check_exp(device, shape)


def test_two_kernels_on_wolfpine(open_device, arch):
    """Not exp: unlike silicon, wolfpine does not wrap the addresses of a bf16 Dst."""
    device = open_device(arch, "wolfpine")
    check_add(device, (32, 64), grid=(1, 1))
    check_matmul(device, (32, 64), 64, grid=(1, 1))


@ONE_CHIP
def test_a_long_sum_stays_close(device):
    check_matmul(device, (32, 4096), 32, bound=0.004)


@ONE_CHIP
def test_matmul_in_bf16(device):
    check_matmul(device, (64, 128), 64, FIDELITY=2, FP32=False)


def test_the_default_fidelity_avoids_wormholes_faulty_sum(open_device, backend):
    device = open_device("wormhole", backend)
    x, y = np.random.default_rng(5).standard_normal((2, 512, 512), np.float32)
    a, b = device.tensor(x[96:128, :128]), device.tensor(y[:128, 256:288])
    out, expected = device.empty((32, 32)), a.numpy() @ b.numpy()
    matmul(a, b, out, FIDELITY=4)
    assert (np.abs(out.numpy() - expected) > 1).sum() == 1
    matmul(a, b, out)
    assert_close(out.numpy(), expected, 0.005)


@over_chips(
    ("format", "width", "shape"),
    [(ttc.bf16, 1, (2, 40, 70)), (ttc.bf16, 4, (64, 256)), (ttc.fp32, 1, (33, 33))],
)
def test_tilize_and_back_is_exact(device, format, width, shape):
    rows, x = random_tensor(device, shape, layout=ttc.ROW_MAJOR)
    tiled, back = device.empty(shape, format), device.empty(shape, layout=ttc.ROW_MAJOR)
    tilize(rows, tiled, OUT=format, WIDTH=width)
    untilize(tiled, back, IN=format, WIDTH=width)
    np.testing.assert_array_equal(tiled.numpy().astype(np.float64), x)
    np.testing.assert_array_equal(back.numpy().astype(np.float64), x)


def test_tilize_to_bfp8_and_back(device):
    rows, x = random_tensor(device, (64, 64), layout=ttc.ROW_MAJOR)
    tiled, back = device.empty(x.shape, ttc.bfp8), device.empty(x.shape, layout=ttc.ROW_MAJOR)
    tilize(rows, tiled, OUT=ttc.bfp8)
    untilize(tiled, back, IN=ttc.bfp8)
    assert_close(tiled.numpy(), x, 2**-7)
    np.testing.assert_array_equal(back.numpy().astype(np.float32), tiled.numpy())


@pytest.mark.parametrize(
    ("kernel", "arch", "most"),
    [("add", "wormhole", 2640), ("matmul", "wormhole", 3870), ("tilize", "blackhole", 2486)],
)
def test_a_kernel_is_within_its_part_of_tt_metals_size(kernel, arch, most):
    """Half for add and matmul, and 0.6 for tilize."""
    for variant in ttc.build(f"ttc.kernels.{kernel}", arch=arch, sweep=kernel != "tilize").variants:
        assert sum(image.text + image.data for image in variant.cores.values()) <= most
