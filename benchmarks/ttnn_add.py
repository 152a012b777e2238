"""Prints the seconds that a process's first `ttnn.add` takes on the mock device, for build.py.

It needs the environment of tests/support/stand_in. Nothing runs on that device, so the time is the
host's alone. The firmware has been built by then, as the device opens.
"""

import timeit

import ttnn

device = ttnn.open_device(device_id=0)
a, b = (ttnn.empty([64, 64], ttnn.bfloat16, ttnn.TILE_LAYOUT, device) for _ in range(2))
seconds = timeit.timeit(lambda: ttnn.add(a, b), number=1)
ttnn.close_device(device)
print(seconds)
