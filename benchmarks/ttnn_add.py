"""Prints the seconds that tt-metal's JIT takes to build the kernels of `ttnn.add`, for build.py.

It needs the environment of tests/support/stand_in. On the mock device nothing runs, so a first call
is a later one and the build. The firmware is built before that, as the device opens.
"""

import os
import shutil
import timeit
from pathlib import Path

import ttnn

for kernels in Path(os.environ["TT_METAL_CACHE"]).glob("*/kernels/*"):
    if not kernels.name.startswith("cq_"):  # those of the dispatcher, which are firmware too
        shutil.rmtree(kernels)
device = ttnn.open_device(device_id=0)
a, b = (ttnn.empty([64, 64], ttnn.bfloat16, ttnn.TILE_LAYOUT, device) for _ in range(2))
first, later = timeit.repeat(lambda: ttnn.add(a, b), number=1, repeat=2)
ttnn.close_device(device)
print(first - later)
