"""Attention for one new token of each user, over a cache of keys and values.

`queries` and `out` are (users, heads, HEAD). `keys` and `values` are (users, key heads, length,
HEAD), and user u sees places 0 to `positions[u]` of them. A user at position -1 is idle, and its
rows of `out` stay as they were.

With `pages`, the cache is (pages, key heads, length, HEAD), and user u's places run through the
pages `pages[u, 0]`, `pages[u, 1]` and so on.

Read sdpa.py first: it is the same running softmax, with a user's query heads as the rows. A job is
one key head of one user, and writes only the rows of that head's group. If there are more cores
than jobs, a team of them splits a job's chunks, and merges its partial results along a binary tree.

    ttc run ttc.kernels.sdpa_decode -D HEAD=64 -D HEADS=64 --arg positions=1x1
"""

from __future__ import annotations

import ttc
from ttc import CB, Block, Const, Format, Local, Semaphore, Tensor, bf16, bfp8, fp32, i32, tf32
from ttc.kernels.helpers.attention import (
    LOWEST,
    check_shapes,
    checked,
    hide,
    read_chunk,
    scale_of,
    share,
)
from ttc.kernels.helpers.edges import tiles
from ttc.math import apply, bcast_cols, bcast_rows, exp, maximum, recip, row_max, row_sum


def look_up(table: Tensor, row: int, column: int, cb: CB) -> int:
    """One number of a matrix of integers. `cb` is only lent, to hold its tile."""
    with cb.reserve() as tile:
        ttc.read(table, (row // 32, column // 32), tile)
        found = tile.item((row % 32, column % 32))
    cb.pop_front(1)
    return found


@ttc.sweep(HEAD=[32, 64, 96, 128, 256], HEADS=[32, 64], CACHE=[bfp8, bf16])
@ttc.sweep(HEAD=[64, 128], CHUNK=[32, 64], CACHE=[bfp8, bf16])
@ttc.sweep(HEAD=[64, 128], CACHE=[bfp8, bf16], SMOOTH=[True])
@ttc.kernel(grid=(4, 1))
def sdpa_decode(
    queries: Tensor,
    keys: Tensor[CACHE],
    values: Tensor[CACHE],
    positions: Tensor[i32],
    out: Tensor,
    pages: Tensor[i32] | None = None,
    *,
    HEAD: Const[int] = 128,
    HEADS: Const[int] = 32,
    CHUNK: Const[int] = 128,
    CACHE: Const[Format] = bfp8,
    FIDELITY: Const[int] = 3,
    SMOOTH: Const[bool] = False,
) -> None:
    """HEADS is the number of query heads. It, HEAD and CHUNK are rounded up to whole tiles."""
    TALL, LONG, WIDE = tiles(HEADS), tiles(CHUNK), tiles(HEAD)
    STEP = 32 * LONG
    scale = scale_of(queries, WIDE)

    cb_position = CB(i32)
    cb_readers_table, cb_writers_table = CB(i32, depth=1), CB(i32, depth=1)
    cb_q = CB(bf16, (TALL, WIDE))
    cb_k = CB(CACHE, (LONG, WIDE))
    cb_v = CB(CACHE, (LONG, WIDE))
    cb_out = CB(bf16, (TALL, WIDE))
    scores = Local(tf32, (TALL, LONG))
    weights = Local(bf16, (TALL, LONG))
    new_top = Local(tf32, (TALL, 1))
    decay = Local(tf32, (TALL, 1))
    weight = Local(tf32, (TALL, 1))
    if SMOOTH:
        cb_first_key = CB(CACHE, (1, WIDE))
        smoothed = Local(tf32, (LONG, WIDE))

    # A partial result travels as one block: acc, top and total side by side.
    partial = Local(fp32, (TALL, WIDE + 2))
    cb_to_parent = CB(fp32, partial.shape, depth=1)
    cb_from_child = CB(fp32, partial.shape, depth=1)  # so at one address on all cores
    parent_ready = Semaphore()
    child_sent = Semaphore()

    (x, y), (width, height) = ttc.core(), ttc.grid()
    users, key_heads, length = queries.shape[-3], keys.shape[-3], keys.shape[-2]
    team_size = max(width * height // (users * key_heads), 1)
    team, rank = divmod(y * width + x, team_size)
    jobs = range(team, users * key_heads, width * height // team_size)

    def chunks(position: int) -> range:
        """This core's, of the places up to `position`."""
        return range(rank, position // STEP + 1, team_size)

    def children(position: int) -> range:
        """The ranks that have a partial result for this core."""
        return range(2 * rank + 1, min(2 * rank + 3, team_size, position // STEP + 1))

    def read_cache(cache: Tensor, job: int, chunk: int, places: int, block: Block) -> None:
        if pages is None:
            read_chunk(cache, job, chunk, block, places)
            return
        user, head = divmod(job, key_heads)
        first, page = 32 * block.shape[0] * chunk, 0
        for i in range(min(block.shape[0], tiles(places - first))):
            number, row = divmod(first + 32 * i, length)
            if i == 0 or row == 0:
                page = look_up(pages, user, number, cb_readers_table)
                ttc.ensure(0 <= page < cache.shape[-4], "there is no page {0} in the cache", page)
            ttc.read(cache, (page, head, row // 32, 0), block[i, :])
        ttc.fill_padding(block, places - first, cache.shape[-1])

    @ttc.reader
    def load() -> None:
        check_shapes(queries, keys, values, out, HEAD, in_tiles=True)
        ttc.ensure(positions.shape[-4:-1] == (1, 1, 1), "positions must be one row")
        ttc.ensure(users <= positions.shape[-1], "each user needs a position")
        ttc.ensure(queries.shape[-2] % key_heads == 0, "query heads must form whole groups")
        ttc.ensure(queries.tile_shape[-2] == TALL, "HEADS must be the number of query heads")
        owners, capacity = keys.shape[-4], length
        if pages is not None:
            owners, capacity = pages.shape[-2], length * pages.shape[-1]
        ttc.ensure(queries.shape[-4:-2] == (1, owners), "queries need the users of the cache")
        ttc.ensure(pages is None or length % 32 == 0, "a page must be whole tiles")
        for job in jobs:
            user = job // key_heads
            with cb_position.reserve() as tile, cb_q.reserve() as q:
                ttc.read(positions, user // 32, tile)
                ttc.read(queries, user * TALL * WIDE, q)
                ttc.fill_padding(q, columns=queries.shape[-1])
                position = tile.item(user % 32)
                ttc.ensure(-1 <= position < capacity, "position {0} is outside the cache", position)
            for chunk in chunks(position):
                if SMOOTH and chunk == rank:
                    with cb_first_key.reserve() as first:
                        read_cache(keys, job, 0, 32, first)
                with ttc.zone("read_kv"):
                    with cb_k.reserve() as k:
                        read_cache(keys, job, chunk, position + 1, k)
                    with cb_v.reserve() as v:
                        read_cache(values, job, chunk, position + 1, v)

    @ttc.compute(fidelity=FIDELITY)
    def attend() -> None:
        acc, top, total = partial[:, :WIDE], partial[:, WIDE], partial[:, WIDE + 1]
        for job in jobs:
            partial.store(0)
            top.store(LOWEST)
            with cb_position.wait() as tile:
                position = tile.item(job // key_heads % 32)

            with cb_q.wait() as q:
                for chunk in chunks(position):
                    with cb_k.wait() as k, ttc.zone("qk"):
                        if SMOOTH:
                            cb_first_key.wait_front(WIDE)
                            smoothed.store(k - bcast_rows(cb_first_key.front()))
                        scores.store(q @ (smoothed if SMOOTH else k).T)
                    with ttc.zone("mask"):
                        hide(scores, position + 1 - chunk * STEP)
                    with ttc.zone("softmax"):
                        new_top.store(maximum(top, row_max(scores)))
                        weights.store(exp((scores - bcast_cols(new_top)) * scale))
                        if chunk > rank:
                            decay.store(exp((top - new_top) * scale))
                            total.store(total * decay)
                            acc.store(acc * bcast_cols(decay))
                        total.store(total + apply(checked, row_sum(weights), row_sum(scores)))
                        top.store(new_top)
                    with cb_v.wait() as v, ttc.zone("pv"):
                        acc.store(acc + weights @ v)

            if not len(chunks(position)):
                continue
            if SMOOTH:
                cb_first_key.pop_front(WIDE)

            for _ in children(position):
                with cb_from_child.wait() as other, ttc.zone("merge"):
                    new_top.store(maximum(top, other[:, WIDE]))
                    decay.store(exp((top - new_top) * scale))
                    weight.store(exp((other[:, WIDE] - new_top) * scale))
                    total.store(total * decay + other[:, WIDE + 1] * weight)
                    acc.store(acc * bcast_cols(decay) + other[:, :WIDE] * bcast_cols(weight))
                    top.store(new_top)

            if rank > 0:
                with cb_to_parent.reserve() as message:
                    message.store(partial)
            else:
                with cb_out.reserve() as result, ttc.zone("normalize"):
                    weight.store(recip(total))
                    result.store(apply(share, acc, bcast_cols(weight)))

    def core_of(member: int) -> tuple[int, int]:
        row, column = divmod(team * team_size + member, width)
        return column, row

    @ttc.writer
    def gather() -> None:
        received, sent = 0, 0
        for job in jobs:
            user, head = divmod(job, key_heads)
            position = look_up(positions, 0, user, cb_writers_table)
            if not len(chunks(position)):
                continue
            for child in children(position):
                with ttc.zone("receive"), cb_from_child.reserve():
                    parent_ready.inc(cores=core_of(child))
                    received += 1
                    child_sent.wait(received)

            if rank > 0:
                parent = core_of((rank - 1) // 2)
                with ttc.zone("send"), cb_to_parent.wait() as message:
                    sent += 1
                    parent_ready.wait(sent)
                    ttc.send(message, cb_from_child.back(), cores=parent)
                    child_sent.inc(cores=parent)
            else:
                group = queries.shape[-2] // key_heads
                with ttc.zone("write"), cb_out.wait() as result:
                    for row in range(head * group, (head + 1) * group):
                        ttc.write_row(result, out, (user, row), row)
