"""The collectives against the rate of a link, and the memory that an idle mesh costs `sim`.

Rates are the simulator's estimates. Each is the bytes of numbers that one link has to carry, over
the cycles of the whole launch, as a part of the link's bit rate. The packets' headers alone take
4.5% of that. Every result is checked against NumPy.
"""

import sys

import numpy as np
from measuring import report, run

import ttc
from ttc import ops
from ttc.chips.chip import CHIPS
from ttc.chips.ethernet import ETHERNET

MESHES = ("wormhole", 2), ("wormhole", 8), ("blackhole", 2), ("blackhole", 4)
WHOLE = 1024, 4096  # 8 MiB of bf16
TARGET = 0.8
IDLE = "import ttc; ttc.open_mesh('wormhole', 8, 'sim').close()"


def shares_of_the_link(arch: str, chips: int) -> dict[str, float]:
    """For each collective, of a tensor of the shape WHOLE."""
    terms = np.random.default_rng(0).integers(-30, 30, (chips, *WHOLE), np.int8)
    with ttc.open_mesh(arch, chips, "sim") as mesh:
        parts = mesh.tensor(terms[0], ttc.bf16, split=-1)
        wholes = mesh.tensor(np.concatenate(terms), ttc.bf16, split=0)
        with ttc.profile("kernel") as records:
            results = ops.all_gather(parts), ops.reduce_scatter(wholes), ops.all_reduce(wholes)
        for result, expected in zip(results, (terms[0], terms.sum(0), terms.sum(0)), strict=True):
            assert np.array_equal(result.numpy(), expected)
    part_bytes, rate = 2 * terms[0].size / chips, ETHERNET[CHIPS[arch].family].link.rate / 100
    shares = {}
    for name, rounds in ("all_gather", 1), ("reduce_scatter", 1), ("all_reduce", 2):
        cycles = max(record.cycles for record in records if record.call.kernel == name)
        shares[name] = rounds * (chips - 1) * part_bytes / cycles / rate
    return shares


def main() -> int:
    met = []
    for arch, chips in MESHES:
        shares = shares_of_the_link(arch, chips)
        gathering = shares.pop("all_gather")
        case = f"{chips} {arch}: all_gather / wire time"
        met.append(report(case, f"{gathering:.1%} of the link's rate", 1 / gathering, 1 / TARGET))
        print("    " + ", ".join(f"{name} {share:.1%}" for name, share in shares.items()))
    megabytes = run(sys.executable, "-c", IDLE).megabytes
    met.append(
        report("eight idle chips / 1 GB", f"{megabytes:.0f} MiB", megabytes * 2**20 / 1e9, 1)
    )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
