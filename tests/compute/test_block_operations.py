"""Each block operation against NumPy, on blocks that do not fit Dst at once."""

import re

import numpy as np
import pytest

from support.blocks import MODES, ONE_CHIP, Buffer, Program, assert_close, evaluate

FORMATS = ("bf16", "fp32", "bfp8")
INPUTS = {
    "a": Buffer((2, 5)),
    "b": Buffer((2, 5)),
    "column": Buffer((2, 1)),
    "row": Buffer((1, 5)),
    "one": Buffer(),
    "tall": Buffer((5, 2)),
    "square": Buffer((2, 2)),
    "rows": Buffer((2, 5), layout="ROW_MAJOR"),
}
EXACT = {
    "a": (2, 5),
    "tall.T": (2, 5),
    "a.T.T": (2, 5),
    "tilize(rows)": (2, 5),
    "bcast_cols(column)": (2, 5),
    "bcast_rows(row)": (2, 5),
    "bcast_scalar(one)": (2, 5),
    "0": (2, 5),
    "-2.5": (2, 5),
    "row_max(a)": (2, 1),
    "col_max(a)": (1, 5),
    "block_max(a)": (1, 1),
    "where((a > b) & ~(a > -2.5), a, -b)": (2, 5),
}
ROUNDED = {
    **{f"a {symbol} b": (2, 5) for symbol in "+-*/"},
    "a - bcast_cols(column)": (2, 5),
    "bcast_rows(row) * a": (2, 5),
    "bcast_scalar(one) - a": (2, 5),
    "a * bcast_scalar(one) + (b + bcast_rows(row))": (2, 5),
    "3 - a / 4": (2, 5),
    "abs(a) ** 2": (2, 5),
    "square @ a": (2, 5),
    "square @ tall.T + b": (2, 5),
    "a @ tall": (2, 2),
    "tilize(rows) * tall.T": (2, 5),
    "row_sum(a)": (2, 1),
    "col_sum(a)": (1, 5),
    "block_sum(square)": (1, 1),
    "column * column + row_sum(square)": (2, 1),
    # With four tiles of Dst, this takes several passes, and products go where others have been.
    "maximum(minimum(a, b) / tall.T, minimum(a * b, b * b) / (square @ a)) - a * a": (2, 5),
    "maximum(a * b + tanh(a - b) * (a + b), (square @ b) * 0.1)": (2, 5),
}


def run_each(device, folder, shapes, inputs=INPUTS, formats=("bf16",), **rest):
    """Store each expression in an output of its own. Yields (expression, result, NumPy's)."""
    outputs = {
        f"z{i}": Buffer(shape, formats[i % len(formats)]) for i, shape in enumerate(shapes.values())
    }
    body = "\n".join(f"z{i}.store({expression})" for i, expression in enumerate(shapes))
    program = Program(device, folder, body, inputs, outputs, **rest)
    for expression, result in zip(shapes, program.run().values(), strict=True):
        yield expression, result, evaluate(expression, program.values, result.shape)


@MODES
def test_moves_and_maxima_are_exact(device, tmp_path, options):
    # Negative inputs, so that a stray zero would win a maximum.
    for expression, got, expected in run_each(device, tmp_path, EXACT, options=options, mean=-2.5):
        np.testing.assert_array_equal(got, expected, expression)


@MODES
def test_arithmetic(device, tmp_path, options):
    bound = 0.005 if "True" in options else 0.03
    for expression, got, expected in run_each(device, tmp_path, ROUNDED, options=options, mean=1.5):
        assert_close(got, expected, bound, expression)


@MODES
def test_formats_mix(device, tmp_path, options):
    inputs = {name: Buffer((1, 2), held) for name, held in zip("xyz", FORMATS, strict=True)}
    shapes = {f"{p} * {q}": (1, 2) for p in inputs for q in inputs}
    shapes |= {f"{p} @ {q}.T": (1, 1) for p in inputs for q in inputs}
    shapes |= {f"row_sum({p})": (1, 1) for p in inputs}
    formats = [FORMATS[(i + i // 3) % 3] for i in range(len(shapes))]
    results = run_each(device, tmp_path, shapes, inputs, formats, options=options)
    for expression, got, expected in results:
        assert_close(got, expected, 0.025, expression)


@MODES
@pytest.mark.parametrize("format", ["bf16", "fp32"])
def test_rows_in_and_out(device, tmp_path, options, format):
    rows = Buffer((2, 12), format, "ROW_MAJOR")
    body = """
        z[:, :9].store(untilize(tilize(x[:, 3:]) + y))
        z[:, 9:].store(untilize(tilize(x[:, :3])))
    """
    inputs = {"x": rows, "y": Buffer((2, 9))}
    program = Program(device, tmp_path, body, inputs, {"z": rows}, options=options)
    x, y = program.values.values()
    assert_close(program.run()["z"], np.hstack([x[:, 96:] + y, x[:, :96]]), 0.008)


@ONE_CHIP
def test_an_fp32_buffer_makes_dst_fp32(device, tmp_path):
    wide = Buffer(format="fp32")
    program = Program(device, tmp_path, "z.store(exp(x))", {"x": Buffer()}, {"z": wide})
    assert_close(program.run()["z"], np.exp(program.values["x"]), 1e-5)


@pytest.mark.parametrize("arch", ["wormhole"])
def test_each_pass_of_fidelity_is_closer(device, tmp_path):
    errors = []
    for passes in (1, 2, 3, 4):
        options = f"fidelity={passes}, fp32_accumulate=True"
        shapes = {"a @ b.T": (2, 2), "a * b": (2, 5)}
        results = run_each(device, tmp_path, shapes, formats=["fp32"], options=options)
        errors.append([np.abs(got - expected).mean() for _, got, expected in results])
    assert (np.diff(errors, axis=0) < 0).all(), errors


def test_a_sum_into_fp32_keeps_every_bit(device, tmp_path):
    body = """
        total.store(4096)
        for _ in range(100):
            total.store(total + x)
        z.store(0)
        z.store(x + z)
        first.store(total.item(0))
    """
    wide = Buffer(format="fp32")
    rest = {"locals": {"total": wide}, "options": "fp32_accumulate=True"}
    program = Program(device, tmp_path, body, {"x": Buffer()}, {"z": wide, "first": wide}, **rest)
    x, results = program.values["x"], program.run()
    np.testing.assert_array_equal(results["z"], x)
    np.testing.assert_allclose(results["first"], 4096 + 100 * x[0, 0], atol=0.03)


def test_a_printed_local_shows_what_was_stored_last(open_device, backend, tmp_path, capfd):
    body = """
        for i in range(3):
            t.store(10 * i + 71)
            print(t.elements[31, 31])
        z.store(t)
    """
    device = open_device("blackhole", backend, dprint=True)
    Program(device, tmp_path, body, {}, {"z": Buffer()}, locals={"t": Buffer()}).run()
    assert re.findall(r"[789]1", capfd.readouterr().out) == ["71", "81", "91"]


@ONE_CHIP
def test_locals_slices_and_run_time_scalars(device, tmp_path):
    body = """
        t.store(a)
        for i in range(count):
            t[i, :].store(t[i, :] * scale + i)
        t.store(t - bcast_cols(t[:, 0]))
        t[:, 1:3].store(t[:, 1:3] @ square)
        z.store(t)
        z[1, 4].store(z[1, 3].T)
    """
    rest = {"locals": {"t": Buffer((2, 5))}, "scalars": "count: int, scale: float"}
    program = Program(device, tmp_path, body, INPUTS, {"z": Buffer((2, 5))}, **rest)
    t = program.values["a"] * 0.75
    t[32:] += 1
    t -= t[:, :1].copy()
    t[:, 32:96] = t[:, 32:96] @ program.values["square"]
    t[32:, 128:] = t[32:, 96:128].T
    assert_close(program.run(2, 0.75)["z"], t, 0.03)


@ONE_CHIP
def test_stores_in_a_helper_that_stays_a_function(device, tmp_path):
    body = """
        @ttc.func(inline=False)
        def step(into, weights):
            into.store(into @ weights.T)

        t.store(tilize(rows[0, :2]))
        for i in range(count):
            step(t, square)
            if i == 1:
                break
            t.store(t - bcast_rows(row[0, :2]))
        z.store(t)
    """
    rest = {"locals": {"t": Buffer((1, 2), "fp32")}, "scalars": "count: int"}
    program = Program(device, tmp_path, body, INPUTS, {"z": Buffer((1, 2))}, **rest)
    rows, square, row = (program.values[name] for name in ("rows", "square", "row"))
    assert_close(program.run(0)["z"], rows[:32, :64], 0)
    assert_close(program.run(5)["z"], (rows[:32, :64] @ square.T - row[0, :64]) @ square.T, 0.01)
