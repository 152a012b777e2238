"""The cycles in which the reader issues a read, as the simulator estimates them.

Each figure is the slope between two counts of reads, in a zone that ends before the barrier. There
are few enough that the NoC never holds the reader up.
"""

# ruff: noqa: F821  (an annotation may name a later `Const` parameter)
from __future__ import annotations

import sys

import ttc
from ttc import CB, Const, Layout, Tensor, bf16, bfp8

TARGET = 45
FEW, MANY = 12, 36


@ttc.kernel
def one_at_a_time(x: Tensor[bfp8], count: int):
    cb = CB(bfp8, shape=(1, MANY), depth=1)

    @ttc.reader
    def load():
        with cb.reserve() as block, ttc.zone("issue"):
            for i in range(count):
                ttc.read(x, 1000 + i, block[0])


@ttc.kernel
def in_a_block(
    x: Tensor[FORMAT, LAYOUT],
    count: int,
    *,
    FORMAT: Const[ttc.Format] = bfp8,
    LAYOUT: Const[Layout] = ttc.TILED,
):
    cb = CB(FORMAT, shape=(MANY, 1), depth=1, layout=LAYOUT)

    @ttc.reader
    def load():
        with cb.reserve() as block, ttc.zone("issue"):
            ttc.read(x, 1000 if LAYOUT == ttc.TILED else 0, block, count=count)


def slope(kernel: ttc.Kernel, tensor: ttc.DeviceTensor, **consts: object) -> float:
    with ttc.profile("issue") as ops:
        for count in FEW, MANY:
            kernel(tensor, count, **consts)
    few, many = (visit.end - visit.start for op in ops for run in op.runs for visit in run.visits)
    return (many - few) / (MANY - FEW)


def main() -> int:
    from_dram = []
    print(f"{'':24}{'a tile alone':>14}{'in a block':>14}{'a row':>14}")
    for arch in "wormhole", "blackhole":
        for name, where in (
            ("DRAM", {}),
            ("L1", {"memory": "l1"}),
            ("shards", {"shard": "height"}),
        ):
            with ttc.open_device(arch, "sim") as device:
                tiles = device.empty((2048, 1024), bfp8, **where)
                rows = device.empty((2048, 32), bf16, layout=ttc.ROW_MAJOR, **where)
                cycles = (
                    slope(one_at_a_time, tiles),
                    slope(in_a_block, tiles, FORMAT=bfp8, LAYOUT=ttc.TILED),
                    slope(in_a_block, rows, FORMAT=bf16, LAYOUT=ttc.ROW_MAJOR) / 32,
                )
            print(f"{f'{arch}, {name}':24}" + "".join(f"{each:14.1f}" for each in cycles))
            from_dram += cycles if name == "DRAM" else ()
    return max(from_dram) > TARGET


if __name__ == "__main__":
    sys.exit(main())
