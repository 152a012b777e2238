"""What the vector unit's functions cost: the simulator's estimate of cycles for a tile, and bytes.

python benchmarks/vector.py [EXPRESSION ...]

It exits with 1 if bf16 `exp` takes more than tt-metal's does on silicon.
"""

import argparse
import sys

from blocks import KERNEL, cycles_per_tile

import ttc

TT_METAL_EXP = {"wormhole": 730, "blackhole": 620}
FORMATS = ("bf16", "fp32")
EXPRESSIONS = (
    *(f"{name}(x)" for name in ("exp", "log", "recip", "rsqrt", "sin", "tanh", "gelu", "silu")),
    *("relu(x)", "x / y", "maximum(x, y)", "where(col_index() - row_index() <= rounds, x, 0)"),
    *(f"{name}(x, approx=True)" for name in ("exp", "recip", "silu", "gelu")),
)


def math_bytes(expression: str) -> int:
    """The size of Wormhole's math thread, in a kernel that stores this expression as bf16."""
    source = KERNEL.format(format="bf16", tiles=1, target="z", expression=expression)
    return ttc.build(source=source).variants[0].cores["trisc1"].text


def main() -> int:
    """Print a table in Markdown, with Wormhole's figure before Blackhole's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("expressions", nargs="*", default=EXPRESSIONS)
    copy, missed = math_bytes("x"), False
    print("| Expression | Cycles, bf16 | Cycles, fp32 | Bytes |\n|---|---|---|---|")
    for expression in parser.parse_args().expressions:
        cycles = {
            format: [cycles_per_tile(expression, format, arch) for arch in TT_METAL_EXP]
            for format in FORMATS
        }
        cells = [" / ".join(f"{n:,.0f}" for n in cycles[format]) for format in FORMATS]
        print(f"| `{expression}` |", " | ".join(cells), f"| {math_bytes(expression) - copy} |")
        if expression == "exp(x)":
            missed = any(a > b for a, b in zip(cycles["bf16"], TT_METAL_EXP.values(), strict=True))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
