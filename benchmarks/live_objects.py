"""The host's time grows no faster than the number of tensors and traces that are alive.

Each case is timed, in CPU seconds, at its full size and at a tenth of that.
"""

import sys
import time

import ttc
from ttc.kernels.add import add

TARGET = 12


def tensors(device: ttc.Device, count: int) -> object:
    """Every other one is freed on the way, to leave holes that the later, larger ones pass over."""
    kept = [device.empty((32, 32)) for _ in range(count)][::2]
    return kept, [device.empty((32, 32 * 13)) for _ in range(count // 2)]


def traces(device: ttc.Device, count: int) -> object:
    kept = []
    for _ in range(count):
        tensor = device.empty((32, 32))
        with device.capture() as trace:
            add[1, 1](tensor, tensor, tensor)
        kept.append(trace)
    return kept


def addresses(device: ttc.Device, count: int) -> object:
    kept = []
    for _ in range(count):
        tensor = device.empty((32, 32))
        kept.append((tensor, tensor.address))
        add[1, 1](tensor, tensor, tensor)
    return kept


def main() -> int:
    ratios = []
    for case, count in (tensors, 10_000), (traces, 2_000), (addresses, 2_000):
        seconds = []
        for size in count // 10, count:
            with ttc.open_device(backend="sim") as device:
                case(device, 2)
                started = time.process_time()
                case(device, size)
                seconds.append(time.process_time() - started)
        ratios.append(seconds[1] / seconds[0])
        print(
            f"{count:>6,} {case.__name__:<10} {seconds[1]:5.2f} s, {ratios[-1]:4.1f} times a tenth"
        )
    return max(ratios) > TARGET


if __name__ == "__main__":
    sys.exit(main())
