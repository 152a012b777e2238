"""Rules of the ISA documentation that no simulator enforces, checked on the binary."""

import pytest

import ttc
from support.blocks import Buffer, source, tensix_instructions
from ttc.chips import addr_mods, isa

INPUTS = {"a": Buffer(), "rows": Buffer(layout="ROW_MAJOR"), "whole": Buffer(format="i32")}
BODY = "z.store(a @ a + tilize(rows) + whole)\nback.store(untilize(a))"


@pytest.mark.parametrize(
    ("arch", "core", "gap"),
    [("wormhole", "trisc0", 2), ("wormhole", "trisc2", 1), ("blackhole", "trisc0", 1)],
)
def test_nops_follow_each_write_of_an_address(arch, core, gap):
    outputs = {"z": Buffer(format="fp32"), "back": Buffer(layout="ROW_MAJOR")}
    (variant,) = ttc.build(source=source(BODY, INPUTS, outputs), arch=arch).variants
    issued = tensix_instructions(variant.cores[core])
    following = [issued[at + 1 : at + 1 + gap] for at, i in enumerate(issued) if i is isa.WRCFG]
    assert len(following) >= 2 and all(each == [isa.NOP] * gap for each in following)


@pytest.mark.parametrize("walk", addr_mods.MATMUL)
def test_a_product_never_returns_to_rows_of_dst_while_they_are_busy(walk):
    rows = [dst for dst, _ in walk.visits] * 2
    assert sorted(rows[:16]) == sorted([*range(0, 64, 8)] * 2)
    assert min(rows.index(row, at + 1) - at for at, row in enumerate(rows[:16])) >= 6
