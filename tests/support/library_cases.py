"""Small ragged cases of every library kernel, in NumPy alone, for any runtime to run.

A runner puts each of `inputs` on its device, with whatever padding it likes, and makes `out`. It
calls `kernel_of(name)[case.grid](*inputs, out, *case.scalars, **case.consts)`, and gives `check`
the inputs as the device holds them, and the result.
"""

import importlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from support import llamas, selection_cases
from ttc import ROW_MAJOR, TILED, Format, Layout, bf16, bfp8, fp32, i32

PADDINGS = (7.0, np.inf, np.nan)


class Operand(NamedTuple):
    shape: tuple
    format: Format = bf16
    layout: Layout = TILED
    given: tuple | None = None  # its numbers; without them it is normally distributed


class Case(NamedTuple):
    inputs: tuple[Operand, ...]
    out: Operand
    reference: Callable
    bound: float  # on the largest error, as a part of the largest value
    consts: dict = {}  # noqa: RUF012
    grid: tuple = (2, 2)
    scalars: tuple = ()  # arguments that follow `out`


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def layernorm(x, gamma, beta):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gamma + beta


def rmsnorm(x, gamma):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * gamma


def conv2d(x, weights, stride=1):
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
    return np.einsum("nhwcyx,yxck->nhwk", windows[:, ::stride, ::stride], weights)


def attention(q, k, v, visible=True):
    """q is (..., heads, queries, size); k and v may have fewer heads."""
    k, v = (np.repeat(x, q.shape[-3] // x.shape[-3], axis=-3) for x in (k, v))
    return softmax(np.where(visible, q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]), -np.inf)) @ v


def causal_attention(q, k, v):
    return attention(q, k, v, np.tri(q.shape[-2], k.shape[-2], dtype=bool))


def decode(q, k, v, positions):
    visible = np.arange(k.shape[-2]) <= np.reshape(positions, (-1, 1, 1, 1))
    return attention(q[:, :, None], k, v, visible)[:, :, 0]


def _rows(*shape):
    return Operand(shape, layout=ROW_MAJOR)


def _tiles(*shape, format=bf16):
    return Operand(shape, format)


_X, _ROW = _tiles(2, 37, 51), _tiles(51)
_PRODUCT = (_tiles(50, 71), _tiles(71, 41)), _tiles(50, 41), np.matmul
_Q, _KV = _tiles(1, 2, 37, 41), _tiles(1, 1, 51, 41)
_USERS, _POSITIONS = _tiles(2, 6, 41), Operand((2,), i32, given=(50, 4))
# A row of this ends where a face does, so that no padding shares its exponents.
_CACHE = _tiles(2, 2, 51, 48, format=bfp8)

# The first word of a case's name is its kernel.
CASES = {
    "add": Case((_X, _X), _X, np.add, 2**-7),
    "exp": Case((_X,), _X, np.exp, 0.008),
    "matmul": Case(*_PRODUCT, 0.02),
    "matmul_multicast": Case(*_PRODUCT, 0.005),
    "matmul_blocks": Case(*_PRODUCT, 0.005, {"ROOM": 16}, scalars=(1, 1, 2)),
    "matmul_row": Case((_tiles(3, 71), _tiles(71, 41)), _tiles(3, 41), np.matmul, 0.005),
    "matmul_row normalised": Case(
        (_tiles(3, 531), _tiles(531, 141)),
        _tiles(3, 141),
        lambda a, b: rmsnorm(a, 1) @ b,
        0.01,
        {"RMSNORM": 1e-5},
        (1, 1),
    ),
    "binary": Case((_X, _X), _X, np.multiply, 2**-7, {"OP": "mul"}),
    "broadcast": Case((_tiles(2, 37, 1), _ROW), _X, np.subtract, 2**-7, {"OP": "sub"}),
    "unary": Case((_X,), _X, np.exp, 0.008, {"FUNCTION": "exp"}),
    "unary to bfp8": Case((_X,), _X._replace(format=bfp8), np.copy, 2**-7, {"OUT": bfp8}),
    "transpose": Case((_X,), _tiles(2, 51, 37), lambda x: x.swapaxes(-1, -2), 0),
    "repack": Case((_X,), _tiles(37, 102), np.hstack, 0),
    "repack into parts": Case(
        (_rows(3, 102),),
        _tiles(2, 3, 51),
        lambda x: np.array(np.hsplit(x, 2)),
        0,
        {"IN": ROW_MAJOR},
    ),
    "rmsnorm": Case((_X, _ROW), _X, rmsnorm, 0.01, grid=(2, 1)),
    "rmsnorm of a row that L1 does not keep": Case(
        (_tiles(37, 141), _tiles(141)),
        _tiles(37, 141),
        rmsnorm,
        0.01,
        {"BLOCK": 2, "KEEP": 4},
        (1, 1),
    ),
    "argmax": Case(
        (_tiles(3, 531),), _tiles(3, 1, format=i32), selection_cases.argmax, 0, grid=(3, 2)
    ),
    "topk": Case(
        (_tiles(3, 531), _tiles(3, 5)),
        _tiles(3, 5, format=i32),
        selection_cases.top_columns,
        0,
        grid=(3, 2),
    ),
    "moe_gate": Case((_tiles(37, 7),), _tiles(37, 7), selection_cases.gate, 0.01, scalars=(2,)),
    "moe_swiglu": Case(
        (_tiles(37, 192), _tiles(37, 192), _tiles(37, 3)),
        _tiles(37, 192),
        selection_cases.weighted_swiglu,
        0.01,
    ),
    "rmsnorm_row": Case((_tiles(1, 531), _tiles(531)), _tiles(1, 531), rmsnorm, 0.01),
    "tilize": Case((_rows(2, 37, 51),), _X, np.copy, 0),
    "tilize to bfp8": Case(
        (_rows(37, 51),), _tiles(37, 51, format=bfp8), np.copy, 2**-7, {"OUT": bfp8, "WIDTH": 2}
    ),
    "untilize": Case((_X,), _rows(2, 37, 51), np.copy, 0),
    "untilize from fp32": Case(
        (_tiles(37, 51, format=fp32),), _rows(37, 51), np.copy, 2**-7, {"IN": fp32, "WIDTH": 2}
    ),
    "softmax": Case((_X,), _X, softmax, 0.01),
    "softmax of a row that L1 does not keep": Case(
        (_tiles(37, 141),), _tiles(37, 141), softmax, 0.01, {"BLOCK": 2, "KEEP": 4}, (1, 1)
    ),
    "layernorm": Case((_X, _ROW, _ROW), _X, layernorm, 0.01, grid=(2, 1)),
    "layernorm of a row that L1 does not keep": Case(
        (_tiles(37, 141), _tiles(141), _tiles(141)),
        _tiles(37, 141),
        layernorm,
        0.01,
        {"BLOCK": 2, "KEEP": 4},
        (1, 1),
    ),
    "conv2d": Case((_rows(2, 2, 5, 35), _tiles(3, 3, 35, 7)), _rows(2, 2, 5, 7), conv2d, 0.005),
    "sdpa": Case((_Q, _KV, _KV), _Q, causal_attention, 0.015, {"HEAD": 41, "CHUNK": 64}),
    "sdpa smoothed": Case(
        (_Q, _KV, _KV),
        _Q,
        attention,
        0.015,
        {"HEAD": 41, "CHUNK": 32, "CAUSAL": False, "SMOOTH": True},
    ),
    "sdpa_decode": Case(
        (_tiles(2, 6, 48), _CACHE, _CACHE, _POSITIONS),
        _tiles(2, 6, 48),
        decode,
        0.015,
        {"HEAD": 48, "HEADS": 6, "CHUNK": 32},
    ),
    "sdpa_decode smoothed": Case(
        (_USERS, _tiles(2, 2, 51, 41), _tiles(2, 2, 51, 41), _POSITIONS),
        _USERS,
        decode,
        0.015,
        {"HEAD": 41, "HEADS": 6, "CHUNK": 64, "CACHE": bf16, "SMOOTH": True},
    ),
    "rotary": Case(
        (_tiles(2, 37, 128), _tiles(37, 32), _tiles(37, 32)),
        _tiles(2, 37, 128),
        llamas.turned,
        0.005,
        scalars=(2,),
    ),
    "swiglu": Case((_X, _X), _X, lambda g, u: g / (1 + np.exp(-g)) * u, 0.005),
    "embedding": Case(
        (Operand((37,), i32, given=tuple(range(40, 3, -1))), _rows(41, 51)),
        _tiles(37, 51),
        lambda i, t: t[i.astype(int)],
        0,
    ),
    "split_heads": Case(
        (_tiles(2, 37, 96),),
        _tiles(2, 2, 37, 32),
        lambda x: x[..., 32:].reshape(2, 37, 2, 32).swapaxes(1, 2),
        0,
        scalars=(1,),
    ),
    "split_heads by token": Case(
        (_tiles(3, 96),),
        _tiles(3, 2, 32),
        lambda x: x[:, 32:].reshape(3, 2, 32),
        0,
        {"BY_TOKEN": True},
        scalars=(1,),
    ),
    "join_heads": Case(
        (_tiles(2, 2, 37, 32),), _tiles(2, 37, 64), lambda x: x.swapaxes(1, 2).reshape(2, 37, 64), 0
    ),
    "join_heads by token": Case(
        (_tiles(3, 2, 32),), _tiles(3, 64), lambda x: x.reshape(3, 64), 0, {"BY_TOKEN": True}
    ),
    "cache_update": Case(
        (_tiles(37, 64), Operand((1,), i32, given=(0,)), _tiles(1, 1, 37, 32)),
        _tiles(1, 1, 37, 32),
        lambda x, p, k: x[None, None, :, 32:],
        0,
    ),
}


def kernel_of(name):
    kernel = name.split()[0]
    return getattr(importlib.import_module(f"ttc.kernels.{kernel}"), kernel)


def arrays_of(case):
    """The numbers of the inputs, before they are rounded to their formats."""
    random = np.random.default_rng(0)
    return [
        np.array(each.given) if each.given else random.standard_normal(each.shape, np.float32)
        for each in case.inputs
    ]


def padded(array, padding):
    """`array` in whole tiles, with at least two axes. Integers have 7 for any padding but 0."""
    whole = 7 if padding else 0
    array = np.atleast_2d(array)
    widths = [(0, 0)] * (array.ndim - 2) + [(0, -extent % 32) for extent in array.shape[-2:]]
    return np.pad(array, widths, constant_values=padding if array.dtype.kind == "f" else whole)


def check(case, held, result):
    expected = case.reference(*(np.asarray(each, np.float64) for each in held))
    error = np.abs(np.asarray(result, np.float64) - expected).max() / np.abs(expected).max()
    assert error <= case.bound, f"the error is {error:.2%} of the largest value"
