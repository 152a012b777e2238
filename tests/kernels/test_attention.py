"""sdpa and sdpa_decode against attention written the plain way in NumPy, and their sizes."""

import numpy as np
import pytest

import ttc
from support.blocks import ONE_CHIP, assert_close, over_chips
from support.library_cases import attention, causal_attention, decode
from ttc.kernels.sdpa import sdpa
from ttc.kernels.sdpa_decode import sdpa_decode


def tensors(device, *described):
    random = np.random.default_rng(0)
    made = [
        device.tensor(random.standard_normal(shape, np.float32) * spread, format)
        for shape, format, spread in described
    ]
    return made, [tensor.numpy().astype(np.float64) for tensor in made]


def check(out, expected):
    got = out.numpy().astype(np.float64)
    assert np.corrcoef(got.ravel(), expected.ravel())[0, 1] >= 0.9999
    assert_close(got, expected, 0.015)


@over_chips(
    ("batch", "heads", "key_heads", "queries", "keys", "size", "chunk", "causal"),
    [
        (1, 2, 1, 256, 256, 128, 128, True),
        (1, 1, 1, 128, 256, 128, 128, False),
        (2, 4, 2, 70, 70, 40, 32, True),
        (1, 2, 2, 100, 75, 64, 64, False),
        (1, 1, 1, 130, 40, 64, 64, True),
    ],
)
def test_sdpa(device, batch, heads, key_heads, queries, keys, size, chunk, causal):
    cache = (batch, key_heads, keys, size), ttc.bf16, 1
    inputs, (q, k, v) = tensors(device, ((batch, heads, queries, size), ttc.bf16, 2), cache, cache)
    out = device.empty(q.shape)
    sdpa(*inputs, out, HEAD=size, CHUNK=chunk, CAUSAL=causal)
    check(out, attention(q, k, v, np.tri(queries, keys, dtype=bool) | (not causal)))


def check_decode(device, heads, key_heads, length, positions, size, grid, **consts):
    users = len(positions)
    cache = (users, key_heads, length, size), consts.get("CACHE", ttc.bfp8), 1
    inputs, (q, k, v) = tensors(device, ((users, heads, size), ttc.bf16, 2), cache, cache)
    out = device.empty(q.shape)
    where = device.tensor(np.array(positions, np.int32), ttc.i32)
    sdpa_decode[grid](*inputs, where, out, HEAD=size, HEADS=heads, **consts)
    check(out, decode(q, k, v, positions))


@over_chips("length", [32, 128, 1024, 2048])
def test_sdpa_decode(device, length):
    check_decode(device, 32, 8, length, [length - 1], 128, (4, 1))


@over_chips(
    ("heads", "key_heads", "grid", "cache"),
    [(6, 2, (7, 2), ttc.bfp8), (40, 4, (1, 1), ttc.bf16)],
)
def test_sdpa_decode_of_several_users(device, heads, key_heads, grid, cache):
    check_decode(device, heads, key_heads, 100, [0, 99, 40], 48, grid, CHUNK=32, CACHE=cache)


@pytest.mark.parametrize("kernel", ["sdpa", "sdpa_decode"])
def test_attention_fits_2024_in_half_the_room_with_all_zones_on(kernel):
    """SMOOTH makes the longest code. benchmarks/sizes.py builds every variant."""
    options = {"arch": "wormhole-2024", "consts": {"SMOOTH": True}, "profile": "all"}
    (variant,) = ttc.build(f"ttc.kernels.{kernel}", **options).variants
    assert all(zone.on for zone in variant.zones)
    used = {limit.name: limit.used for limit in variant.limits}
    assert max(used[f"trisc{n}.text"] for n in range(3)) <= 8192


def test_a_wrong_head_size_stops_the_kernel(open_device):
    device = open_device()
    small = [device.empty((1, 1, 32, 64)) for _ in range(4)]
    with pytest.raises(ttc.Error, match="heads have 64 numbers, but HEAD is 128"):
        sdpa(*small)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_sdpa_decode_under_other_schedules(open_device, seed):
    check_decode(open_device(seed=seed), 6, 2, 100, [0, 99, 40], 48, (7, 2), CHUNK=32)


@ONE_CHIP
@pytest.mark.parametrize("kernel", ["sdpa", "sdpa_decode"])
def test_the_bound_holds_at_32768_keys(device, kernel):
    if kernel == "sdpa_decode":
        return check_decode(device, 32, 1, 32768, [32767], 32, (1, 1), CACHE=ttc.bf16)
    cache = (1, 1, 32768, 32), ttc.bf16, 1
    inputs, (q, k, v) = tensors(device, ((1, 1, 32, 32), ttc.bf16, 1), cache, cache)
    out = device.empty(q.shape)
    sdpa(*inputs, out, HEAD=32, CHUNK=32, CAUSAL=False)
    check(out, attention(q, k, v))


@ONE_CHIP
def test_smoothing_holds_the_bound_when_channels_are_biased(device):
    q, k, v = np.random.default_rng(0).standard_normal((3, 1, 1, 96, 64))
    q[..., :4] += 4
    k[..., :4] += 200  # so that the scores are about 3,000
    inputs = [device.tensor(x) for x in (q, k, v)]
    q, k, v = (x.numpy().astype(float) for x in inputs)
    out = device.empty(q.shape)
    sdpa(*inputs, out, HEAD=64, CHUNK=32, SMOOTH=True)
    check(out, causal_attention(q, k, v))

    out, consts = device.empty(q[0].shape), {"HEAD": 64, "HEADS": 96, "CACHE": ttc.bf16}
    sdpa_decode(
        device.tensor(q[0]), *inputs[1:], device.tensor([70]), out, CHUNK=32, SMOOTH=True, **consts
    )
    check(out, decode(q[0], k, v, [70]))


@ONE_CHIP
def test_an_idle_user_is_skipped_and_nothing_past_a_position_counts(device):
    q = np.random.default_rng(0).standard_normal((3, 6, 41))
    k, v = np.random.default_rng(1).standard_normal((2, 3, 2, 100, 41))
    expected = decode(q[1:2], k[1:2], v[1:2], [70])
    k[:, :, 71:] = v[:, :, 71:] = np.nan
    out = device.tensor(np.full(q.shape, 5.0))
    inputs = [device.tensor(x) for x in (q, k, v, [-1, 70, -1])]
    sdpa_decode[3, 1](*inputs, out, HEAD=41, HEADS=6, CHUNK=64, CACHE=ttc.bf16, SMOOTH=True)
    assert_close(out.numpy()[1:2], expected, 0.015)
    assert (out.numpy()[::2] == 5).all()
