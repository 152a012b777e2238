"""out = a @ b, in blocks whose size is a run-time argument. `ttc.ops.matmul` chooses it.

Read matmul_multicast.py first. Here `a` is (..., M, K), and `b` is one matrix, or one for each of
`a`'s. A core makes `m` by `n` tiles of `out` at a time, and a step takes `k` tiles along the shared
axis. A job is as many such blocks, side by side, as the grid is wide. It goes to one row of cores,
which all need the same blocks of `a`.

Jobs go down `out` first. If `out` is tall, the cores of a column therefore need the same blocks of
`b`. If it is one row of activations, each core reads columns of `b` that no other needs.

    ttc run ttc.kernels.matmul_blocks --arg m=1 --arg n=1 --arg k=2
"""

from __future__ import annotations

import ttc
from ttc import CB, Block, Const, Format, Semaphore, Tensor, bf16, bfp4, bfp8, metal, tf32
from ttc.kernels.helpers.checks import check_apart
from ttc.kernels.helpers.counting import ceiling, every, split

WIDEST = 8  # the most that `n` may be


def read_block(tensor: Tensor, first: int, rows: int, columns: int, block: Block) -> None:
    """Tiles from number `first` on, with no gap between rows. Those past an edge are never used."""
    for i in range(rows):
        for j in range(columns):
            index = min(first + i * tensor.tile_shape[-1] + j, tensor.tiles - 1)
            ttc.read(tensor, index, block[i * columns + j])


@ttc.sweep(WEIGHTS=[bf16, bfp8, bfp4], FIDELITY=[1, 2, 3, 4], FP32=[False, True], ROOM=[16, 64])
@ttc.kernel(grid=(2, 2))
def matmul_blocks(
    a: Tensor,
    b: Tensor[WEIGHTS],
    out: Tensor,
    m: int,
    n: int,
    k: int,
    *,
    WEIGHTS: Const[Format] = bf16,
    FIDELITY: Const[int] = 3,
    FP32: Const[bool] = True,
    ROOM: Const[int] = 64,
) -> None:
    """A block of `a`, of `b` or of `out` has at most ROOM tiles. With FP32, Dst holds fp32."""
    STRIP = 4 if FP32 else 8  # the tiles in Dst
    cb_a = CB(bf16, (1, ROOM))
    cb_b = CB(WEIGHTS, (1, ROOM))
    cb_sums = CB(tf32, (1, ROOM), depth=1)
    cb_zero = CB(bf16, depth=1)
    cb_out = CB(bf16, (1, WIDEST), depth=ROOM // WIDEST)
    # Counted on a sender: the blocks that its receivers have made room for. On them: those sent.
    a_wanted, a_sent = Semaphore(), Semaphore()
    b_wanted, b_sent = Semaphore(), Semaphore()

    x, y = ttc.core()
    width, height = ttc.grid()
    inner, across = b.tile_shape[-2:]
    matrices = b.tile_shape[-4] * b.tile_shape[-3]
    down, _ = split(out.tiles, matrices * across)  # `a` is one tall matrix, if `b` is only one
    jobs_across, jobs_down = ceiling(across, n * width), ceiling(down, m)
    is_tall = jobs_down >= height
    if is_tall:  # every core of a column takes every step, since the others wait for it
        jobs_down = ceiling(jobs_down, height) * height
    jobs, depths = every(height, y, matrices * jobs_across * jobs_down), every(k, 0, inner)

    def corner(job: int) -> tuple[int, int, int]:
        """This core's block: its matrix, and its first row and column of tiles there."""
        rest, row = split(job, jobs_down)
        matrix, column = split(rest, jobs_across)
        return matrix, row * m, (column * width + x) * n

    @ttc.reader
    def load() -> None:
        ttc.ensure(a.shape[-1] == b.shape[-2], "a needs as many columns as b has rows")
        ttc.ensure(matrices == 1 or a.shape[-4:-2] == b.shape[-4:-2], "b needs the batch of a")
        ttc.ensure(out.shape[-4:] == (*a.shape[-4:-1], b.shape[-1]), "out has the wrong shape")
        fits = 0 < n <= WIDEST and 0 < m <= ROOM // n and 0 < k <= ROOM // max(m, n)
        ttc.ensure(fits, f"n must be 1 to {WIDEST}, and a block 1 to {ROOM} tiles")
        check_apart(out, a, b)
        # The senders lie on two diagonals, so that their reads come by different links.
        a_from, b_from = split(y, width)[1], split(x + 1, height)[1] if is_tall else y
        step, b_step = 0, 0
        older, newer = -1, -1  # where in `b` the two blocks of its buffer came from
        for job in jobs:
            matrix, row, column = corner(job)
            for depth in depths:
                step, deep = step + 1, min(k, inner - depth)
                last = a.shape[-1] - 32 * (depth + deep - 1)  # the real numbers in the last tile
                first = (matrix * inner + depth) * across + column
                is_new, older, newer = first != older, newer, first
                with ttc.zone("share"), cb_a.reserve() as left, cb_b.reserve() as right:
                    if x == a_from:
                        read_block(a, (matrix * down + row) * inner + depth, m, deep, left)
                    else:
                        a_wanted.inc(cores=(a_from, y))
                    if is_new and y == b_from:
                        read_block(b, first, deep, n, right)
                        for j in range(n):
                            ttc.fill_padding(right[(deep - 1) * n + j], rows=last)
                    if x == a_from:
                        for i in range(m):
                            ttc.fill_padding(left[i * deep + deep - 1], columns=last)
                        a_wanted.wait(step * (width - 1))
                        beside = range(width), y
                        ttc.send(left, left, beside, count=m * deep, signal=(a_sent, step))
                    # Multicasts that cross wait for each other, so columns start when rows end.
                    a_sent.wait(step)
                    if is_new and is_tall:
                        b_step += 1
                        if y == b_from:
                            b_wanted.wait(b_step * (height - 1))
                            below = x, range(height)
                            ttc.send(right, right, below, count=deep * n, signal=(b_sent, b_step))
                        else:
                            b_wanted.inc(cores=(x, b_from))
                            b_sent.wait(b_step)

    def multiply_strip(i: int, j: int, depth: int) -> None:
        """The packers add each step to the sums. The last takes those back, and makes `out`."""
        count, deep, is_last = min(STRIP, n - j), min(k, inner - depth), depth + k >= inner
        metal.tile_regs_acquire()
        for d in range(deep):
            metal.matmul_block(cb_a, cb_b, i * deep + d, d * n + j, 0, False, count, 1, 1)
        for dst in range(count if is_last and depth > 0 else 0):
            # Added first, they would round off the products in a Dst of bf16.
            metal.add_tiles(cb_sums, cb_zero, i * n + j + dst, 0, dst, accumulate=True)
        metal.tile_regs_commit()
        metal.tile_regs_wait()
        for dst in range(count):
            if is_last:
                metal.pack_tile(dst, cb_out, j + dst, out_of_order=True)
            else:
                metal.pack_tile(dst, cb_sums, i * n + j + dst, out_of_order=True)
        metal.tile_regs_release()

    @ttc.compute(fidelity=FIDELITY, fp32_accumulate=FP32)
    def multiply() -> None:
        with cb_zero.reserve() as zero:
            zero.store(0)
        cb_zero.wait_front(1)
        for _ in jobs:
            cb_sums.reserve_back(ROOM)
            for depth in depths:
                is_last = depth + k >= inner
                if is_last:
                    cb_sums.push_back(ROOM)
                    cb_sums.wait_front(ROOM)
                metal.pack_reconfig_l1_acc(depth > 0 and not is_last)
                with cb_a.wait(), cb_b.wait(), ttc.zone("multiply"):
                    for i in range(m):
                        if is_last:
                            cb_out.reserve_back(WIDEST)
                        for j in range(0, n, STRIP):
                            multiply_strip(i, j, depth)
                        if is_last:
                            cb_out.push_back(WIDEST)
            cb_sums.pop_front(ROOM)

    @ttc.writer
    def save() -> None:
        for job in jobs:
            matrix, first, column = corner(job)
            for row in range(first, first + m):
                count = max(min(n, across - column), 0) if row < down else 0
                with ttc.zone("write"), cb_out.wait() as line:
                    ttc.write(line, out, (matrix * down + row) * across + column, count=count)
