"""NumPy arrays to and from ttnn, without torch."""

import numpy as np
import ttnn

from ttc import ROW_MAJOR, TILED, bf16, bfp4, bfp8, fp32, i32, u16, u32

INTEGERS = {i32: ttnn.int32, u32: ttnn.uint32, u16: ttnn.uint16}
DTYPES = {bf16: ttnn.bfloat16, fp32: ttnn.float32, bfp8: ttnn.bfloat8_b, bfp4: ttnn.bfloat4_b}
DTYPES |= INTEGERS
LAYOUTS = {TILED: ttnn.TILE_LAYOUT, ROW_MAJOR: ttnn.ROW_MAJOR_LAYOUT}


def put(device, array, format=bf16, layout=TILED, memory=ttnn.DRAM_MEMORY_CONFIG, padding=7.0):
    array = np.asarray(array, int if format in INTEGERS else float)
    described = list(array.shape), DTYPES[format], LAYOUTS[layout], device, memory
    padding = 7 if format in INTEGERS else padding
    return ttnn.Tensor(array.ravel().tolist(), *described, pad_value=padding)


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
