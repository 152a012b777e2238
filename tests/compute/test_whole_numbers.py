"""fp32 and i32 keep all their bits, through every view and reduction, as they do in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ttc
from support.blocks import (
    MODES,
    ONE_CHIP,
    Buffer,
    Program,
    evaluate,
    random_bits,
    source,
    stored,
    tensix_instructions,
)

WIDE = "fp32_accumulate=True"
F, I32 = Buffer(format="fp32"), Buffer(format="i32")
MOVES = dict.fromkeys(
    ("a", "tall.T", "tilize(rows)", "bcast_cols(column)", "bcast_rows(row)", "bcast_scalar(one)"),
    (2, 3),
)
EXTREMES = {
    f"{axis}_{kind}(a)": shape
    for axis, shape in (("row", (2, 1)), ("col", (1, 3)), ("block", (1, 1)))
    for kind in ("max", "min")
}
SUMS = {"row_sum(a)": (2, 1), "col_sum(a)": (1, 3), "block_sum(a)": (1, 1)}


def inputs(format):
    shapes = {"a": (2, 3), "tall": (3, 2), "column": (2, 1), "row": (1, 3), "one": (1, 1)}
    buffers = {name: Buffer(shape, format) for name, shape in shapes.items()}
    return {**buffers, "rows": Buffer((2, 3), format, "ROW_MAJOR")}


def results(program, shapes):
    for expression, got in zip(shapes, program.run().values(), strict=True):
        yield expression, got, evaluate(expression, program.values, got.shape)


@pytest.mark.parametrize("format", ["fp32", "i32", "u16"])
def test_moves_keep_every_bit(device, tmp_path, format):
    program = stored(device, tmp_path, MOVES, inputs(format), format, options=WIDE)
    for i, (expression, _, expected) in enumerate(results(program, MOVES)):
        got = program.tensors[f"z{i}"].numpy()
        assert_array_equal(
            got.view(f"u{got.itemsize}"), expected.view(f"u{got.itemsize}"), expression
        )


@pytest.mark.parametrize("format", ["fp32", "u32"])
def test_rows_out_and_the_copies_of_metal_keep_every_bit(device, tmp_path, format):
    body = """
        rows.store(untilize(a))
        metal.tilize_block(cb_source, 2, cb_tiles)
        for i in range(2):
            metal.acquire_dst()
            metal.copy_tile(cb_a, i, 3)
            metal.pack_tile(3, cb_copy)
            metal.release_dst()
    """
    tiled, rows = Buffer((1, 2), format), Buffer((1, 2), format, "ROW_MAJOR")
    outputs = {"rows": rows, "tiles": tiled, "copy": tiled}
    program = Program(device, tmp_path, body, {"a": tiled, "source": rows}, outputs, options=WIDE)
    bits = random_bits(np.random.default_rng(0), tiled)
    program.write(a=bits, source=bits)
    program.run()
    for name in outputs:
        assert_array_equal(program.tensors[name].numpy().view(np.int32), bits.view(np.int32), name)


def test_reductions_of_integers_are_exact(device, tmp_path):
    shapes = {**EXTREMES, **SUMS, "row_argmax(a)": (2, 1), "row_argmax(a) // 7 + 1": (2, 1)}
    program = stored(device, tmp_path, shapes, {"a": Buffer((2, 3), "i32")}, "i32", options=WIDE)
    for expression, got, expected in results(program, shapes):
        assert_array_equal(got, expected, expression)


def test_reductions_of_fp32_take_all_its_bits(device, tmp_path):
    shapes = {**EXTREMES, **SUMS, "row_argmax(a)": (2, 1)}
    program = stored(device, tmp_path, shapes, {"a": Buffer((2, 3), "fp32")}, "fp32")
    a = np.random.default_rng(0).uniform(1, 1.001, (64, 96)).astype(np.float32)
    a[3, 70] = a[3, 90] = 2  # the first of equals
    awkward = a.copy()
    awkward[5, 40], awkward[6, 7], awkward[40, 41], awkward[41] = np.nan, -np.nan, np.inf, -np.inf
    for values in a, -a, awkward:
        program.write(a=values)
        for expression, got, expected in results(program, shapes):
            assert_allclose(got, expected, 1e-6 * ("sum" in expression), err_msg=expression)


@MODES
def test_minima_and_argmax_of_narrow_formats(device, tmp_path, options):
    shapes = {name: shape for name, shape in EXTREMES.items() if "min" in name}
    shapes["row_min(b) * 2"] = (2, 1)
    if options == WIDE:
        shapes |= {"row_argmax(a)": (2, 1), "row_argmax(b)": (2, 1)}
    buffers = {"a": Buffer((2, 3)), "b": Buffer((2, 2), "bfp8")}
    program = stored(device, tmp_path, shapes, buffers, "bf16", options=options)
    random = np.random.default_rng(0)
    program.write(**{name: random.uniform(1, 9, each.size) for name, each in buffers.items()})
    for expression, got, expected in results(program, shapes):
        assert_array_equal(got, expected, expression)


def test_numbers_that_the_sources_would_cut(device, tmp_path):
    body = """
        plus.store(x + 1)
        both.store(x + y)
        angle.store(bcast_cols(x) * bcast_rows(y))
        top.store(row_max(x))
        winners.store(x == bcast_cols(top))
    """
    outputs = dict.fromkeys(("plus", "both", "angle", "winners"), F)
    program = Program(device, tmp_path, body, {"x": F, "y": F}, outputs, locals={"top": F})
    x = np.arange(4099, 4099 + 1024, dtype=np.float32).reshape(32, 32)
    x[1, 0], x[2, 0] = 8191, 50257
    y = np.full((32, 32), 0.69783, np.float32)
    program.write(x=x, y=y)
    got = program.run()
    assert_array_equal(got["plus"], x + 1)
    assert_array_equal(got["both"], x + y)
    assert_allclose(got["angle"], x[:, :1] * y, 2**-23)
    assert_array_equal(got["winners"], x == x.max(1, keepdims=True))


def test_integers_that_fp32_would_round(device, tmp_path):
    expected = {
        "n / n": 1,
        "(n - n + 0x1234) & 15": 4,
        "(n - n + 0x1234) | 1": 4661,
        "~(n - n + 0x1234)": -4661,
        "where(ttc.math.col_index() & 1, 1, 0)": np.arange(32) & 1,
        "where(big > n, big, n)": 123456789,
        "n - n + 2**24 + 1 == 2**24": 0,
        "(big + 1) - (big + 1.0)": 0,  # 1 and 1.0 are not one operand
        "big + 1 - big * 1": 1,
        "n + half * half": np.arange(1, 1025).reshape(32, 32),  # the FPU adds to floats only
    }
    shapes = dict.fromkeys(expected, (1, 1))
    program = stored(
        device, tmp_path, shapes, {"n": I32, "big": I32, "half": Buffer()}, "i32", options=WIDE
    )
    program.write(n=np.arange(1, 1025).reshape(32, 32), big=np.full((32, 32), 123456789))
    program.write(half=np.full((32, 32), 0.5))
    for (expression, right), got in zip(expected.items(), program.run().values(), strict=True):
        assert_array_equal(got, np.broadcast_to(right, got.shape), expression)


@ONE_CHIP
@pytest.mark.parametrize("format", ["fp32", "tf32"])
def test_a_sum_is_the_same_rolled_or_unrolled(device, backend, tmp_path, format):
    count = 2100 if backend == "sim" else 20  # past 2,048, the most that 11 bits can count

    def sums(loop):
        body = f"""
            t.store(0)
            z.store(0)
            for _ in range(count):
                for i in {loop}:
                    z[i].store(z[i] + 1)
                    t[i].store(x * 0.3 + t[i])
                    t[i].store(t[0] + x * 0.7)
            mixed.store(t)
        """
        pair = Buffer((2, 1), "fp32")
        rest = {"locals": {"t": Buffer((2, 1), format)}, "scalars": "count: int"}
        program = Program(device, tmp_path, body, {"x": F}, {"z": pair, "mixed": pair}, **rest)
        return program.run(count)

    rolled, unrolled = sums("range(2)"), sums("ttc.unroll(range(2))")
    assert_array_equal(rolled["z"], count)
    for name in rolled:
        assert_array_equal(rolled[name], unrolled[name], name)


def test_tf32_and_bf16_stay_on_the_fpu():
    def instructions(format):
        buffers = {"a": Buffer(format=format), "b": Buffer(format=format)}
        text = source("z.store(a * bcast_cols(b) + (a - b))", buffers, {"z": F})
        (variant,) = ttc.build(source=text).variants
        return {each.name for each in tensix_instructions(variant.cores["trisc1"])}

    for format in "bf16", "tf32":
        assert not any(name.startswith("SFP") for name in instructions(format))
    assert "SFPMAD" in instructions("fp32")


def test_the_math_thread_runs_ahead_of_a_long_copy(open_device, arch, backend, tmp_path):
    long = Buffer((1, 24), "fp32")
    device = open_device(arch, backend, watcher=True)
    program = stored(device, tmp_path, {"a": (1, 24)}, {"a": long}, "fp32")
    assert_array_equal(program.run()["z0"], program.values["a"])
