"""`ttc.ops` on the simulator, beside the times of tt-metal's ops on silicon.

    python benchmarks/ops.py [ROW ...]

ttc's times are estimates by `sim`'s cycle model. Each row has the shapes, formats, fidelity and
cores of tt-metal's measurement, and each result is checked against NumPy. tt-metal's figures are
medians of DEVICE KERNEL DURATION in tt-perf-report's sample profiles; but W7 and W9 are from its
GEMM_FLOPS report and include dispatch, and B12 is from its issue 56898, which states no fidelity.
"""

import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from measuring import report

import ttc
from ttc import ops
from ttc.chips.chip import CHIPS


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def layernorm(x, gamma, beta):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gamma + beta


def attention(q, k, v):
    seen, group = np.tri(q.shape[-2], dtype=bool), q.shape[1] // k.shape[1]
    scores = (q[0, i] @ k[0, i // group].T / np.sqrt(q.shape[-1]) for i in range(q.shape[1]))
    weights = (softmax(np.where(seen, each, -np.inf)) for each in scores)
    return np.stack([each @ v[0, i // group] for i, each in enumerate(weights)])[None]


# What NumPy makes of each op, and the error allowed, as a part of the largest value.
REFERENCES = {
    ops.add: (np.add, 2**-7),
    ops.exp: (np.exp, 0.008),
    ops.layernorm: (layernorm, 0.01),
    ops.matmul: (np.matmul, 0.005),
    ops.sdpa: (attention, 0.015),
    ops.softmax: (softmax, 0.01),
    ops.tilize: (np.copy, 0),
    ops.transpose: (np.transpose, 0),
}
AT_FIDELITY_2 = 0.02


class Row(NamedTuple):
    op: Callable
    shapes: list[tuple[int, ...]]
    grid: tuple[int, int]
    nanoseconds: int  # tt-metal's
    target: float = 1.25
    options: dict = {}  # noqa: RUF012
    placement: dict = {}  # noqa: RUF012


HIFI4, HIFI2 = {"fidelity": 4}, {"fidelity": 2, "fp32_accumulate": False}
SHARDED = {"shard": "height", "grid": (5, 4)}
LLAMA = [(1, 32, 1024, 128), (1, 8, 1024, 128), (1, 8, 1024, 128)]

# A row's letter is its chip.
ROWS = {
    "W1": Row(ops.add, [(19, 1280)] * 2, (8, 8), 2803),
    "W3": Row(ops.layernorm, [(19, 1280), (1280,), (1280,)], (1, 1), 53450, 0.7),
    "W4": Row(ops.softmax, [(20, 19, 19)], (8, 8), 20150),
    "W6": Row(ops.matmul, [(32, 1280), (1280, 1280)], (8, 5), 26090, options=HIFI4),
    "W7": Row(ops.matmul, [(512, 512)] * 2, (8, 8), 20344, 0.9, HIFI2),
    "W9": Row(ops.matmul, [(2048, 2048)] * 2, (8, 8), 299358, 0.9, HIFI2),
    "W10": Row(ops.transpose, [(1280, 1280)], (8, 8), 32292),
    "B1": Row(ops.add, [(25312, 256)] * 2, (5, 4), 180693, 0.55),
    "B2": Row(ops.add, [(30720, 64)] * 2, (5, 4), 5312, 1.0, placement=SHARDED),
    "B4": Row(ops.exp, [(159, 160, 32)], (5, 4), 44785, placement={"memory": "l1"}),
    "B5": Row(ops.tilize, [(7680, 256)], (5, 4), 39081, placement={"layout": ttc.ROW_MAJOR}),
    "B7": Row(ops.layernorm, [(19, 768), (768,), (768,)], (1, 1), 19211, 0.7),
    "B9": Row(ops.softmax, [(12, 19, 19)], (8, 8), 7762),
    "B10": Row(ops.matmul, [(7680, 128), (128, 256)], (5, 4), 44033, options=HIFI4),
    "B12": Row(ops.sdpa, LLAMA, (8, 8), 371700, 1.2, HIFI4),
}


def estimate(name: str) -> tuple[float, float]:
    """The nanoseconds of a row, and its error as a part of the largest value."""
    row, random = ROWS[name], np.random.default_rng(0)
    chip = CHIPS["wormhole" if name.startswith("W") else "blackhole"]
    with ttc.open_device(chip.name, "sim") as device:
        arrays = (random.standard_normal(shape, np.float32) for shape in row.shapes)
        inputs = [device.tensor(array, **row.placement) for array in arrays]
        with ttc.profile("kernel") as records:
            out = row.op(*inputs, grid=row.grid, **row.options)
        expected = REFERENCES[row.op][0](*(each.numpy().astype(np.float64) for each in inputs))
        error = np.abs(out.numpy() - expected).max() / np.abs(expected).max()
    return sum(record.cycles for record in records) * 1000 / chip.clock_mhz, error


def main(names: list[str]) -> int:
    if unknown := set(names) - set(ROWS):
        sys.exit(f"there is no row {', '.join(sorted(unknown))}; the rows are {', '.join(ROWS)}")
    met, ratios = [], []
    for name in names or ROWS:
        row, (ours, error) = ROWS[name], estimate(name)
        ratios.append(ours / row.nanoseconds)
        case = f"{name} {row.op.__name__}, estimate / silicon"
        met.append(report(case, f"{ours:,.0f} ns, {row.nanoseconds:,} ns", ratios[-1], row.target))
        bound = AT_FIDELITY_2 if row.options.get("fidelity") == 2 else REFERENCES[row.op][1]
        met.append(report("    its error against NumPy", "of the largest value", error, bound))
    if not names:
        met.append(report("geometric mean", "", statistics.geometric_mean(ratios), 0.8))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
