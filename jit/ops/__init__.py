"""The kernel library as functions, which choose the kernel, its constants and its grid.

Each takes ttc's tensors or ttnn's, and returns its result. That is `out=` if given, and otherwise a
new tensor. `grid=(x, y)` is the most cores that it may use.
"""

from ttc.ops.attention import sdpa, sdpa_decode
from ttc.ops.collectives import all_gather, all_reduce, reduce_scatter
from ttc.ops.elementwise import add, exp, gelu, mul, relu, silu, sub, typecast
from ttc.ops.experts import moe_experts, moe_gate
from ttc.ops.layouts import tilize, transpose, untilize
from ttc.ops.products import conv2d, matmul
from ttc.ops.rows import layernorm, rmsnorm, softmax
from ttc.ops.selection import argmax, topk
from ttc.ops.transformer import embedding, join_heads, rotary, split_heads, swiglu, update_cache

__all__ = [
    "add",
    "all_gather",
    "all_reduce",
    "argmax",
    "conv2d",
    "embedding",
    "exp",
    "gelu",
    "join_heads",
    "layernorm",
    "matmul",
    "moe_experts",
    "moe_gate",
    "mul",
    "reduce_scatter",
    "relu",
    "rmsnorm",
    "rotary",
    "sdpa",
    "sdpa_decode",
    "silu",
    "softmax",
    "split_heads",
    "sub",
    "swiglu",
    "tilize",
    "topk",
    "transpose",
    "typecast",
    "untilize",
    "update_cache",
]
