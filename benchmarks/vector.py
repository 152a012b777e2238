"""What the vector unit's functions cost: the simulator's estimate of cycles for a tile, and bytes.

python benchmarks/vector.py [EXPRESSION ...]

It exits with 1 if bf16 `exp` takes more than tt-metal's does on silicon.
"""

import argparse
import sys

from blocks import KERNEL, cycles_per_tile

import ttc

ARCHES = ("wormhole", "blackhole")
TT_METAL_EXP = {"wormhole": 730, "blackhole": 620}
FUNCTIONS = "exp log recip sqrt rsqrt sin cos tanh sigmoid gelu silu square floor isnan relu abs"
APPROXIMATE = "exp recip rsqrt sigmoid silu gelu"
EXPRESSIONS = (
    *(f"{name}(x)" for name in FUNCTIONS.split()),
    *("x / y", "x / 49", "power(x, 1.5)", "maximum(x, y)", "clamp(x, -1, 6)", "where(x < y, x, y)"),
    "where(col_index() - row_index() <= rounds, x, 0)",
    *(f"{name}(x, approx=True)" for name in APPROXIMATE.split()),
)


def math_bytes(expression: str, arch: str) -> int:
    """The size of the math thread, in a kernel that stores this expression of bf16 blocks."""
    source = KERNEL.format(format="bf16", tiles=1, target="z", expression=expression)
    return ttc.build(source=source, arch=arch).variants[0].cores["trisc1"].text


def main() -> int:
    """Print a table in Markdown, with Wormhole's figure before Blackhole's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("expressions", nargs="*", default=EXPRESSIONS)
    parser.add_argument("--format", default="bf16", choices=("bf16", "fp32", "i32"))
    arguments = parser.parse_args()
    copy = math_bytes("x", ARCHES[0])
    print("| Expression | Cycles | Bytes more than a copy, on Wormhole |\n|---|---|---|")
    missed = False
    for expression in arguments.expressions:
        cycles = {arch: cycles_per_tile(expression, arguments.format, arch) for arch in ARCHES}
        size = math_bytes(expression, ARCHES[0]) - copy if arguments.format == "bf16" else ""
        print(f"| `{expression}` |", " / ".join(f"{n:.0f}" for n in cycles.values()), f"| {size} |")
        if (expression, arguments.format) == ("exp(x)", "bf16"):
            missed = any(cycles[arch] > TT_METAL_EXP[arch] for arch in ARCHES)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
