"""`ttc.ops` against NumPy, and the rules by which it chooses."""

import math
from functools import partial

import numpy as np
import pytest

import ttc
from support import library_cases as numpy_ops
from support.blocks import ONE_CHIP, assert_close, over_chips
from support.launching import raises, whole_numbers
from ttc import ROW_MAJOR, bf16, bfp4, bfp8, fp32, i32, ops
from ttc.kernels.binary_sharded import binary_sharded
from ttc.kernels.matmul_blocks import WIDEST, matmul_blocks
from ttc.ops.products import choose_tiling


def normal(device, *shapes, format=bf16, **placement):
    random = np.random.default_rng(0)
    return [device.tensor(random.standard_normal(shape), format, **placement) for shape in shapes]


def check(got, reference, inputs, bound):
    expected = reference(*(each.numpy().astype(np.float64) for each in inputs))
    assert got.shape == expected.shape
    assert_close(got.numpy(), expected, bound)


@over_chips(
    ("op", "reference", "shapes"),
    [
        (ops.add, np.add, [(3, 70, 100)] * 2),
        (ops.mul, np.multiply, [(40, 40)] * 2),
        (ops.sub, np.subtract, [(2, 1, 40, 1), (3, 1, 70)]),
        (ops.sub, np.subtract, [(1,), (2, 2, 2, 5, 40)]),
        (ops.mul, np.multiply, [(2, 40, 70), (70,)]),
        (ops.exp, np.exp, [(3, 70, 100)]),
        (ops.relu, lambda x: np.maximum(x, 0), [(70, 40)]),
        (ops.gelu, lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5)), [(70, 40)]),
        (ops.silu, lambda x: x / (1 + np.exp(-x)), [(70, 40)]),
        (ops.transpose, lambda x: x.swapaxes(-1, -2), [(2, 3, 70, 100)]),
        (ops.softmax, numpy_ops.softmax, [(3, 5, 19)]),
        (ops.softmax, numpy_ops.softmax, [(70, 1100)]),
        (ops.layernorm, numpy_ops.layernorm, [(100, 190), (190,), (1, 190)]),
        (ops.rmsnorm, numpy_ops.rmsnorm, [(100, 1100), (1100,)]),
        (ops.rmsnorm, numpy_ops.rmsnorm, [(1, 1100), (1100,)]),
        (ops.matmul, np.matmul, [(300, 70), (70, 290)]),
        (ops.matmul, np.matmul, [(900, 40), (40, 40)]),
        (
            partial(ops.matmul, rmsnorm=1e-5),
            lambda a, b: numpy_ops.rmsnorm(a, 1) @ b,
            [(1, 70), (70, 300)],
        ),
        (ops.matmul, np.matmul, [(1100,), (1100, 100)]),
        (ops.matmul, np.matmul, [(2, 3, 40, 70), (70, 33)]),
        (ops.matmul, np.matmul, [(5, 40, 70), (5, 70, 33)]),
        (ops.sdpa, numpy_ops.causal_attention, [(1, 2, 150, 80), *[(1, 1, 150, 80)] * 2]),
    ],
)
def test_an_op_of_bf16(open_device, arch, backend, op, reference, shapes):
    inputs = normal(open_device(arch, backend), *shapes)
    check(op(*inputs, grid=(2, 1)), reference, inputs, 0.01)


@over_chips("format", [fp32, i32, bfp8])
def test_other_formats_are_exact_where_they_can_be(device, format):
    scale = 1 if format == bfp8 else 70001
    x, y = whole_numbers((40, 70)) * scale, whole_numbers((40, 1), 1) * scale
    a, b = device.tensor(x, format), device.tensor(y, format)
    np.testing.assert_array_equal(ops.add(a, a).numpy(), x + x)
    np.testing.assert_array_equal(ops.sub(b, a).numpy(), y - x)
    np.testing.assert_array_equal(ops.transpose(a).numpy(), x.T)


@over_chips(("op", "reference"), [(ops.sub, np.subtract), (ops.mul, np.multiply)])
def test_arithmetic_is_finite_only_where_numpys_is(device, op, reference):
    x, y = np.meshgrid(*[[np.nan, -np.nan, np.inf, -np.inf, 0, 0.01]] * 2)
    with np.errstate(invalid="ignore"):
        expected = np.isfinite(reference(x, y))
    for a, b in (x, y), (x[:1], y[:, :1]):
        got = op(device.tensor(a), device.tensor(b)).numpy()
        np.testing.assert_array_equal(np.isfinite(got), expected)


@ONE_CHIP
def test_typecast_goes_through_every_format(device):
    x = device.tensor(whole_numbers((40, 70)), bf16)
    for format in bfp8, i32, fp32, bfp8, bf16:
        x = ops.typecast(x, format)
        np.testing.assert_array_equal(x.numpy(), whole_numbers((40, 70)))
    assert x.format == bf16


@over_chips("shape", [(2, 40, 300), (70, 70)])
def test_tilize_and_untilize(device, shape):
    (x,) = normal(device, shape, layout=ROW_MAJOR)
    tiled = ops.tilize(x, grid=(3, 1))
    np.testing.assert_array_equal(tiled.numpy(), x.numpy())
    np.testing.assert_array_equal(ops.untilize(tiled, grid=(3, 1)).numpy(), x.numpy())


@over_chips("shard", ["height", "block"])
def test_sharded_tensors_are_added_where_they_lie(device, shard):
    a, b = normal(device, (150, 70), (150, 70), shard=shard, grid=(2, 2))
    with ttc.profile("kernel") as records:
        out = ops.sub(a, b)
        ops.sub(a, b, out=a, grid=(1, 1))
    assert [record.call.kernel for record in records] == ["binary_sharded", "binary"]
    assert out.shard == shard
    assert_close(out.numpy(), a.numpy(), 2**-7)


def test_shards_that_a_launch_would_miss_stop_it(open_device):
    device = open_device()
    a, b = (device.empty((128, 32), shard="height", grid=grid) for grid in [(2, 2), (4, 1)])
    with raises("E0830", "every shard"):
        binary_sharded[4, 1](a, a, a)
    with raises("E0830", "sharded alike"):
        binary_sharded[4, 2](a, b, a)


@ONE_CHIP
def test_conv2d_and_sdpa_decode(device):
    inputs = [*normal(device, (1, 5, 9, 8), layout=ROW_MAJOR), *normal(device, (3, 3, 8, 70))]
    check(ops.conv2d(*inputs, stride=2), lambda x, w: numpy_ops.conv2d(x, w, 2), inputs, 0.005)
    cache = normal(device, (3, 2, 150, 48), (3, 2, 150, 48), format=bfp8)
    inputs = [*normal(device, (3, 4, 48)), *cache, device.tensor([0, 149, 30])]
    check(ops.sdpa_decode(*inputs, grid=(3, 2)), numpy_ops.decode, inputs, 0.015)


@over_chips(("offset", "cache"), [(45, bf16), (128, bfp8)])
def test_sdpa_of_a_later_chunk_of_the_prompt(device, offset, cache):
    (q,), end = normal(device, (1, 2, 70, 64)), offset + 70
    k, v = np.random.default_rng(1).standard_normal((2, 1, 1, 256, 64))
    k[:, :, end:] = v[:, :, end:] = np.inf  # the cache has not been written there
    k, v = device.tensor(k, cache), device.tensor(v, cache)
    seen = [each.numpy()[:, :, :end] for each in (k, v)]
    expected = numpy_ops.attention(q.numpy(), *seen, np.tri(70, end, offset, dtype=bool))
    assert_close(ops.sdpa(q, k, v, offset=offset, grid=(2, 1)).numpy(), expected, 0.015)


@over_chips(("length", "smooth"), [(32, False), (96, True)])
def test_sdpa_decode_of_a_paged_cache(device, length, smooth):
    pages = np.random.default_rng(0).permutation(12).reshape(2, 6)
    q, k, v = normal(device, (2, 4, 64), (12, 2, length, 64), (12, 2, length, 64))
    positions = [6 * length - 3, 40]
    joined = [each.numpy()[pages].swapaxes(1, 2).reshape(2, 2, -1, 64) for each in (k, v)]
    inputs = q, k, v, device.tensor(positions)
    out = ops.sdpa_decode(*inputs, pages=device.tensor(pages), smooth=smooth, grid=(4, 3))
    assert_close(out.numpy(), numpy_ops.decode(q.numpy(), *joined, positions), 0.015)
    with raises("E0830", "there is no page"):
        ops.sdpa_decode(*inputs, pages=device.tensor(pages + 6), smooth=smooth, grid=(4, 3))


@over_chips("shapes", [[(2, 70), (70, 300), (2, 300)], [(40, 70), (70, 40), (40,)]])
def test_matmul_adds_a_residual_or_a_bias(device, shapes):
    a, b, c = inputs = normal(device, *shapes)
    check(ops.matmul(a, b, add=c, grid=(2, 1)), lambda a, b, c: a @ b + c, inputs, 0.01)


@over_chips(("rows", "format"), [(40, bfp8), (40, bfp4), (1, bfp4)])
def test_matmul_of_narrow_weights_at_fidelity_2(device, rows, format):
    inputs = [*normal(device, (rows, 600)), *normal(device, (600, 100), format=format)]
    out = ops.matmul(*inputs, fidelity=2, fp32_accumulate=False, grid=(2, 2))
    check(out, np.matmul, inputs, 0.02)


@pytest.mark.parametrize(
    ("grid", "blocks"),
    [((3, 2), (1, 1, 2)), ((2, 3), (2, 5, 3)), ((1, 2), (2, 8, 1)), ((3, 1), (4, 2, 4))],
)
def test_matmul_blocks_has_no_race(open_device, grid, blocks):
    device = open_device(seed=sum(blocks), watcher=True)
    inputs, out = normal(device, (2, 70, 150), (2, 150, 170)), device.empty((2, 70, 170))
    matmul_blocks[grid](*inputs, out, *blocks, ROOM=16)
    check(out, np.matmul, inputs, 0.005)


def test_a_chosen_tiling_fits_its_room_and_its_grid():
    random = np.random.default_rng(0)
    for _ in range(100):
        *extents, inner = (int(2 ** random.uniform(0, 9)) for _ in range(4))
        most, room = tuple(random.integers(1, 11, 2).tolist()), int(random.choice([16, 64]))
        grid, m, n, k = choose_tiling(tuple(extents), inner, most, room, 8, 3)
        assert 1 <= grid[0] <= most[0] and 1 <= grid[1] <= most[1]
        assert min(m, n, k) >= 1 and n <= WIDEST and max(m * n, m * k, k * n) <= room


def test_what_an_op_cannot_do_is_refused_at_the_callers_line(open_device):
    device = open_device()
    x, y, head = normal(device, (40, 70), (3, 70), (1, 1, 32, 160))
    rows, wide = device.empty((40, 70), layout=ROW_MAJOR), device.empty((40, 70), fp32)
    for code, said, call in [
        ("E1200", "not a tensor on a device", lambda: ops.add(x, 1.0)),
        ("E1200", "40x70 and 3x70 do not broadcast", lambda: ops.add(x, y)),
        ("E1200", "typecast", lambda: ops.mul(x, wide)),
        ("E1200", "ttc.ops.tilize", lambda: ops.exp(rows)),
        ("E1200", "the result is 40x70 bf16", lambda: ops.relu(x, out=y)),
        ("E1200", "cannot be multiplied", lambda: ops.matmul(x, y)),
        ("E1200", "at most 4 rows", lambda: ops.matmul(x, ops.transpose(y), rmsnorm=1e-5)),
        ("E1200", "two positive integers", lambda: ops.exp(x, grid=(0, 1))),
        ("E1200", "is not a format", lambda: ops.typecast(x, "bf16")),
        ("E1200", "1, 2, 3 or 4", lambda: ops.matmul(x, ops.transpose(y), fidelity=5)),
        ("E1201", "HEAD=160", lambda: ops.sdpa(head, head, head)),
        ("E1201", "IN=i32", lambda: ops.exp(device.empty((4,), i32))),
    ]:
        with raises(code, said, "test_ops.py"):
            call()
