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
    offset: int = 0,
    smooth: bool = False,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """softmax(q @ k.T / sqrt(size)) @ v, of tensors that are (batch, heads, length, size).

    `k` and `v` may have fewer heads. If `causal`, query i sees keys 0 to `offset + i`. `smooth` is
    for keys whose channels have a large bias.
    """
    q, k, v = describe("q", q, axes=2), describe("k", k, axes=2), describe("v", v, axes=2)
    out = result(out, q, q.shape, bf16)
    most, (heads, down, wide) = largest_grid(q, grid), q.tile_shape

    def time(tall: int) -> int:
        """Of the busiest core, in tiles of scores. Each row of those costs 3 more."""
        chunks, seen = ceiling(down, tall), ceiling(k.tile_shape[1], tall)
        jobs = ceiling(heads * chunks, most[0] * most[1])
        steps = ceiling(jobs, 2) * (chunks + 1) - jobs % 2 if causal else jobs * seen
        steps += jobs * ceiling(offset, TILE_SIDE * tall)
        return min(steps, jobs * seen) * tall * (tall + 3)

    has_choice = wide in (2, 4) and not smooth
    tall = min((4, 1) if q.in_l1 else (8, 4, 1), key=time) if has_choice else 4
    cores = grid_for(heads * ceiling(down, tall), most)
    consts = {"CAUSAL": causal, "SMOOTH": smooth, "FIDELITY": fidelity, "CACHE": k.format}
    sizes = {"HEAD": TILE_SIDE * wide, "CHUNK": TILE_SIDE * tall}
    launch(sdpa_kernel, cores, q, k, v, out, offset, **consts, **sizes)
    return out.tensor


def sdpa_decode(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    positions: Tensor,
    *,
    pages: Tensor = None,
    smooth: bool = False,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """Attention of `q`, (users, heads, size), over a cache of (users, key heads, length, size).

    User u sees places 0 to `positions[u]`. At -1 it is idle, and its rows are not written. With
    `pages`, the cache's first axis counts pages, and row u of `pages` lists those of user u.
    """
    q, k, v = describe("q", q, axes=2), describe("k", k, axes=3), describe("v", v, axes=3)
    out = result(out, q, q.shape, bf16)
    most, (users, tall, wide) = largest_grid(q, grid), q.tile_shape
    positions = describe("positions", positions)
    pages = None if pages is None else describe("pages", pages)
    capacity = k.shape[-2] * (pages.shape[-1] if pages else 1)
    # A chunk costs as much when it is nearly empty, so a short cache is cut finely.
    chunk = 64 if capacity <= 256 and wide in (2, 4) and tall == 1 and not smooth else 128
    # A merge costs about as much as a chunk, so a core joins a team only for two or more.
    jobs = users * k.shape[-3]
    team = min(ceiling(capacity, 2 * chunk), max(most[0] * most[1] // jobs, 1))
    cores = grid_for(jobs * team, most)
    consts = {"HEAD": TILE_SIDE * wide, "HEADS": TILE_SIDE * tall, "CHUNK": chunk, "SMOOTH": smooth}
    launch(decode_kernel, cores, q, k, v, positions, out, pages, **consts, CACHE=k.format)
    return out.tensor
