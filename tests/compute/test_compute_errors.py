"""What the compute library and the planner refuse, and what they say to do instead."""

import re

import pytest

import ttc
from support.blocks import Buffer, source

INPUTS = {
    "a": Buffer((2, 2)),
    "column": Buffer((2, 1)),
    "rows": Buffer((2, 2), layout="ROW_MAJOR"),
    "indices": Buffer((2, 2), "i32"),
    "ids": Buffer((2, 2), "u32"),
    "short": Buffer((2, 2), "u16"),
}
OUTPUTS = {"z": Buffer((2, 2))}
LOCALS = {"t": Buffer((2, 2)), "long": Buffer((1, 12)), "whole": Buffer((2, 2), "i32")}


def build(folder, body, **rest):
    path = folder / "kernel.py"
    path.write_text(source(body, INPUTS, OUTPUTS, **{"locals": LOCALS, **rest}))
    return ttc.build(path), path.read_text().splitlines()


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("metal.copy_tile(cb_a, 0, 8)", "E0352", "tiles 0 to 7"),
        ("metal.pack_tile(0, cb_z, 4, out_of_order=True)", "E0357", "holds 4"),
        ("metal.pack_tile(0, cb_z, 1)", "E0357", "`pack_tile<true>`"),
        ("metal.pack_tile(0, cb_a)", "E0215", "two producers"),
        ("metal.copy_tile(0, 0, 0)", "E0357", "the `CB` itself"),
        ("metal.tilize_block(cb_rows, 9, cb_z)", "E0357", "rows of 9 tiles"),
        ("metal.matmul_block(cb_a, cb_a, 0, 0, 0, False, 4, 4, 1)", "E0352", "no tile 15"),
        ("z.store(indices)", "E0353", "fp32_accumulate=True"),
        ("z[:, 0].store(row_argmax(a))", "E0353", "gives i32"),
        ("z.store(a @ indices)", "E0353", "`Local` of fp32"),
        ("whole.store(ids >> 1)", "E0353", "`cb_ids >> 1` would take for signed"),
        ("z.store(ids + 1)", "E0353", "`cb_z` would take for signed"),
        ("metal.copy_tile(cb_short, 0, 0)", "E0356", "u16"),
        ("metal.copy_init(cb_a, 1, 1)", "E0355", "transpose_tile"),
        ("z.store(rows + a)", "E0354", "tilize("),
        ("z.store(tilize(a))", "E0354", "ROW_MAJOR"),
        ("z.store(untilize(a))", "E0354", "ROW_MAJOR"),
        ("z.store(untilize(a) + 1)", "E0354", "outermost"),
        ("metal.unary_bcast(cb_a, 0, 0, dim=7)", "E0355", "BroadcastType"),
        ("if a > 0: z.store(a)", "E0360", "where("),
        ("a.store(0)", "E0361", "waited for"),
        ("(t + t).store(a)", "E0361", "expression"),
        ("z.store(a - column)", "E0362", "bcast_cols(cb_column)"),
        ("z.store(row_sum(a))", "E0362", "2 by 1 tiles"),
        ("z.store(column @ a)", "E0362", "as many columns"),
        ("z.store(bcast_cols(a))", "E0362", "slice it"),
        ("z.store(a.T @ a)", "E0363", "`cb_a.T` needs"),
        ("z.store(a - bcast_cols(row_max(a)))", "E0363", "ttc.Local(ttc.bf16, (2, 1))"),
        ("z.store(exp(t) @ a)", "E0363", "`exp(t)` needs"),
        ("z.store(maximum(-t, abs(t)) @ a)", "E0363", "`maximum(-(t), abs(t))` needs"),
        ("t.store(t.T)", "E0363", "overwritten"),
        ("t.store(a @ t)", "E0363", "overwritten"),
        ("long[0, 1:].store(long[0, :-1])", "E0363", "(1, 11)"),
        ("z.store(cb_a)", "E0364", "wait()"),
        ("z.store(a * 10**400)", "E0364", "too large"),
        ("z.store(a + None)", "E0364", "has `None`"),
        ("z.store(a * ttc.u32(ttc.core()[0]))", "E0364", "`int(...)`"),
        ("z.store(ttc.math.apply('+', a))", "E0364", "takes a function"),
        (f"z.store({' + '.join(['a'] * 70)})", "E0365", "128"),
    ],
)
def test_refusals(tmp_path, line, code, said):
    result, lines = build(tmp_path, line)
    (problem,) = result.diagnostics
    assert problem.code == code
    assert said in f"{problem.message} {problem.help}"
    assert lines[result.to_json()["diagnostics"][0]["line"] - 1].strip() == line


@pytest.mark.parametrize("options", ["fidelity=0", "fidelity='HiFi4'", "fp32_accumulate=2"])
def test_bad_options(tmp_path, options):
    result, _ = build(tmp_path, "z.store(a @ a)", options=options)
    assert [problem.code for problem in result.diagnostics] == ["E0350"]


def test_the_local_that_an_error_shows_mends_it(tmp_path):
    result, _ = build(tmp_path, "z.store((t * t) @ a)")
    (error,) = result.diagnostics
    shown = r"ttc\.Local\(ttc\.(\w+), \((\d+), (\d+)\)\)"
    format, rows, columns = re.search(shown, error.help).groups()
    store = f"temp.store({error.message.split('`')[1]})"
    locals = {**LOCALS, "temp": Buffer((int(rows), int(columns)), format)}
    assert build(tmp_path, f"t.store(a)\n{store}\nz.store(temp @ a)", locals=locals)[0].ok


def test_more_values_at_once_than_dst_holds(tmp_path):
    terms = [f"long[0, {i}]" for i in range(12)] + [f"long[0, {i}].T" for i in range(4)]
    while len(terms) > 1:
        terms = [f"maximum({x}, {y})" for x, y in zip(terms[::2], terms[1::2], strict=True)]
    line = f"z[0, 0].store({terms[0]})"
    assert build(tmp_path, f"long.store(1)\n{line}")[0].ok
    (problem,) = build(tmp_path, line, options="fp32_accumulate=True")[0].diagnostics
    assert problem.code == "E0363" and "4 tiles" in problem.message


def test_a_store_outside_the_compute_thread(tmp_path):
    text = source("pass", INPUTS, OUTPUTS).replace("ttc.read(t_a, 0, block)", "block.store(1)")
    (tmp_path / "kernel.py").write_text(text)
    assert [problem.code for problem in ttc.build(tmp_path / "kernel.py").diagnostics] == ["E0351"]
