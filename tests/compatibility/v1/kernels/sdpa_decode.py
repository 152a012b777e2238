"""Attention for one new token of each user, over a cache of bfp8 keys and values.

`queries` and `out` are (users, heads, HEAD). `keys` and `values` are (users, key heads, length,
HEAD), and user u sees places 0 to `positions[u]` of them. Read sdpa.py first: it is the same
running softmax, with a user's query heads as the rows. Each chunk belongs to one key head, and is
masked for the rows outside that head's group.

One token is too little work to share out by query. So a row of the grid takes a user, its cores
split the chunks, and their partial results are merged along a binary tree.

    ttc run ttc.kernels.sdpa_decode -D HEAD=64 -D HEADS=64 --arg positions=1x1
"""

from __future__ import annotations

import math

import ttc
from ttc import CB, Const, Format, Local, Semaphore, Tensor, bf16, bfp8, fp32, i32
from ttc.kernels.sdpa import LOWEST, check_shapes, read_chunk, tiles
from ttc.math import bcast_cols, col_index, exp, maximum, recip, row_index, row_max, row_sum, where


@ttc.sweep(HEAD=[64, 128], CHUNK=[32, 128], CACHE=[bfp8, bf16])
@ttc.kernel(grid=(4, 1))
def sdpa_decode(
    queries: Tensor,
    keys: Tensor[CACHE],
    values: Tensor[CACHE],
    positions: Tensor[i32],
    out: Tensor,
    *,
    HEAD: Const[int] = 128,
    HEADS: Const[int] = 32,
    CHUNK: Const[int] = 128,
    CACHE: Const[Format] = bfp8,
    FIDELITY: Const[int] = 3,
) -> None:
    """HEADS, the number of query heads, and CHUNK are rounded up to whole tiles."""
    SCALE = 1 / math.sqrt(HEAD)
    TALL, LONG, WIDE = tiles(HEADS), tiles(CHUNK), tiles(HEAD)
    STEP = 32 * LONG

    cb_position = CB(i32)
    cb_q = CB(bf16, (TALL, WIDE))
    cb_k = CB(CACHE, (LONG, WIDE))
    cb_v = CB(CACHE, (LONG, WIDE))
    cb_out = CB(bf16, (TALL, WIDE))
    scores = Local(fp32, (TALL, LONG))
    new_top = Local(fp32, (TALL, 1))
    decay = Local(fp32, (TALL, 1))
    weight = Local(fp32, (TALL, 1))

    # A partial result travels as one block: acc, top and total side by side.
    partial = Local(fp32, (TALL, WIDE + 2))
    cb_to_parent = CB(fp32, partial.shape, depth=1)
    cb_from_child = CB(fp32, partial.shape, depth=1)  # one block, so at one address on all cores
    parent_ready = Semaphore()
    child_sent = Semaphore()

    x, y = ttc.core()
    cores, grid_rows = ttc.grid()
    users, key_heads = keys.shape[-4], keys.shape[-3]
    first_child, end_of_children = 2 * x + 1, min(2 * x + 3, cores)

    @ttc.reader
    def load() -> None:
        check_shapes(queries, keys, values, out, HEAD)
        ttc.ensure(queries.shape[-3] == users <= positions.shape[-1], "the users must agree")
        ttc.ensure(queries.shape[-2] % key_heads == 0, "query heads must form whole groups")
        ttc.ensure(queries.tile_shape[-2] == TALL, "HEADS must be the number of query heads")
        for user in range(y, users, grid_rows):
            with cb_position.reserve() as tile:
                ttc.read(positions, user // 32, tile)
                position = tile.item(user % 32)
            ttc.ensure(0 <= position < keys.shape[-2], "the position is outside the cache")
            with cb_q.reserve() as q:
                read_chunk(queries, user, 0, q)
            for job in range(x, key_heads * (position // STEP + 1), cores):
                chunk, head = divmod(job, key_heads)
                with cb_k.reserve() as k, cb_v.reserve() as v, ttc.zone("read_kv"):
                    read_chunk(keys, user * key_heads + head, chunk, k)
                    read_chunk(values, user * key_heads + head, chunk, v)

    @ttc.compute(fidelity=FIDELITY)
    def attend() -> None:
        acc, top, total = partial[:, :WIDE], partial[:, WIDE], partial[:, WIDE + 1]
        group = queries.shape[-2] // key_heads
        for user in range(y, users, grid_rows):
            with cb_position.wait() as tile:
                position = tile.item(user % 32)
            partial.store(0)
            top.store(LOWEST)

            with cb_q.wait() as q:
                for job in range(x, key_heads * (position // STEP + 1), cores):
                    chunk, head = divmod(job, key_heads)
                    in_group = (row_index() >= head * group) & (row_index() < (head + 1) * group)
                    visible = in_group & (col_index() <= position - chunk * STEP)
                    with cb_k.wait() as k, ttc.zone("qk"):
                        scores.store(where(visible, q @ k.T, -math.inf))
                    with ttc.zone("softmax"):
                        new_top.store(maximum(top, row_max(scores)))
                        decay.store(exp((top - new_top) * SCALE))
                        scores.store(exp((scores - bcast_cols(new_top)) * SCALE))
                        total.store(total * decay + row_sum(scores))
                        top.store(new_top)
                    with cb_v.wait() as v, ttc.zone("pv"):
                        acc.store(acc * bcast_cols(decay) + scores @ v)

            for _ in range(first_child, end_of_children):
                with cb_from_child.wait() as other, ttc.zone("merge"):
                    new_top.store(maximum(top, other[:, WIDE]))
                    decay.store(exp((top - new_top) * SCALE))
                    weight.store(exp((other[:, WIDE] - new_top) * SCALE))
                    total.store(total * decay + other[:, WIDE + 1] * weight)
                    acc.store(acc * bcast_cols(decay) + other[:, :WIDE] * bcast_cols(weight))
                    top.store(new_top)

            if x > 0:
                with cb_to_parent.reserve() as message:
                    message.store(partial)
            else:
                with cb_out.reserve() as result, ttc.zone("normalize"):
                    total.store(where(total > 0, recip(total), 0))  # rows of padding saw no key
                    result.store(acc * bcast_cols(total))

    @ttc.writer
    def gather() -> None:
        received, sent = 0, 0
        for user in range(y, users, grid_rows):
            for child in range(first_child, end_of_children):
                with cb_from_child.reserve(), ttc.zone("receive"):
                    parent_ready.inc(cores=(child, y))
                    received += 1
                    child_sent.wait(received)

            if x > 0:
                parent = ((x - 1) // 2, y)
                with cb_to_parent.wait() as message, ttc.zone("send"):
                    sent += 1
                    parent_ready.wait(sent)
                    ttc.send(message, cb_from_child.back(), cores=parent)
                    child_sent.inc(cores=parent)
            else:
                with cb_out.wait() as result, ttc.zone("write"):
                    ttc.write(result, out, user * TALL * WIDE)
