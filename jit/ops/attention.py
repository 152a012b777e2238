"""Attention: over a sequence, and for one new token of each user."""

from ttc.chips.formats import TILE_SIDE, bf16
from ttc.kernels.sdpa import sdpa as sdpa_kernel
from ttc.kernels.sdpa_decode import sdpa_decode as decode_kernel
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Tensor, ceiling, describe, result


def sdpa(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = True,
    fidelity: int = 3,
    *,
    smooth: bool = False,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """softmax(q @ k.T / sqrt(size)) @ v, of tensors that are (batch, heads, length, size).

    `k` and `v` may have fewer heads. `smooth` is for keys whose channels have a large bias.
    """
    q, k, v = describe("q", q, axes=2), describe("k", k, axes=2), describe("v", v, axes=2)
    out = result(out, q, q.shape, bf16)
    most, (heads, down, wide) = largest_grid(q, grid), q.tile_shape

    def time(tall: int) -> int:
        """Of the busiest core, in tiles of scores. Each row of those costs 3 more."""
        chunks, seen = ceiling(down, tall), ceiling(k.tile_shape[1], tall)
        jobs = ceiling(heads * chunks, most[0] * most[1])
        steps = ceiling(jobs, 2) * (chunks + 1) - jobs % 2 if causal else jobs * seen
        return min(steps, jobs * seen) * tall * (tall + 3)

    has_choice = wide in (2, 4) and not smooth
    tall = min((4, 1) if q.in_l1 else (8, 4, 1), key=time) if has_choice else 4
    cores = grid_for(heads * ceiling(down, tall), most)
    consts = {"HEAD": TILE_SIDE * wide, "CAUSAL": causal, "SMOOTH": smooth, "FIDELITY": fidelity}
    launch(sdpa_kernel, cores, q, k, v, out, **consts, CHUNK=TILE_SIDE * tall)
    return out.tensor


def sdpa_decode(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    positions: Tensor,
    *,
    smooth: bool = False,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """Attention of `q`, (users, heads, size), over a cache of (users, key heads, length, size).

    User u sees places 0 to `positions[u]`. At -1 it is idle, and its rows are not written.
    """
    q, k, v = describe("q", q, axes=2), describe("k", k, axes=3), describe("v", v, axes=3)
    out = result(out, q, q.shape, bf16)
    most, (users, tall, wide) = largest_grid(q, grid), q.tile_shape
    chunks = k.shape[-3] * ceiling(k.shape[-2], 128)
    cores = min(chunks, most[0]), ceiling(users, ceiling(users, most[1]))
    consts = {"HEAD": TILE_SIDE * wide, "HEADS": TILE_SIDE * tall, "SMOOTH": smooth}
    positions = describe("positions", positions)
    launch(decode_kernel, cores, q, k, v, positions, out, **consts, CACHE=k.format)
    return out.tensor
