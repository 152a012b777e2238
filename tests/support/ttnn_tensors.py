"""NumPy arrays to and from ttnn, without torch."""

import numpy as np
import ttnn

from ttc import ROW_MAJOR, TILED, bf16, bfp8, fp32, i32

DTYPES = {bf16: ttnn.bfloat16, fp32: ttnn.float32, bfp8: ttnn.bfloat8_b, i32: ttnn.int32}
LAYOUTS = {TILED: ttnn.TILE_LAYOUT, ROW_MAJOR: ttnn.ROW_MAJOR_LAYOUT}


def put(device, array, format=bf16, layout=TILED, memory=ttnn.DRAM_MEMORY_CONFIG, padding=7.0):
    array = np.asarray(array, int if format is i32 else float)
    values, shape, padding = (
        array.ravel().tolist(),
        list(array.shape),
        7 if format is i32 else padding,
    )
    return ttnn.Tensor(
        values, shape, DTYPES[format], LAYOUTS[layout], device, memory, pad_value=padding
    )


def get(tensor):
    return np.array(ttnn.from_device(tensor).to_list(), float)


def whole_numbers(*shape, seed=0):
    """Small enough for sums and products to be exact in bf16."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(float)


def cores(*corners):
    """From (x, y) to (x, y), for each pair."""
    ends = [ttnn.CoreCoord(*corner) for corner in corners]
    return ttnn.CoreRangeSet([ttnn.CoreRange(*ends[n : n + 2]) for n in range(0, len(ends), 2)])


def sharded(kind, grid, shard, order="ROW_MAJOR", memory=ttnn.BufferType.L1):
    spec = ttnn.ShardSpec(grid, shard, getattr(ttnn.ShardOrientation, order))
    return ttnn.MemoryConfig(getattr(ttnn.TensorMemoryLayout, f"{kind}_SHARDED"), memory, spec)
