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

import ttc
from ttc import CB, Block, Const, Local, Tensor, bf16, fp32, tf32
from ttc.kernels.helpers.attention import (
    HIDDEN,
    LOWEST,
    check_shapes,
    read_chunk,
    running_total,
    scale_of,
    share,
)
from ttc.kernels.helpers.edges import tiles
from ttc.math import (
    apply,
    bcast_cols,
    bcast_rows,
    col_index,
    exp,
    maximum,
    recip,
    row_index,
    row_max,
    row_sum,
    where,
)


def hide(scores: Block, keys: int, lead: int) -> None:
    """Let the query in row i see only the first `keys` keys, and none after key `i + lead`."""
    for i in range(scores.shape[0]):
        for j in range(scores.shape[1]):
            tile, left, ahead = scores[i, j], keys - 32 * j, lead + 32 * (i - j)
            if left <= 0 or ahead < 0:
                tile.store(HIDDEN)
            elif ahead == 0:
                tile.store(where((col_index() < left) & (col_index() <= row_index()), tile, HIDDEN))
            elif left < 32:
                tile.store(where(col_index() < left, tile, HIDDEN))


@ttc.sweep(HEAD=[32, 64, 96, 128, 192, 256], CAUSAL=[False, True], FIDELITY=[2, 3, 4])
@ttc.sweep(HEAD=[64, 128], CHUNK=[32, 256], CAUSAL=[False, True], FIDELITY=[2, 3, 4])
@ttc.sweep(HEAD=[64, 128], CAUSAL=[False, True], SMOOTH=[True])
@ttc.kernel(grid=(2, 2))
def sdpa(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    out: Tensor,
    *,
    HEAD: Const[int] = 128,
    CHUNK: Const[int] = 128,
    CAUSAL: Const[bool] = True,
    FIDELITY: Const[int] = 3,
    SMOOTH: Const[bool] = False,
) -> None:
    """With CAUSAL, query i sees keys 0 to i. HEAD and CHUNK are rounded up to whole tiles.

    SMOOTH takes the first key off every key. That moves all of a query's scores alike, so their
    softmax stays the same, and it keeps them small when the keys share a large bias.
    """
    TALL, WIDE = tiles(CHUNK), tiles(HEAD)
    STEP = 32 * TALL
    scale = scale_of(queries, WIDE)

    cb_q = CB(bf16, (TALL, WIDE))
    cb_k = CB(bf16, (TALL, WIDE))
    cb_v = CB(bf16, (TALL, WIDE))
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
    query_chunks = (query_count + STEP - 1) // STEP
    key_chunks = (key_count + STEP - 1) // STEP
    jobs = ttc.my_share(queries.shape[-4] * queries.shape[-3] * query_chunks)

    def head_and_chunk(job: int) -> tuple[int, int]:
        """Chunks are taken from both ends in turn, so that causal jobs come in equal pairs."""
        head, turn = divmod(job, query_chunks)
        return head, query_chunks - 1 - turn // 2 if turn % 2 == 0 else turn // 2

    def chunks_seen_by(chunk: int) -> int:
        return min(chunk + 1, key_chunks) if CAUSAL else key_chunks

    @ttc.reader
    def load() -> None:
        check_shapes(queries, keys, values, out, HEAD)
        ttc.ensure(keys.shape[-4] == queries.shape[-4], "keys need the batch of queries")
        ttc.ensure(queries.shape[-3] % keys.shape[-3] == 0, "query heads must form whole groups")
        group = queries.shape[-3] // keys.shape[-3]
        for job in jobs:
            head, chunk = head_and_chunk(job)
            with ttc.zone("read_q"), cb_q.reserve() as q:
                read_chunk(queries, head, chunk, query_count, q)
            for seen in range(chunks_seen_by(chunk)):
                with ttc.zone("read_kv"):
                    with cb_k.reserve() as k:
                        read_chunk(keys, head // group, seen, key_count, k)
                    with cb_v.reserve() as v:
                        read_chunk(values, head // group, seen, key_count, v)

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
                    lead = (chunk - seen) * STEP if CAUSAL else STEP
                    if keys_left < STEP or lead == 0:
                        with ttc.zone("mask"):
                            hide(scores, keys_left, lead)

                    with ttc.zone("softmax"):
                        new_top.store(maximum(top, row_max(scores)))
                        decay.store(exp((top - new_top) * scale))
                        weights.store(exp((scores - bcast_cols(new_top)) * scale))
                        sums = row_sum(weights), row_sum(scores)
                        total.store(apply(running_total, total, decay, *sums))
                        top.store(new_top)
                    with cb_v.wait() as v, ttc.zone("pv"):
                        acc.store(acc * bcast_cols(decay) + weights @ v)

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
