"""Sources of kernels that grow in one way each, for build.py. Each function takes a factor."""

from collections.abc import Iterable
from pathlib import Path

from ttc.support.installation import package_folder

ADD = Path(package_folder("kernels"), "add.py").read_text()
READER = """\
import ttc
@ttc.kernel
def k(a: ttc.Tensor, n: int):
    cb = ttc.CB(ttc.bf16)
    @ttc.reader
    def run():
        p = ttc.Ptr[int](n)
"""


def reader(lines: Iterable[str]) -> str:
    return READER + "".join(f"        {line}\n" for line in lines)


def lines(factor: int) -> str:
    read = "                ttc.read(a, i, x)\n"
    reads = (read.replace("i,", f"(i * {n + 2} + 1) % a.tiles,") for n in range(100 * factor))
    return ADD.replace(read, "".join(reads)).replace("DEPTH=[2, 4]", "DEPTH=[2]")


def variants(factor: int) -> str:
    """Odd depths only: a power of two needs less code, and a short list has more of those."""
    return ADD.replace("DEPTH=[2, 4]", f"DEPTH={list(range(3, 10 * factor + 3, 2))}")


def copies(factor: int) -> str:
    loop = f"for j in ttc.unroll(range({50 * factor})):"
    return reader([loop, "    with cb.reserve() as x:", "        ttc.read(a, n + j, x)"])


def branches(factor: int) -> str:
    loop = f"for j in ttc.unroll(range({200 * factor})):"
    return reader(["s = 0", loop, "    if p[j] > n:", "        s += p[j + 1]", "p[0] = s"])


def zones(factor: int) -> str:
    return reader(f"with ttc.zone('z{j}'): p[{j}] = n" for j in range(200 * factor))


def live_values(factor: int) -> str:
    loads = [f"v{j} = p[{j}]" for j in range(200 * factor)]
    return reader([*loads, *(f"p[{j}] = v{len(loads) - 1 - j}" for j in range(len(loads)))])


GROWING_KERNELS = {
    "lines": lines,
    "variants": variants,
    "unrolled copies": copies,
    "unrolled branches": branches,
    "zones": zones,
    "live values": live_values,
}
