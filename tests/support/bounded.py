"""Kernels that are each built to meet one bound, with a setting that relieves it."""

import ttc
from ttc import CB, Const, Local, Tensor, bf16, fp32, metal

ROUNDS = 16


@ttc.kernel(grid=(4, 4))
def gather(x: Tensor, stride: int, *, BLOCK: Const[int] = 8):
    """Each core reads 64 tiles, `stride` apart, with a barrier after every BLOCK."""
    cb = CB(bf16, (1, BLOCK))

    @ttc.reader
    def load():
        across, down = ttc.core()
        page = (across + 4 * down) * stride
        for _ in range(64 // BLOCK):
            with ttc.zone("read"), cb.reserve() as block:  # the barrier
                for k in range(BLOCK):
                    ttc.read(x, page, block[k])
                    page += stride

    @ttc.writer
    def discard():
        for _ in range(64 // BLOCK):
            with cb.wait():  # the wait for tiles
                pass


@ttc.kernel
def products(*, FIDELITY: Const[int], FORMAT: Const[ttc.Format] = bf16):
    """Sums of tile products, whose operands never leave L1."""
    a, b, out = CB(FORMAT), CB(FORMAT), CB(bf16)

    @ttc.reader
    def load():
        with a.reserve() as x, b.reserve() as y:
            x.clear()
            y.clear()

    @ttc.compute(fidelity=FIDELITY)
    def multiply():
        with a.wait(), b.wait(), out.reserve():
            metal.tile_regs_acquire()
            for _ in range(ROUNDS * 4):
                for _k in ttc.unroll(range(4)):
                    metal.matmul_tiles(a, b, 0, 0, 0, transpose=False)
            metal.tile_regs_commit()
            metal.tile_regs_wait()
            metal.pack_tile(0, out)
            metal.tile_regs_release()


@ttc.kernel
def activation(*, CHEAP: Const[bool]):
    y = Local(bf16, (1, 4))

    @ttc.compute
    def apply():
        y.store(0.5)
        for _ in range(ROUNDS // 4):
            y.store(ttc.math.relu(y) if CHEAP else ttc.math.tanh(y))  # the function


@ttc.kernel
def copies(*, NARROW: Const[bool]):
    """One tile of Dst, packed again and again."""
    out = CB(bf16 if NARROW else fp32, (1, 8), depth=ROUNDS)

    @ttc.compute(fp32_accumulate=True)
    def pack():
        metal.tile_regs_acquire()
        metal.fill_tile(0, 1.0)
        metal.tile_regs_commit()
        metal.tile_regs_wait()
        for _ in range(ROUNDS):
            with out.reserve():
                for _k in ttc.unroll(range(8)):
                    metal.pack_tile(0, out)
        metal.tile_regs_release()


@ttc.kernel
def digits(base: int, *, SHIFT: Const[bool]):
    total = ttc.Semaphore()

    @ttc.writer
    def count():
        found = 0
        for n in range(1 << 20, (1 << 20) + 256):
            found += n >> 4 if SHIFT else n // base  # the arithmetic
        total.set(found)


@ttc.kernel(grid=(2, 1))
def ping_pong(rounds: int):
    ball = ttc.Semaphore()

    @ttc.writer
    def play():
        me = ttc.core()[0]
        for n in range(rounds):
            ball.wait(n + me)  # the wait for the ball
            ball.inc(cores=(1 - me, 0))
