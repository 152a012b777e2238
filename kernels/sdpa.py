"""Flash attention: out = softmax(q @ k.T / sqrt(HEAD)) @ v, without ever holding all the scores.

`queries` and `out` are (batch, heads, length, HEAD); `keys` and `values` may have fewer heads, each
serving a group of query heads. A core takes CHUNK queries, and lets the keys and values go by,
CHUNK at a time. For each query it keeps three things about the keys that it has seen:

    top     the highest score
    total   the sum of exp(score - top)
    acc     the sum of exp(score - top) * value

Taking `top` off keeps exp from overflowing. When a chunk raises it, the two sums were made with
too small a `top`, and one factor, `decay`, puts both right. In the end, out = acc / total.

    ttc run ttc.kernels.sdpa -D HEAD=64
"""

from __future__ import annotations

import ttc
from ttc import CB, Const, Format, Local, Tensor, bf16, bfp8, fp32, tf32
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
from ttc.math import (
    apply,
    bcast_cols,
    bcast_rows,
    exp,
    maximum,
    recip,
    row_index,
    row_max,
    row_sum,
    where,
)


@ttc.sweep(HEAD=[32, 64, 96, 128, 192, 256], CAUSAL=[False, True], FIDELITY=[2, 3, 4])
@ttc.sweep(HEAD=[64, 128], CHUNK=[32, 256], CAUSAL=[False, True], FIDELITY=[2, 3, 4])
@ttc.sweep(HEAD=[64, 128], CAUSAL=[False, True], SMOOTH=[True])
@ttc.sweep(HEAD=[64, 128], CHUNK=[32, 128, 256], CACHE=[bfp8])
@ttc.kernel(grid=(2, 2))
def sdpa(
    queries: Tensor,
    keys: Tensor[CACHE],
    values: Tensor[CACHE],
    out: Tensor,
    offset: int = 0,
    *,
    HEAD: Const[int] = 128,
    CHUNK: Const[int] = 128,
    CAUSAL: Const[bool] = True,
    FIDELITY: Const[int] = 3,
    SMOOTH: Const[bool] = False,
    CACHE: Const[Format] = bf16,
) -> None:
    """With CAUSAL, query i sees keys 0 to `offset + i`. HEAD and CHUNK are rounded up to tiles.

    SMOOTH takes the first key off every key. That moves all of a query's scores alike, so their
    softmax stays the same, and it keeps them small when the keys share a large bias.
    """
    TALL, WIDE = tiles(CHUNK), tiles(HEAD)
    STEP = 32 * TALL
    scale = scale_of(queries, WIDE)

    cb_q = CB(bf16, (TALL, WIDE))
    cb_k = CB(CACHE, (TALL, WIDE))
    cb_v = CB(CACHE, (TALL, WIDE))
    cb_out = CB(bf16, (TALL, WIDE))
    scores = Local(tf32, (TALL, TALL))
    weights = Local(bf16, (TALL, TALL))
    top = Local(tf32, (TALL, 1))  # one number for each query, in the first column
    new_top = Local(tf32, (TALL, 1))
    decay = Local(tf32, (TALL, 1))
    total = Local(fp32, (TALL, 1))  # these two are read back for each chunk, so need every bit
    acc = Local(fp32, (TALL, WIDE))
    if SMOOTH:
        first_key = Local(bf16, (1, WIDE))
        smoothed = Local(tf32, (TALL, WIDE))

    query_count, key_count = queries.shape[-2], keys.shape[-2]
    if CAUSAL:
        key_count = min(key_count, offset + query_count)
    query_chunks = (query_count + STEP - 1) // STEP
    jobs = ttc.my_share(queries.shape[-4] * queries.shape[-3] * query_chunks)

    def head_and_chunk(job: int) -> tuple[int, int]:
        """Chunks are taken from both ends in turn, so that causal jobs come in equal pairs."""
        head, turn = divmod(job, query_chunks)
        return head, query_chunks - 1 - turn // 2 if turn % 2 == 0 else turn // 2

    def chunks_seen_by(chunk: int) -> int:
        visible = min(key_count, offset + (chunk + 1) * STEP) if CAUSAL else key_count
        return (visible + STEP - 1) // STEP

    @ttc.reader
    def load() -> None:
        check_shapes(queries, keys, values, out, HEAD, in_tiles=True)
        ttc.ensure(keys.shape[-4] == queries.shape[-4], "keys need the batch of queries")
        ttc.ensure(queries.shape[-3] % keys.shape[-3] == 0, "query heads must form whole groups")
        ttc.ensure(0 <= offset < 1 << 30, "the offset cannot be {0}", offset)
        group = queries.shape[-3] // keys.shape[-3]
        for job in jobs:
            head, chunk = head_and_chunk(job)
            with ttc.zone("read_q"), cb_q.reserve() as q:
                read_chunk(queries, head, chunk, q, query_count)
            for seen in range(chunks_seen_by(chunk)):
                with ttc.zone("read_kv"):
                    with cb_k.reserve() as k:
                        read_chunk(keys, head // group, seen, k, key_count)
                    with cb_v.reserve() as v:
                        read_chunk(values, head // group, seen, v, key_count)

    @ttc.compute(fidelity=FIDELITY)
    def attend() -> None:
        for job in jobs:
            _, chunk = head_and_chunk(job)
            top.store(LOWEST)
            total.store(0)
            acc.store(0)

            with cb_q.wait() as q:
                for seen in range(chunks_seen_by(chunk)):
                    with cb_k.wait() as k, ttc.zone("qk"):
                        if SMOOTH:
                            if seen == 0:
                                first_key.store(k[0, :])
                            smoothed.store(k - bcast_rows(first_key))
                        scores.store(q @ (smoothed if SMOOTH else k).T)

                    keys_left = key_count - seen * STEP
                    lead = offset + (chunk - seen) * STEP if CAUSAL else None
                    if keys_left < STEP or (lead is not None and lead < STEP - 1):
                        with ttc.zone("mask"):
                            hide(scores, keys_left, lead)

                    with ttc.zone("softmax"):
                        new_top.store(maximum(top, row_max(scores)))
                        weights.store(exp((scores - bcast_cols(new_top)) * scale))
                        if seen > 0:
                            decay.store(exp((top - new_top) * scale))
                            total.store(total * decay)
                            acc.store(acc * bcast_cols(decay))
                        total.store(total + apply(checked, row_sum(weights), row_sum(scores)))
                        top.store(new_top)
                    with cb_v.wait() as v, ttc.zone("pv"):
                        acc.store(acc + weights @ v)

            with cb_out.reserve() as result, ttc.zone("normalize"):
                real = row_index() < query_count - chunk * STEP  # padding stays zero
                decay.store(where(real, recip(total), 0))
                result.store(apply(share, acc, bcast_cols(decay)))

    @ttc.writer
    def save() -> None:
        rows = out.tile_shape[-2]
        for job in jobs:
            head, chunk = head_and_chunk(job)
            with ttc.zone("write"), cb_out.wait() as result:
                count = min(TALL, rows - chunk * TALL) * WIDE
                ttc.write(result, out, (head * rows + chunk * TALL) * WIDE, count=count)
