"""Mixtral's gate and experts, against NumPy."""

import numpy as np

from support.blocks import ONE_CHIP, assert_close, over_chips
from support.launching import raises
from support.selection_cases import gate
from ttc import bf16, bfp8
from ttc.ops import matmul, moe_experts, moe_gate


@over_chips(("shape", "k"), [((2, 37, 8), 2), ((5, 70), 8), ((3, 4), 4)])
def test_the_gate_chooses_exactly_k_experts_and_the_first_of_equals(device, shape, k):
    logits = np.random.default_rng(0).integers(-6, 3, shape) / 2
    weights = moe_gate(device.tensor(logits), k).numpy()
    np.testing.assert_array_equal(weights != 0, gate(logits, k) != 0)
    assert_close(weights, gate(logits, k), 0.01)


def test_a_bad_logit_spoils_its_row_and_no_other(device):
    logits = np.tile(np.float32([1, -np.inf, 0, -0.0, -2]), (6, 1))
    logits[[1, 2, 3], [4, 0, 4]] = np.nan, np.nan, np.inf
    logits[4] = -np.inf
    weights = moe_gate(device.tensor(logits), 2).numpy().astype(np.float64)
    assert not np.isfinite(weights[1:5]).any()
    assert_close(weights[[0, 5]], gate(logits[[0, 5]], 2), 0.01)


def layer(device, tokens, format):
    """Tokens, a router, and four experts of 96 by 64."""
    random = np.random.default_rng(0)
    x = device.tensor(random.standard_normal((*tokens, 96)))
    shapes = (96, 4), (96, 256), (96, 256), (256, 96)
    return x, *(device.tensor(random.standard_normal(each) / 8, format) for each in shapes)


@over_chips(("tokens", "format", "grid"), [((1,), bfp8, (2, 2)), ((2, 37), bf16, (2, 1))])
def test_each_token_is_the_weighted_sum_of_its_two_experts(device, tokens, format, grid):
    x, router, *experts = layer(device, tokens, format)
    weights = moe_gate(matmul(x, router, grid=grid), grid=grid)
    got = moe_experts(x, weights, *experts, grid=grid).numpy()

    x, weights, w_gate, w_up, w_down = (t.numpy().astype(float) for t in (x, weights, *experts))
    expected = np.zeros(got.shape)
    for *token, expert in np.argwhere(weights):
        row, own = x[(*token,)], slice(64 * expert, 64 * expert + 64)
        hidden = row @ w_gate[:, own]
        hidden = hidden / (1 + np.exp(-hidden)) * (row @ w_up[:, own])
        expected[(*token,)] += weights[(*token, expert)] * hidden @ w_down[own]
    assert_close(got, expected, 0.015)


@ONE_CHIP
def test_experts_that_do_not_go_with_the_weights_are_refused(open_device, arch):
    device = open_device(arch)
    x, _, w_gate, w_up, w_down = layer(device, (3,), bf16)
    with raises("E1200", "each of 3 experts whole tiles"):
        moe_experts(x, device.empty((3, 3)), w_gate, w_up, w_down)
    with raises("E1200", "`weights` is 2x4"):
        moe_experts(x, device.empty((2, 4)), w_gate, w_up, w_down)
    with raises("E1200", "cannot go through experts"):
        moe_experts(x, device.empty((3, 4)), w_gate, w_down, w_down)
