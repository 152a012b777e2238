"""The vector operations of `ttc.metal`."""

import numpy as np

from support.blocks import ONE_CHIP, Buffer, Program, over_chips
from support.lanes import errors, to_bf16

# Tiles `first`, `first + 1` and 0 hold x, y and x. `first` is known only at run time.
CALLS = {
    "exp_tile_init(); metal.exp_tile(first)": lambda x, y: np.exp(x),
    "negative_tile(first)": lambda x, y: -x,
    "square_tile(1)": lambda x, y: x * x,
    "sin_tile(first); metal.floor_tile(first)": lambda x, y: np.floor(np.sin(x)),
    "sqrt_tile(first); metal.relu_tile(first); metal.gez_tile(first)": lambda x, y: x >= 0,
    "gtz_tile(first)": lambda x, y: x > 0,
    "lez_tile(first)": lambda x, y: x <= 0,
    "fill_tile(first, scale)": lambda x, y: np.full_like(x, 0.375),
    "power_tile(first, 5)": lambda x, y: x**5,
    "mul_unary_tile(first, scale)": lambda x, y: x * 0.375,
    "rsub_unary_tile(first, 1)": lambda x, y: 1 - x,
    "mul_unary_tile(first, 0xC0200000)": lambda x, y: x * -2.5,  # bits, as tt-metal passes them
    "rsub_unary_tile(first, 0x40400000)": lambda x, y: 3 - x,
    "mul_unary_tile(first, ttc.u32(first) * 0xBF400000)": lambda x, y: x * -0.75,
    "mul_unary_tile(first, first - 4)": lambda x, y: x * -3,
    "add_binary_tile(first, first + 1)": lambda x, y: x + y,
    "sub_binary_tile(2, 0, first)": lambda x, y: y - x,
    "mul_binary_tile(0, first + 1, 1)": lambda x, y: x * y,
    "div_binary_tile(1, 2)": lambda x, y: x / y,
    "binary_max_tile(first, 2, first)": np.maximum,
    "binary_min_tile(2, 1, 1)": np.minimum,
    "ltz_tile(0); metal.where_tile(0, 1, 2, 1)": lambda x, y: np.where(x < 0, x, y),
}
STEP = """
metal.tile_regs_acquire()
metal.copy_tile(cb_x, 0, 0)
metal.copy_tile(cb_x, 0, first)
metal.copy_tile(cb_y, 0, first + 1)
metal.{call}
metal.tile_regs_commit()
metal.tile_regs_wait()
metal.pack_tile(first, cb_z)
metal.tile_regs_release()
"""


def run(device, folder, calls, wide):
    body = "".join(STEP.format(call=call) for call in calls)
    outputs = {"z": Buffer((len(calls), 1), "fp32" if wide else "bf16")}
    options = {"options": f"fp32_accumulate={wide}", "scalars": "first: int, scale: float"}
    program = Program(device, folder, body, {"x": Buffer(), "y": Buffer()}, outputs, **options)
    return program.values["x"], program.values["y"], program.run(1, 0.375)["z"].reshape(-1, 32, 32)


@over_chips("wide", [False, True])
def test_operations_on_tiles_chosen_at_run_time(device, tmp_path, wide):
    x, y, results = run(device, tmp_path, CALLS, wide)
    for (call, exact), got in zip(CALLS.items(), results, strict=True):
        assert errors(got, exact(x, y) * 1.0, wide).max() <= (5e-7 if wide else 0.55), call


@ONE_CHIP
def test_typecast_rounds_an_fp32_tile_to_bf16(device, tmp_path):
    call = "mul_unary_tile(1, 1 / 7); metal.typecast_tile(1, fp32, bf16)"
    x, _, (got,) = run(device, tmp_path, [call], True)
    np.testing.assert_array_equal(got, to_bf16(x / 7))
