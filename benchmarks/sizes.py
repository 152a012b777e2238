"""The library's kernels beside tt-metal's smallest builds of the same op.

    python benchmarks/sizes.py

tt-metal's figures are the least of each op in tt-perf-report's sample profiles, taken on silicon.
Its least matmul does not multicast both operands, as matmul_blocks does; one that does has
13,836 B. ttc's are those of the largest variant in a kernel's sweeps that does the same op.
"""

import sys

from measuring import report

import ttc
from ttc.pipeline.result import Variant

TT_METAL = [
    ("add", "wormhole", 5280, 0.5),
    ("binary", "wormhole", 5280, 0.5),
    ("matmul", "wormhole", 7744, 0.5),
    ("matmul_row", "wormhole", 7744, 0.5),
    ("matmul_blocks", "wormhole", 7744, 0.5),
    ("softmax", "wormhole", 15552, 0.5),
    ("layernorm", "wormhole", 18060, 0.5),
    ("tilize", "blackhole", 4144, 0.6),
    ("conv2d", "blackhole", 8792, 0.6),
]
TRISC_REGION = 16384  # on wormhole-2024


def swept(kernel: str, arch: str, profile: str = "off") -> tuple[Variant, ...]:
    result = ttc.build(f"ttc.kernels.{kernel}", arch=arch, profile=profile, sweep=True)
    assert result.ok, result.diagnostics
    return result.variants


def is_the_same_op(variant: Variant) -> bool:
    """Not `binary`'s other operators and formats, nor a product that also normalises."""
    consts = {"OP": "add", "FORMAT": "bf16", "RMSNORM": 0, **variant.consts}
    return (consts["OP"], consts["FORMAT"], consts["RMSNORM"]) == ("add", "bf16", 0)


def main() -> int:
    met = []
    for kernel, arch, theirs, most in TT_METAL:
        variants = [v for v in swept(kernel, arch) if is_the_same_op(v)]
        ours = max(sum(image.text for image in v.cores.values()) for v in variants)
        figures = f"{ours:,} B, {theirs:,} B"
        met.append(report(f"{kernel} on {arch} / tt-metal's", figures, ours / theirs, most))
    for kernel in ("sdpa", "sdpa_decode"):
        variants = swept(kernel, "wormhole-2024", "all")
        ours = max(v.cores[f"trisc{n}"].text for v in variants for n in range(3))
        figures = f"{ours:,} B, {TRISC_REGION:,} B"
        met.append(report(f"{kernel} with zones / a TRISC", figures, ours / TRISC_REGION, 0.5))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
