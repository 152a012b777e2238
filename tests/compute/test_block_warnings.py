"""Block code that is legal and almost surely wrong, beside its near neighbours that are right."""

import textwrap

import numpy as np
import pytest

import ttc
from support.blocks import Buffer, Program, assert_close, load, source
from ttc.runtime.memory import tiles

F = Buffer(format="fp32")
INPUTS = {"a": Buffer(), "n": Buffer(format="i32"), "f": Buffer((1, 16), "fp32")}
OUTPUTS = {"z": Buffer(), "whole": Buffer(format="i32")}
LOCALS = {"t": Buffer(), "u": Buffer(), "pair": Buffer((1, 2))}
PACKED = "metal.acquire_dst()\n{}\nmetal.pack_tile(0, {})  {}\nmetal.release_dst()"
REDUCED = """
metal.acquire_dst()
metal.reduce_tile(cb_a, cb_a, 0, 0, 0, pool=metal.PoolType.SUM, dim=metal.ReduceDim.REDUCE_ROW)
metal.recip_tile(0)
metal.pack_tile(0, own)
metal.release_dst()
metal.acquire_dst()
metal.mul_tiles_bcast_{}(cb_a, own, 0, 0, 0)  {}
metal.release_dst()
"""
HELPER = "def f():\n    t.store(0)\n    return a\nt.store(a)\n"

# A line that must be diagnosed ends in a comment: the code, and some of what is said.
BODIES = [
    "t.store(block_sum(a))\nz.store(bcast_rows(t))  # E0358 `bcast_scalar(t)`",
    "t.store(row_max(a) * 2)\nu.store(exp(t))\nz.store(a - bcast_rows(u))  # E0358 `bcast_cols(u)`",
    "t.store(col_sum(a))\nz.store(bcast_cols(t))  # E0358 `bcast_rows(t)`",
    "t.store(row_max(a))\nz.store(exp(a - t))  # E0358 not repeated",
    "t.store(row_sum(a))\nu.store(t.T)\nz.store(bcast_rows(u) + bcast_cols(t))",
    "t.store(block_sum(a))\nt.store(bcast_scalar(t))\nz.store(bcast_rows(t))",
    "t.store(row_sum(a))\nt.store(a)\nz.store(bcast_rows(t) - t + a)",
    "pair[0].store(row_sum(a))\npair[1].store(col_sum(a))\n"
    "z.store(bcast_cols(pair[0]) + bcast_rows(pair[1]))",
    REDUCED.format("rows", "# E0358 `bcast_cols(own)`"),
    REDUCED.format("cols", ""),
    PACKED.format("metal.fill_tile(0, 3.0)", "cb_whole", "# E0359 typecast_tile"),
    PACKED.format("metal.add_tiles(cb_a, cb_a, 0, 0, 0)", "cb_whole", "# E0359 typecast_tile"),
    PACKED.format("metal.copy_tile(cb_n, 0, 0)", "cb_z", "# E0359 ttc.i32, ttc.bf16"),
    PACKED.format("metal.fill_tile(0, 3.0); metal.typecast_tile(0, fp32, i32)", "cb_whole", ""),
    PACKED.format("metal.copy_tile(cb_n, 0, 0); metal.copy_tile(cb_a, 0, 1)", "cb_whole", ""),
    "z.store(a)\ne = z + 1\n" + PACKED.format("pass", "cb_z", "") + "\nz.store(e)  # E0366 `cb_z`",
    HELPER + "z.store((t + 1) + f())  # E0366 stores into",
    HELPER + "z.store(maximum(t * 2, f()))  # E0366 stores into",
    HELPER + "z.store(f() + (t + 1))",
    HELPER + "z.store(t + f())",
]


@pytest.mark.parametrize("body", BODIES)
def test_what_is_diagnosed(body):
    text = source(body, INPUTS, OUTPUTS, locals=LOCALS, options="fp32_accumulate=True")
    text = text.replace("    t = Local", "    own = CB(bf16)\n    t = Local")
    marked = {
        number: line.partition("  # ")[2].split(" ", 1)
        for number, line in enumerate(text.splitlines(), 1)
        if "  # E" in line
    }
    result = ttc.build(source=text)
    assert {each.line: each.code for each in result.diagnostics} == {
        number: code for number, (code, _) in marked.items()
    }
    for each in result.diagnostics:
        assert marked[each.line][1] in f"{each.message} {each.help}"
        assert result.ok == (each.code != "E0366")


def test_what_fits_dst_only_through_the_fpu_still_builds(open_device, tmp_path):
    terms = [f"(f[{i}] * f[{i + 1}])" for i in range(0, 16, 2)]
    while len(terms) > 1:
        terms = [f"maximum({x}, {y})" for x, y in zip(terms[::2], terms[1::2], strict=True)]
    body, inputs = f"z.store({terms[0]})", {"f": INPUTS["f"]}
    result = ttc.build(source=source(body, inputs, {"z": F}))
    assert result.ok and [each.code for each in result.diagnostics] == ["E0367"]
    program = Program(open_device(), tmp_path, body, inputs, {"z": F})
    f = program.values["f"].reshape(32, 8, 2, 32)
    assert_close(program.run()["z"], f.prod(2).max(1), 0.005)


RECIP = """
    import ttc
    from ttc.math import col_index, recip, where

    @ttc.kernel
    def op(a: ttc.Tensor[ttc.bfp8], out: ttc.Tensor[ttc.bfp8], kept: int):
        cb_a, cb_out = ttc.CB(ttc.bfp8), ttc.CB(ttc.bfp8)

        @ttc.reader
        def load():
            with cb_a.reserve() as x:
                ttc.read(a, 0, x)

        @ttc.compute
        def work():
            with cb_a.wait() as x, cb_out.reserve() as z:
                z.store(where(col_index() < kept, recip(x), 0.5))

        @ttc.writer
        def save():
            with cb_out.wait() as z:
                ttc.write(z, out, 0)
"""


def test_the_watcher_names_padding_that_wipes_bfp8_out(open_device, arch, backend, tmp_path):
    op = load(tmp_path, textwrap.dedent(RECIP)).op
    device = open_device(arch, backend, watcher=True)
    a, out = device.tensor(np.array([2, 4, 0.5]), ttc.bfp8), device.empty((3,), ttc.bfp8)
    op(a, out, 3)
    assert out.numpy().tolist() == [0.5, 0.25, 2]
    with pytest.raises(ttc.Error, match="padding of tile row 0, column 0"):
        op(a, out, 32)
        out.numpy()


# As ttnn 0.81.1 converts them: the largest of sixteen numbers, another one, and what it becomes.
@pytest.mark.parametrize(
    ("largest", "number", "rounded"),
    [
        (7.9999, 7.9999, 7.9375),
        (7.9999, -0.0001, 0),
        (0.109375, 0.014160157, 0.013671875),
        (0.1184082, -0.020019533, -0.01953125),
        (np.inf, 3e38, 2.9774707e38),
    ],
)
def test_the_host_rounds_bfp8_as_ttnn_does(largest, number, rounded):
    tile = np.zeros((1, 1024), np.float32)
    tile[0, :2] = largest, number
    assert tiles.decode(tiles.encode(tile, ttc.bfp8), ttc.bfp8)[0, 1] == np.float32(rounded)
