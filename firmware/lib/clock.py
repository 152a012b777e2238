"""The core's clock, which counts cycles in 64 bits."""

from ttc.lang.intrinsics import load, store
from ttc.lang.kernel import func

CLOCK_LOW = 0xFFB121F0
CLOCK_HIGH = 0xFFB121F4


@func(inline=False)
def record_time(address: int) -> None:
    """Store the 64-bit clock. Its latched form is shared by five RISCs, so it cannot be used."""
    while True:
        high = load(CLOCK_HIGH)
        store(address, load(CLOCK_LOW))
        if load(CLOCK_HIGH) == high:
            break
    store(address + 4, high)
