"""`out = a @ b`, where the cores share what they read.

The grid lies over `out`, a block to a core, and moves across it until all is covered. Cores in one
row need the same blocks of `a`, and cores in one column the same blocks of `b`. So only the first
of each reads DRAM, and multicasts to the others.
"""

import ttc
from ttc import CB, Const, Local, Semaphore, Tensor, bf16, tf32
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.edges import read_clipped, write_clipped


@ttc.sweep(M=[1, 2], N=[2, 4], K=[1, 4])
@ttc.kernel(grid=(2, 2))
def matmul_multicast(
    a: Tensor, b: Tensor, out: Tensor, *, M: Const[int] = 2, N: Const[int] = 2, K: Const[int] = 4
) -> None:
    """Matrices of any shape, on any grid. A step multiplies M x K tiles by K x N tiles."""
    cb_a = CB(bf16, shape=(M, K))
    cb_b = CB(bf16, shape=(K, N))
    cb_out = CB(bf16, shape=(M, N))
    total = Local(tf32, (M, N))
    # Counted on a sender: the blocks that its receivers have made room for. On them: those sent.
    a_wanted, a_sent = Semaphore(), Semaphore()
    b_wanted, b_sent = Semaphore(), Semaphore()

    x, y = ttc.core()
    width, height = ttc.grid()
    # Every core takes every step, even past the edge, because its neighbours wait for it.
    rows = range(y * M, y * M + out.tile_shape[-2], height * M)
    columns = range(x * N, x * N + out.tile_shape[-1], width * N)
    depths = range(0, a.tile_shape[-1], K)

    @ttc.reader
    def load() -> None:
        m, k, n = a.shape[-2], a.shape[-1], b.shape[-1]
        ttc.ensure(a.shape[-4:-2] == (1, 1), "a must be one matrix")
        ttc.ensure(b.shape[-4:] == (1, 1, k, n), "b must be one matrix of {0} rows", k)
        ttc.ensure(out.shape[-4:] == (1, 1, m, n), "out must be {0} by {1}", m, n)
        check_apart(out, a, b)
        step = 0
        for row in rows:
            for column in columns:
                for depth in depths:
                    step += 1
                    with ttc.zone("share_a"), cb_a.reserve() as block:
                        if x == 0:
                            read_clipped(a, (row, depth), block)
                            a_wanted.wait(step * (width - 1))
                            ttc.send(block, block, (range(1, width), y), signal=(a_sent, step))
                        else:
                            a_wanted.inc(cores=(0, y))
                            a_sent.wait(step)
                    with ttc.zone("share_b"), cb_b.reserve() as block:
                        if y == 0:
                            read_clipped(b, (depth, column), block)
                            b_wanted.wait(step * (height - 1))
                            ttc.send(block, block, (x, range(1, height)), signal=(b_sent, step))
                        else:
                            b_wanted.inc(cores=(x, 0))
                            b_sent.wait(step)

    @ttc.compute(fp32_accumulate=True)
    def multiply() -> None:
        for _ in range(len(rows) * len(columns)):
            total.store(0.0)
            for _ in depths:
                with cb_a.wait() as left, cb_b.wait() as right, ttc.zone("matmul"):
                    total.store(total + left @ right)
            with cb_out.reserve() as result:
                result.store(total)

    @ttc.writer
    def save() -> None:
        for row in rows:
            for column in columns:
                with ttc.zone("write"), cb_out.wait() as result:
                    write_clipped(result, out, (row, column))
