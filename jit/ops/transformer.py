"""What a transformer needs between its products. A row of `x` is a token."""

import math
import operator

from ttc.chips.formats import ROW_MAJOR, TILE_SIDE, bf16
from ttc.kernels.cache_update import cache_update
from ttc.kernels.embedding import embedding as embedding_kernel
from ttc.kernels.join_heads import join_heads as join_kernel
from ttc.kernels.rotary import rotary as rotary_kernel
from ttc.kernels.split_heads import split_heads as split_kernel
from ttc.kernels.swiglu import swiglu as swiglu_kernel
from ttc.ops.launching import grid_for, largest_grid, launch
from ttc.ops.tensors import Grid, Operand, Tensor, ceiling, describe, refuse, result
from ttc.runtime.memory.storage import shape_text


def embedding(
    ids: Tensor, table: Tensor, *, out: Tensor = None, grid: Grid | None = None
) -> Tensor:
    """The rows of a row-major `table` that `ids` name. `ids` is i32, with one axis or two."""
    ids, table = describe("ids", ids, axes=1), describe("table", table, ROW_MAJOR, axes=2)
    out = result(out, ids, (*ids.shape, table.shape[-1]), bf16)
    most, (planes, down, across) = largest_grid(ids, grid), out.tile_shape
    width = 1 if out.tiles <= math.prod(most) else 8
    cores = grid_for(planes * down * ceiling(across, width), most)
    launch(embedding_kernel, cores, ids, table, out, WIDTH=width)
    return out.tensor


def rotary(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    heads: int | None = None,
    *,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """Rotary embedding of the heads that lie side by side in `x`, or of only the first `heads`.

    `cos` and `sin` are (tokens, size / 2), and a head's first half is paired with its second.
    """
    x, cos, sin = describe("x", x, axes=1), describe("cos", cos, axes=1), describe("sin", sin)
    out = result(out, x, x.shape, bf16)
    heads = x.shape[-1] // (2 * cos.shape[-1]) if heads is None else _count("heads", heads)
    # Every core reads the angles, so each takes at least two heads.
    cores = grid_for(ceiling(x.tiles, 4), largest_grid(x, grid))
    launch(rotary_kernel, cores, x, cos, sin, out, heads)
    return out.tensor


def swiglu(
    gate: Tensor, up: Tensor = None, *, out: Tensor = None, grid: Grid | None = None
) -> Tensor:
    """silu(gate) * up. Without `up`, they are the two halves of each row of `gate`."""
    gate = describe("gate", gate, axes=1)
    *leading, width = gate.shape
    if up is None and width % (2 * TILE_SIDE):
        help = "pass the gate and the input as two tensors"
        refuse(f"`gate` is {shape_text(gate.shape)}, so its halves are not whole tiles", help)
    up, width = (gate, width // 2) if up is None else (describe("up", up), width)
    if up.shape != gate.shape:
        refuse(f"`gate` is {shape_text(gate.shape)}, and `up` is {shape_text(up.shape)}")
    out = result(out, gate, (*leading, width), bf16)
    launch(swiglu_kernel, grid_for(out.tiles, largest_grid(gate, grid)), gate, up, out)
    return out.tensor


def split_heads(
    x: Tensor,
    heads: int,
    size: int,
    first: int = 0,
    *,
    by_token: bool = False,
    out: Tensor = None,
    grid: Grid | None = None,
) -> Tensor:
    """Take `heads` heads of `size` numbers from each row of `x`, starting with head `first`.

    The result is (batch, heads, tokens, size), for `sdpa`; or with `by_token` it is
    (tokens, heads, size), for `sdpa_decode`.
    """
    x, heads, size = describe("x", x, axes=2), _count("heads", heads, 1), _count("size", size, 1)
    batch, tokens = math.prod(x.shape[:-2]), x.shape[-2]
    out = result(out, x, (tokens, heads, size) if by_token else (batch, heads, tokens, size), bf16)
    cores = grid_for(_pieces(out) if by_token else out.tiles, largest_grid(x, grid))
    launch(split_kernel, cores, x, out, _count("first", first), BY_TOKEN=by_token)
    return out.tensor


def join_heads(
    x: Tensor, *, by_token: bool = False, out: Tensor = None, grid: Grid | None = None
) -> Tensor:
    """The reverse of `split_heads`. A batch of one gives (tokens, heads * size)."""
    x = describe("x", x, axes=3)
    *batch, heads, tokens, size = x.shape
    if by_token:
        heads, tokens = tokens, heads
    out = result(out, x, (*(batch if math.prod(batch) > 1 else ()), tokens, heads * size), bf16)
    cores = grid_for(_pieces(x) if by_token else x.tiles, largest_grid(x, grid))
    launch(join_kernel, cores, x, out, BY_TOKEN=by_token)
    return out.tensor


def update_cache(
    x: Tensor,
    positions: Tensor,
    keys: Tensor,
    values: Tensor,
    *,
    pages: Tensor = None,
    grid: Grid | None = None,
) -> None:
    """Put the key heads and value heads that end each row of `x` in their caches, in place.

    The caches, `positions` and `pages` are as for `sdpa_decode`. All users have the same number of
    rows in `x`, and a user's rows go to the places from its position on.
    """
    x, positions = describe("x", x, axes=1), describe("positions", positions, axes=1)
    keys, values = describe("keys", keys, axes=3), describe("values", values)
    table = () if pages is None else (describe("pages", pages, axes=1),)
    pieces = math.prod(x.shape[:-1]) * 2 * keys.shape[-3] * keys.tile_shape[2]
    cores = grid_for(pieces, largest_grid(x, grid))
    launch(cache_update, cores, x, positions, keys, values, *table, CACHE=keys.format)


def _pieces(operand: Operand) -> int:
    """The rows of all its tiles, without those of padding."""
    return math.prod(operand.shape[:-1]) * operand.tile_shape[2]


def _count(name: str, value: int, least: int = 0) -> int:
    if not hasattr(value, "__index__") or operator.index(value) < least:
        refuse(f"`{name}` is an integer of at least {least}, not {value!r:.40}")
    return operator.index(value)
