"""NumPy's meaning of the kernels that select, and of Mixtral's."""

import numpy as np


def argmax(x):
    return x.argmax(-1)[..., None]


def gate(logits, k=2):
    chosen = np.argsort(-logits, -1, kind="stable")[..., :k]
    best = np.take_along_axis(logits, chosen, -1).astype(np.float64)
    powers, weights = np.exp(best - best[..., :1]), np.zeros(logits.shape)
    np.put_along_axis(weights, chosen, powers / powers.sum(-1, keepdims=True), -1)
    return weights


def weighted_swiglu(gate, up, weights):
    size = gate.shape[-1] // weights.shape[-1]
    return gate / (1 + np.exp(-gate)) * up * np.repeat(weights, size, -1)


def top_columns(x, values):
    """`values` is the kernel's other result, which a runner holds among the inputs."""
    columns = np.argsort(-x, -1, kind="stable")[..., : values.shape[-1]]
    np.testing.assert_array_equal(values, np.take_along_axis(x, columns, -1))
    return columns
