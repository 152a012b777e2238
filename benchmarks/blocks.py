"""The simulator's estimate of the cycles that a store takes for each tile, by its operands' format.

python benchmarks/blocks.py [EXPRESSION ...]
"""

import argparse

import ttc
from ttc.measure import measure
from ttc.runtime.settings import Settings

TILES = 8  # in the row that is stored
FORMATS = ("bf16", "tf32", "fp32")
EXPRESSIONS = (
    "x",
    "x + y",
    "x * y",
    "x * bcast_cols(one)",
    "x * bcast_rows(y)",
    "tall.T",
    "one @ x",
    "row_sum(x)",
    "row_max(x)",
    "row_min(x)",
    "col_sum(x)",
    "tilize(rows)",
    "untilize(x)",
)
KERNEL = """
import ttc
from ttc.math import *

@ttc.kernel
def stores(rounds: int):
    x, y = ttc.Local(ttc.{format}, (1, {tiles})), ttc.Local(ttc.{format}, (1, {tiles}))
    one, tall = ttc.Local(ttc.{format}), ttc.Local(ttc.{format}, ({tiles}, 1))
    z = ttc.Local(ttc.{format}, (1, {tiles}))
    cb = ttc.CB(ttc.{format}, (1, {tiles}), layout=ttc.ROW_MAJOR)

    @ttc.compute
    def compute():
        for block in ttc.unroll((x, y, one, tall)):
            block.store(0)
        with cb.reserve() as rows:
            rows.store(untilize(x))
            for _ in range(rounds):
                {target}.store({expression})
"""


def cycles_per_tile(expression: str, format: str, arch: str) -> float:
    """The slope between two numbers of rounds, which leaves the kernel's start out."""
    target = {"row": "z[0]", "unt": "rows"}.get(expression[:3], "z")
    source = KERNEL.format(format=format, tiles=TILES, target=target, expression=expression)
    result = ttc.build(source=source, arch=arch)
    if not result.ok:
        raise SystemExit(result.diagnostics[0].message)
    few, many = (
        measure(result.variants[0], {"rounds": str(n)}, settings=Settings("sim")).record.cycles
        for n in (2, 6)
    )
    return (many - few) / (4 * TILES)


def main() -> None:
    """Print a table in Markdown, with Wormhole's figure before Blackhole's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("expressions", nargs="*", default=EXPRESSIONS)
    print("| Expression |", " | ".join(FORMATS), "|\n|---|" + "---|" * len(FORMATS))
    for expression in parser.parse_args().expressions:
        cells = (
            " / ".join(
                f"{cycles_per_tile(expression, format, arch):.0f}"
                for arch in ("wormhole", "blackhole")
            )
            for format in FORMATS
        )
        print(f"| `{expression}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
