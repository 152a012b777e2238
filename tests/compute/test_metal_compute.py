"""tt-metal's compute calls against NumPy, with their init calls and without."""

import re

import numpy as np
import pytest

import ttc
from support.blocks import (
    MODES,
    ONE_CHIP,
    OPTIONS,
    Buffer,
    Program,
    assert_close,
    evaluate,
    over_chips,
)

INPUTS = {"a": Buffer((1, 2)), "b": Buffer((1, 2), "bfp8"), "weights": Buffer()}

# An init call, the calls that leave a result in Dst tile 1, and that result.
CASES = [
    ("copy_tile_init(cb_b); reconfig_data_format_srca(cb_a, cb_b)", "copy_tile(cb_b, 1, 1)", "b1"),
    ("transpose_wh_init(cb_a, cb_z)", "transpose_wh_tile(cb_a, 1, 1)", "a1.T"),
    ("binary_op_init_common(cb_a, cb_b, cb_z)", "add_tiles(cb_a, cb_b, 0, 1, 1)", "a0 + b1"),
    (
        "sub_tiles_init(cb_b, cb_a)",
        "copy_tile(cb_a, 0, 1); sub_tiles(cb_b, cb_a, 0, 1, 1, accumulate=True)",
        "a0 + b0 - a1",
    ),
    ("mm_init(cb_a, cb_b, cb_z)", "mul_tiles(cb_a, cb_b, 1, 1, 1)", "a1 * b1"),
    ("init_bcast(cb_a, cb_b, cb_z)", "add_tiles_bcast_rows(cb_a, cb_b, 0, 0, 1)", "a0 + b0[:1]"),
    (
        "tilize_uninit(cb_a, cb_z); reconfig_data_format(cb_z, cb_a, cb_z, cb_b)",
        "sub_tiles_bcast_cols(cb_a, cb_b, 0, 0, 1)",
        "a0 - b0[:, :1]",
    ),
    ("bcast_init(cb_a, cb_b)", "mul_tiles_bcast_scalar(cb_a, cb_b, 0, 1, 1)", "a0 * b1[0, 0]"),
    (
        "init_sfpu(cb_a, cb_z); unary_bcast_init(cb_a); pack_reconfig_data_format(cb_a, cb_z)",
        "unary_bcast(cb_a, 1, 1, dim=metal.BroadcastType.ROW)",
        "a1[:1]",
    ),
    (
        "matmul_init(cb_a, cb_b)",
        "matmul_tiles(cb_a, cb_b, 0, 0, 1); matmul_tiles(cb_a, cb_b, 1, 1, 1, transpose=True)",
        "a0 @ b0 + a1 @ b1.T",
    ),
    (
        "mm_block_init(cb_a, cb_b, cb_z, False, 2, 2, 1)",
        "matmul_block(cb_a, cb_b, 0, 0, 0, False, 2, 2, 1)",
        "a0 @ b1",
    ),
    *(
        (
            "reduce_init(cb_a, cb_weights, cb_z)",
            "; ".join(
                f"reduce_tile(cb_a, cb_weights, {tile}, 0, 1, pool=metal.PoolType.{kind.upper()}, "
                f"dim=metal.ReduceDim.REDUCE_{dim})"
                for tile in (0, 1)
            ),
            f"{axis}_{kind}(stack((a0, a1), {int(axis == 'row')}))",
        )
        for kind in ("sum", "max")
        for axis, dim in (("row", "ROW"), ("col", "COL"), ("block", "SCALAR"))
    ),
]


def qualified(calls):
    return re.sub(r"(^|; )(?=\w)", r"\1metal.", calls)


def section(calls, init=None):
    """The calls in a half of Dst of their own, whose tile 1 becomes the next tile of `z`."""
    return qualified(
        f"{init or 'reduce_uninit()'}; tile_regs_acquire(); {calls}; "
        "tile_regs_commit(); tile_regs_wait(); pack_tile(1, cb_z); tile_regs_release()"
    )


@over_chips(("options", "inits"), [(OPTIONS[0], True), (OPTIONS[1], False)])
def test_tile_calls(device, tmp_path, options, inits):
    body = "\n".join(section(calls, init if inits else None) for init, calls, _ in CASES)
    outputs = {"z": Buffer((len(CASES), 1))}
    program = Program(device, tmp_path, body, INPUTS, outputs, options=options, mean=-1.25)
    program.tensors["weights"].write(np.ones((32, 32), np.float32))
    tiles = {f"{n}{i}": program.values[n][:, 32 * i :][:, :32] for n in "ab" for i in (0, 1)}
    results = program.run()["z"].reshape(-1, 32, 32)
    for (_, calls, meaning), result in zip(CASES, results, strict=True):
        expected = evaluate(meaning, {**tiles, "stack": np.concatenate}, (32, 32))
        assert_close(result, expected, 0.025, calls)


@ONE_CHIP
def test_the_flag_of_an_init_holds_until_its_next(device, tmp_path):
    product = section("matmul_tiles(cb_a, cb_b, 0, 1, 1)")
    sums = section("add_tiles(cb_a, cb_b, 0, 0, 1); " * 2 + "sub_tiles(cb_a, cb_b, 1, 1, 1)")
    body = f"""
        for i in range(3):
            {product}
            metal.mm_init(cb_a, cb_b, cb_z, 1)
            if i == 1:
                metal.matmul_init(cb_a, cb_b, n)
        metal.add_tiles_init(cb_a, cb_b, True)
        {sums}
        metal.sub_init(cb_a, cb_b, True)
        {sums}
        metal.add_init(cb_a, cb_b)
        {sums}
    """
    program = Program(device, tmp_path, body, INPUTS, {"z": Buffer((6, 1))}, scalars="n: int")
    (a0, a1), (b0, b1) = (np.hsplit(program.values[name], 2) for name in "ab")
    expected = [a0 @ b1, a0 @ b1.T, a0 @ b1, *(a1 - b1 + n * (a0 + b0) for n in (0, 2, 1))]
    for got, wanted in zip(np.vsplit(program.run(0)["z"], 6), expected, strict=True):
        assert_close(got, wanted, 0.02)


@MODES
def test_a_reduction_goes_on_from_a_copied_result(device, tmp_path, options):
    reduce = "reduce_tile(cb_a, cb_weights, 0, 0, 1, pool=metal.PoolType.{}, dim={})"
    body = "\n".join(
        section(f"copy_tile(cb_b, 0, 1); {reduce.format(pool, 'metal.ReduceDim.REDUCE_ROW')}")
        for pool in ("SUM", "MAX")
    )
    program = Program(device, tmp_path, body, INPUTS, {"z": Buffer((2, 1))}, options=options)
    so_far = np.zeros((32, 64), np.float32)
    so_far[:, 0] = np.arange(32) / 16
    program.tensors["b"].write(so_far)
    program.tensors["weights"].write(np.ones((32, 32), np.float32))
    a, (sums, maxima) = program.values["a"][:, :32], np.vsplit(program.run()["z"], 2)
    assert_close(sums[:, 0], so_far[:, 0] + a.sum(1), 0.02)
    np.testing.assert_array_equal(maxima[:, 0], np.maximum(so_far[:, 0], a.max(1)))


def test_the_packers_add_until_the_next_kernel(device, tmp_path):
    body = """
        for i in range(3):
            if i:
                metal.pack_reconfig_l1_acc(i > 0)
            metal.acquire_dst()
            metal.copy_tile(cb_a, ttc.u32(i) & 1, ttc.u32(i))
            metal.pack_tile(ttc.u32(i), cb_z, 0, out_of_order=True)
            metal.release_dst()
            y.store(a[0])  # a store neither heeds the setting nor changes it
            y.store(y + a[1])
    """
    outputs = {"z": Buffer(format="fp32"), "y": Buffer(format="fp32")}
    program = Program(device, tmp_path, body, INPUTS, outputs)
    first, second = np.hsplit(program.values["a"], 2)
    for _ in range(2):
        results = program.run()
        assert_close(results["z"], 2 * first + second, 1e-6)
        assert_close(results["y"], first + second, 1e-6)


def test_tilize_and_untilize_blocks(device, tmp_path):
    body = """
        metal.tilize_init(cb_rows, 3, cb_tiled)
        metal.tilize_block(cb_rows, 3, cb_tiled)
        metal.untilize_block(cb_a, 2, cb_flat)
        metal.pack_untilize_block(cb_a, 2, cb_narrow, width=1)
    """
    inputs = {"rows": Buffer((1, 3), layout="ROW_MAJOR"), "a": Buffer((1, 2))}
    outputs = {
        "tiled": Buffer((1, 3)),
        "flat": Buffer((1, 2), layout="ROW_MAJOR"),
        "narrow": Buffer((2, 1), layout="ROW_MAJOR"),
    }
    program = Program(device, tmp_path, body, inputs, outputs)
    (rows, a), results = program.values.values(), program.run()
    np.testing.assert_array_equal(results["tiled"], rows)
    np.testing.assert_array_equal(results["flat"], a)
    np.testing.assert_array_equal(results["narrow"], np.vstack(np.hsplit(a, 2)))


@pytest.mark.parametrize(
    ("calls", "said"),
    [
        ("copy_tile(cb_a, 0, 0)", "outside `tile_regs_acq"),
        ("tile_regs_acquire(); tile_regs_acquire()", "acquires Dst again"),
        ("tile_regs_acquire(); tile_regs_commit(); pack_tile(0, cb_z)", "outside `tile_regs_w"),
        ("tile_regs_acquire(); copy_tile(cb_a, 0, n)", "no tile 8 in Dst"),
        ("tile_regs_acquire(); copy_tile(cb_a, n, 0)", "outside the buffer"),
        ("pack_reconfig_l1_acc(1); acquire_dst(); pack_tile(0, cb_z)", "not bf16 or fp32"),
    ],
)
def test_the_watcher_stops_misuse(open_device, tmp_path, calls, said):
    device = open_device(watcher=True)
    outputs = {"z": Buffer(format="bfp8")}
    program = Program(device, tmp_path, qualified(calls), INPUTS, outputs, scalars="n: int")
    with pytest.raises(ttc.Error, match=said):
        program.run(8)


def test_trailing_arguments(device, tmp_path):
    body = """
        for i in range(2):
            metal.acquire_dst()
            metal.add_tiles_bcast_rows(cb_a, cb_a, 0, 1, 0, 3 + 28 * i)
            metal.pack_tile(0, cb_picked)
            metal.release_dst()
            metal.tilize_block(cb_rows, 2, cb_swapped, 2 * i, 2 - 2 * i)
            metal.pack_untilize_block(cb_a, 1, cb_twice, i, width=2, full_width=4)
    """
    inputs = {"a": Buffer((1, 2)), "rows": Buffer((2, 2), layout="ROW_MAJOR")}
    outputs = {"picked": Buffer((1, 2)), "swapped": Buffer((2, 2))}
    outputs["twice"] = Buffer((1, 4), layout="ROW_MAJOR")
    program = Program(device, tmp_path, body, inputs, outputs)
    (a, rows), got = program.values.values(), program.run()
    assert_close(got["picked"], np.hstack([a[:, :32] + a[row, 32:] for row in (3, 31)]), 0.008)
    np.testing.assert_array_equal(got["swapped"], np.roll(rows, 32, axis=0))
    np.testing.assert_array_equal(got["twice"], np.hstack([a, a]))
