"""The ops between a transformer's products, against NumPy."""

import numpy as np
import pytest

from support.launching import raises
from support.llamas import turned
from ttc import ROW_MAJOR, bf16, bfp8, i32
from ttc.ops import transformer as ops


@pytest.fixture
def device(open_device, arch, backend):
    return open_device(arch, backend, watcher=True, timeout=20)


def normal(device, *shape, format=bf16, seed=0, **placement):
    """A tensor, and its numbers as the device holds them."""
    values = np.random.default_rng(seed).standard_normal(shape)
    tensor = device.tensor(values, format, **placement)
    return tensor, tensor.numpy().astype(np.float64)


def assert_near(tensor, expected, bound):
    assert tensor.shape == expected.shape
    assert np.abs(tensor.numpy() - expected).max() <= bound * np.abs(expected).max()


@pytest.mark.parametrize(("shape", "width"), [((1,), 64), ((45,), 300), ((34, 3), 41)])
def test_embedding(device, shape, width):
    table, rows = normal(device, 70, width, layout=ROW_MAJOR)
    ids = np.random.default_rng(1).integers(0, 70, shape)
    assert_near(ops.embedding(device.tensor(ids), table, grid=(3, 2)), rows[ids], 0)


@pytest.mark.parametrize(("shape", "size", "heads"), [((1, 320), 64, 4), ((2, 37, 256), 128, None)])
def test_rotary(device, shape, size, heads):
    x, values = normal(device, *shape)
    angles = np.random.default_rng(1).uniform(0, 7, (shape[-2], size // 2))
    cos, sin = device.tensor(np.cos(angles)), device.tensor(np.sin(angles))
    expected, width = values.copy(), size * (heads or shape[-1] // size)
    expected[..., :width] = turned(values[..., :width], cos.numpy(), sin.numpy())
    assert_near(ops.rotary(x, cos, sin, heads, grid=(3, 1)), expected, 0.005)
    assert_near(ops.rotary(x, cos, sin, heads, out=x), expected, 0.005)
    np.testing.assert_array_equal(x.numpy()[..., width:], values[..., width:])


def test_swiglu(device):
    both, values = normal(device, 2, 37, 192)
    (gate, a), (up, b) = normal(device, 37, 51, seed=1), normal(device, 37, 51, seed=2)
    assert_near(ops.swiglu(gate, up), a / (1 + np.exp(-a)) * b, 0.005)
    a, b = np.split(values, 2, axis=-1)
    assert_near(ops.swiglu(both, grid=(1, 1)), a / (1 + np.exp(-a)) * b, 0.005)


@pytest.mark.parametrize(
    ("shape", "heads", "size", "by_token"),
    [((2, 37, 320), 3, 64, False), ((1, 320), 3, 64, True), ((35, 36 * 32), 34, 32, True)],
)
def test_heads_are_split_and_joined(device, shape, heads, size, by_token):
    x, values = normal(device, *shape)
    chosen = values[..., size : size * (heads + 1)]
    expected = chosen.reshape(*shape[:-1], heads, size)
    split = ops.split_heads(x, heads, size, 1, by_token=by_token, grid=(5, 1))
    assert_near(split, expected if by_token else expected.swapaxes(1, 2), 0)
    assert_near(ops.join_heads(split, by_token=by_token, grid=(5, 1)), chosen, 0)


@pytest.mark.parametrize("format", [bf16, bfp8])
@pytest.mark.parametrize(
    ("shape", "positions"),
    [
        ((35, 192), [5, -1, 99, *range(32)]),  # a token of each user
        ((70, 192), [0]),  # whole tiles, and the rest
        ((2, 33, 192), [32, 7]),
        ((40, 192), [1, 0, -1, 90]),  # ten tokens of each, in one tile
    ],
)
def test_the_caches_change_only_at_the_new_places(device, shape, positions, format):
    x, new = normal(device, *shape)
    caches = [normal(device, len(positions), 2, 100, 32, format=format, seed=n) for n in (1, 2)]
    ops.update_cache(x, device.tensor(positions, i32), caches[0][0], caches[1][0], grid=(3, 1))
    heads = new.reshape(len(positions), -1, 3, 2, 32)
    for part, (cache, before) in enumerate(caches, 1):
        after = cache.numpy()
        for user, position in enumerate(positions):
            places = slice(position, position + heads.shape[1] if position >= 0 else 0)
            wanted = heads[user, :, part].swapaxes(0, 1)[:, : max(places.stop, 0)]
            error = np.abs(after[user, :, places] - wanted).max(initial=0)
            assert error <= (0 if format == bf16 else np.abs(new).max() / 128)
            after[user, :, places] = before[user, :, places]
        np.testing.assert_array_equal(after, before)


def test_a_paged_cache_is_filled_across_its_pages(device):
    x, new = normal(device, 2, 40, 128)
    pages, positions = np.array([[4, 0, 2], [1, 5, 3]]), (30, 0)
    caches = [device.empty((6, 2, 32, 32)) for _ in range(2)]
    ops.update_cache(x, device.tensor(positions), *caches, pages=device.tensor(pages), grid=(2, 1))
    expected = np.zeros((2, 96, 128))
    for user, position in enumerate(positions):
        expected[user, position : position + 40] = new[user]
    both = np.concatenate([cache.numpy()[pages] for cache in caches], axis=2)
    np.testing.assert_array_equal(both.swapaxes(2, 3).reshape(2, 96, 128), expected)


def test_what_does_not_go_together_is_refused(open_device):
    with open_device(timeout=20) as device:
        x, half = device.empty((3, 192)), device.empty((3, 32))
        table = device.empty((9, 64), layout=ROW_MAJOR)
        keys, values = device.empty((1, 2, 40, 32)), device.empty((1, 2, 40, 32))
        for text, call in {
            "id 9 is not in a table of 9": lambda: ops.embedding(device.tensor([1, 9]), table),
            "id -1": lambda: ops.embedding(device.tensor([-1]), table),
            "x has 3 heads, and not 4": lambda: ops.rotary(x, half, half, 4),
            "a multiple of 64": lambda: ops.rotary(x, *[device.empty((3, 48))] * 2),
            "a row for each token": lambda: ops.rotary(x, *[device.empty((4, 32))] * 2),
            "halves are not whole tiles": lambda: ops.swiglu(half),
            "`up` is 3x32": lambda: ops.swiglu(x, half),
            "x has 3 heads, and 4 are needed": lambda: ops.split_heads(x, 2, 64, 2),
            "a multiple of 32": lambda: ops.split_heads(x, 4, 48, by_token=True),
            "`heads` is an integer": lambda: ops.split_heads(x, 2.0, 64),
            "3 tokens from position 38": lambda: ops.update_cache(
                x, device.tensor([38]), keys, values
            ),
            "two tensors": lambda: ops.update_cache(x, device.tensor([0]), keys, keys),
            "end with the keys": lambda: ops.update_cache(half, device.tensor([0]), keys, values),
        }.items():
            with raises("E", text):
                call()
