"""A mixture of experts, as in Mixtral."""

from ttc.chips.formats import TILE_SIDE, bf16
from ttc.kernels.moe_gate import moe_gate as gate_kernel
from ttc.kernels.moe_swiglu import moe_swiglu
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.products import matmul
from ttc.ops.selection import checked_count
from ttc.ops.tensors import Grid, Tensor, ceiling, describe, refuse, result
from ttc.runtime.memory.storage import shape_text


def moe_gate(logits: Tensor, k: int = 2, *, out: Tensor = None, grid: Grid | None = None) -> Tensor:
    """In each row, the softmax of its `k` largest numbers, and zeros in place of the others."""
    logits = describe("logits", logits, axes=1)
    k, out = checked_count(k, logits.shape[-1]), result(out, logits, logits.shape, bf16)
    matrices, down, across = logits.tile_shape
    cores = grid_for(matrices * down, largest_grid(logits, grid))
    launch(gate_kernel, cores, logits, out, k, EXPERTS=TILE_SIDE << (across - 1).bit_length())
    return out.tensor


def moe_experts(
    x: Tensor,
    weights: Tensor,
    w_gate: Tensor,
    w_up: Tensor,
    w_down: Tensor,
    fidelity: int = 3,
    *,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """Each token through the experts' SwiGLU layers, summed by its row of `weights`.

    `w_gate` and `w_up` have the experts' matrices side by side, and `w_down` one below another.
    """
    tokens, weights = describe("x", x, axes=1), describe("weights", weights, axes=1)
    named = {"w_gate": w_gate, "w_up": w_up, "w_down": w_down}
    shapes = [describe(name, each, axes=2).shape for name, each in named.items()]
    experts, width, hidden = weights.shape[-1], tokens.shape[-1], shapes[0][-1]
    if shapes[:2] != [(width, hidden)] * 2 or shapes[2][:-1] != (hidden,):
        help = (
            "`w_gate` and `w_up` are (width, experts * size), `w_down` is (experts * size, width)"
        )
        listed = ", ".join(map(shape_text, shapes))
        refuse(f"tokens of {width} numbers cannot go through experts of {listed}", help)
    if weights.shape[:-1] != tokens.shape[:-1]:
        refuse(f"`x` is {shape_text(tokens.shape)}, but `weights` is {shape_text(weights.shape)}")
    if hidden % (TILE_SIDE * experts):
        help = "pad each expert's matrices with zeros, to a size that is a multiple of 32"
        refuse(f"{hidden:,} columns do not give each of {experts} experts whole tiles", help)

    gate, up = (describe("x", matmul(x, each, fidelity, grid=grid)) for each in (w_gate, w_up))
    most, size = largest_grid(gate, grid), hidden // (TILE_SIDE * experts)
    block = 8 if gate.tiles >= 4 * most[0] * most[1] else 1  # or too few cores would have work
    cores = grid_for(gate.tiles // size * ceiling(size, block), most)
    launch(moe_swiglu, cores, gate, up, weights, gate, BLOCK=block)
    return matmul(gate.tensor, w_down, fidelity, out=out, grid=grid)
