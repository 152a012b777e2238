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

import math

import ttc
from ttc import CB, Block, Const, Local, Tensor, bf16, fp32
from ttc.math import bcast_cols, col_index, exp, maximum, recip, row_index, row_max, row_sum, where

LOWEST = -1e30  # below every score, yet finite: infinity less infinity is not a number


def tiles(length: int) -> int:
    return (length + 31) // 32


def check_shapes(queries: Tensor, keys: Tensor, values: Tensor, out: Tensor, head: int) -> None:
    for found in ttc.unroll((queries.shape[-1], keys.shape[-1])):
        ttc.ensure(found == head, "heads have {0} numbers, but HEAD is {1}", found, head)
    ttc.ensure(values.shape == keys.shape, "values need the shape of keys")
    ttc.ensure(out.shape == queries.shape, "out needs the shape of queries")


def read_chunk(tensor: Tensor, head: int, chunk: int, block: Block) -> None:
    """Fill `block` with a chunk of one head. Past the end its last tiles repeat, to be masked."""
    rows, across = tensor.tile_shape[-2], block.shape[1]
    for i in range(block.shape[0]):
        row = min(chunk * block.shape[0] + i, rows - 1)
        ttc.read(tensor, (head * rows + row) * across, block[i, :])


@ttc.sweep(HEAD=[64, 128], CHUNK=[32, 128], CAUSAL=[False, True])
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
) -> None:
    """With CAUSAL, query i sees keys 0 to i. CHUNK is rounded up to whole tiles."""
    SCALE = 1 / math.sqrt(HEAD)
    TALL, WIDE = tiles(CHUNK), tiles(HEAD)
    STEP = 32 * TALL

    cb_q = CB(bf16, (TALL, WIDE))
    cb_k = CB(bf16, (TALL, WIDE))
    cb_v = CB(bf16, (TALL, WIDE))
    cb_out = CB(bf16, (TALL, WIDE))
    scores = Local(fp32, (TALL, TALL))
    acc = Local(fp32, (TALL, WIDE))
    top = Local(fp32, (TALL, 1))  # one number for each query, in the first column
    new_top = Local(fp32, (TALL, 1))
    decay = Local(fp32, (TALL, 1))
    total = Local(fp32, (TALL, 1))

    query_count, key_count = queries.shape[-2], keys.shape[-2]
    query_chunks = (query_count + STEP - 1) // STEP
    key_chunks = (key_count + STEP - 1) // STEP
    jobs = queries.shape[-4] * queries.shape[-3] * query_chunks

    def chunks_seen_by(chunk: int) -> int:
        return min(chunk + 1, key_chunks) if CAUSAL else key_chunks

    @ttc.reader
    def load() -> None:
        check_shapes(queries, keys, values, out, HEAD)
        ttc.ensure(keys.shape[-4] == queries.shape[-4], "keys need the batch of queries")
        ttc.ensure(queries.shape[-3] % keys.shape[-3] == 0, "query heads must form whole groups")
        group = queries.shape[-3] // keys.shape[-3]
        for job in ttc.my_share(jobs):
            head, chunk = divmod(job, query_chunks)
            with cb_q.reserve() as q, ttc.zone("read_q"):
                read_chunk(queries, head, chunk, q)
            for seen in range(chunks_seen_by(chunk)):
                with cb_k.reserve() as k, cb_v.reserve() as v, ttc.zone("read_kv"):
                    read_chunk(keys, head // group, seen, k)
                    read_chunk(values, head // group, seen, v)

    @ttc.compute(fidelity=FIDELITY)
    def attend() -> None:
        for job in ttc.my_share(jobs):
            chunk = job % query_chunks
            top.store(LOWEST)
            total.store(0)
            acc.store(0)

            with cb_q.wait() as q:
                for seen in range(chunks_seen_by(chunk)):
                    with cb_k.wait() as k, ttc.zone("qk"):
                        scores.store(q @ k.T)

                    keys_left = key_count - seen * STEP
                    if keys_left < STEP or (CAUSAL and seen == chunk):
                        with ttc.zone("mask"):
                            visible = col_index() < keys_left
                            if CAUSAL:
                                ahead = col_index() - row_index()
                                visible = visible & (ahead <= (chunk - seen) * STEP)
                            scores.store(where(visible, scores, -math.inf))

                    with ttc.zone("softmax"):
                        new_top.store(maximum(top, row_max(scores)))
                        decay.store(exp((top - new_top) * SCALE))
                        scores.store(exp((scores - bcast_cols(new_top)) * SCALE))
                        total.store(total * decay + row_sum(scores))
                        top.store(new_top)
                    with cb_v.wait() as v, ttc.zone("pv"):
                        acc.store(acc * bcast_cols(decay) + scores @ v)

            with cb_out.reserve() as result, ttc.zone("normalize"):
                real = row_index() < query_count - chunk * STEP  # padding stays zero
                total.store(where(real, recip(total), 0))
                result.store(acc * bcast_cols(total))

    @ttc.writer
    def save() -> None:
        rows = out.tile_shape[-2]
        for job in ttc.my_share(jobs):
            head, chunk = divmod(job, query_chunks)
            with cb_out.wait() as result, ttc.zone("write"):
                for i in range(min(TALL, rows - chunk * TALL)):
                    ttc.write(result[i, :], out, (head * rows + chunk * TALL + i) * WIDE)
