"""Puts new tokens' keys and values in their caches, which are (users, key heads, length, size).

A row of `x` is a token. It ends with its key heads and then its value heads, so it may be the whole
result of a fused projection. The rows are shared equally among the users, in order, and user u's
go to the places from `positions[u]` on. A user at position -1 is idle. With `pages`, the caches
are paged as in sdpa_decode.py.

    ttc run ttc.kernels.cache_update --arg x=1x128 --arg positions=1x1
"""

from __future__ import annotations

import ttc
from ttc import CB, Const, Format, Tensor, bf16, bfp8, i32
from ttc.kernels.helpers.runs import groups_of, my_runs, run_in


@ttc.sweep(CACHE=[bf16, bfp8])
@ttc.kernel(grid=(2, 2))
def cache_update(
    x: Tensor,
    positions: Tensor[i32],
    keys: Tensor[CACHE],
    values: Tensor[CACHE],
    pages: Tensor[i32] | None = None,
    *,
    CACHE: Const[Format] = bf16,
) -> None:
    """The size of a head is a multiple of 32. No other place of a cache changes."""
    cb_x = CB(bf16, depth=4)
    cb_new = cb_x if bf16 == CACHE else CB(CACHE, depth=4)
    cb_positions = CB(i32, depth=1)
    cb_pages = CB(i32, depth=1)

    (users, heads, length, _), wide = keys.shape[-4:], keys.tile_shape[-1]
    capacity = length
    if pages is not None:
        users, capacity = pages.shape[-2], length * pages.shape[-1]
    rows, bands, across = x.shape[-2], x.tile_shape[-2], 2 * heads * wide
    tokens = max(x.shape[-3] * rows // users, 1)  # of each user
    runs = my_runs(x.shape[-3] * bands * across, min(rows, 32))

    @ttc.reader
    def load() -> None:
        ttc.ensure(values.shape == keys.shape, "values need the shape of keys")
        ttc.ensure(not keys.overlaps(values), "keys and values must be two tensors")
        ttc.ensure(keys.shape[-1] % 32 == 0, "a head must be a multiple of 32 numbers")
        ttc.ensure(pages is None or length % 32 == 0, "a page must be whole tiles")
        is_wide = x.shape[-1] % 32 == 0 and x.tile_shape[-1] >= across
        ttc.ensure(is_wide, "a row of x must be whole heads, and end with the keys and the values")
        is_shared = x.shape[-4] == 1 and x.shape[-3] * rows == users * tokens
        ttc.ensure(is_shared, "each of the {0} users needs as many rows of x", users)
        ttc.ensure(positions.shape[-4:-1] == (1, 1, 1), "positions must be one row")
        ttc.ensure(users <= positions.shape[-1], "each user needs a position")
        for group in groups_of(runs):
            line, column = divmod(group, across)
            with ttc.zone("read"), cb_x.reserve() as tile:
                ttc.read(x, (line, x.tile_shape[-1] - across + column), tile)

    if bf16 != CACHE:

        @ttc.compute
        def convert() -> None:
            for _ in groups_of(runs):
                with cb_x.wait() as tile, cb_new.reserve() as z, ttc.zone("convert"):
                    z.store(tile)

    def look_up(table: Tensor, row: int, column: int, held: int, cb: CB) -> tuple[int, int]:
        """An element, and the number of its run of 32, which is read unless it is `held`."""
        number = row * table.tile_shape[-1] + column // 32
        if number != held:  # every core reads this, so a whole tile would crowd its bank
            ttc.read_row(table, row, cb.back(), column=column // 32)
        return cb.back().item(column % 32), number

    def store(cache: Tensor, head: int, place: int, column: int, run: range) -> None:
        """Rows that go to one tile of the cache."""
        if len(run) == 32:
            ttc.write(cb_new.front(), cache, (head, place // 32, column))
        else:
            for row in run:
                ttc.write_row(
                    cb_new.front(), cache, (head, place + row - run.start), row, column=column
                )

    @ttc.writer
    def scatter() -> None:
        held, held_pages = -1, -1
        for group in groups_of(runs):
            piece, column = divmod(group, wide)
            line, head = divmod(piece, 2 * heads)
            plane, band = divmod(line, bands)
            run = run_in(runs, group, rows - 32 * band)
            row = run.start
            while row < run.stop:
                user, token = divmod(plane * rows + 32 * band + row, tokens)
                position, held = look_up(positions, 0, user, held, cb_positions)
                fits = -1 <= position <= capacity - tokens
                ttc.ensure(
                    fits, "{1} tokens from position {0} are outside the cache", position, tokens
                )
                page, place = user, position + token
                count = min(run.stop - row, tokens - token, 32 - place % 32)
                if position >= 0:
                    if pages is not None:
                        number, place = divmod(place, length)
                        page, held_pages = look_up(pages, user, number, held_pages, cb_pages)
                        ttc.ensure(
                            0 <= page < keys.shape[-4], "there is no page {0} in the cache", page
                        )
                    cb_new.wait_front(1)
                    with ttc.zone("scatter"):
                        cache, part = keys if head < heads else values, range(row, row + count)
                        store(cache, page * heads + head % heads, place, column, part)
                row += count
            with cb_new.wait():
                pass
