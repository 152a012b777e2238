"""The host's time per op for direct launches, queued launches and replays; and a mark's cycles.

A simulator's own running time is the device's, not the host's, so it is taken out.
Run: python benchmarks/dispatch.py [--backend sim|ttsim] [--ops N]
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import ttc
from ttc import CB, Tensor, i32
from ttc.kernels.add import add
from ttc.runtime.device import Device

ROUNDS = 7
TARGET = 0.1  # of a direct launch's host time, for a replay
LAPS = 100


def host_seconds(device: Device, submit: Callable[[], None]) -> float:
    """The median time to submit and see the end, less the time in which the device was running."""
    backend, advance = device._host.machine.backend, device._host.machine.backend.advance
    running = 0.0

    def timed_advance(cycles: int) -> None:
        nonlocal running
        started = time.perf_counter()
        advance(cycles)
        running += time.perf_counter() - started

    backend.advance = timed_advance  # type: ignore[method-assign]
    samples = []
    for _ in range(ROUNDS + 1):
        running, started = 0.0, time.perf_counter()
        submit()
        device.synchronize()
        samples.append(time.perf_counter() - started - running)
    del backend.advance
    return statistics.median(samples[1:])  # the first builds and boots


@ttc.kernel
def laps(out: Tensor[i32], count: int) -> None:  # type: ignore[type-arg]
    cb = CB(i32, depth=1)

    @ttc.writer
    def mark() -> None:
        for lap in range(count):
            with ttc.zone("lap"):
                cb.back().set_item(0, lap)


def cycles_per_mark(device: Device) -> float:
    cycles = []
    for selector in "kernel", "all":
        with ttc.profile(selector) as ops:
            laps(device.empty((32, 32), i32), LAPS)
        cycles.append(ops[0].cycles)
    return (cycles[1] - cycles[0]) / (2 * LAPS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="sim")
    parser.add_argument("--ops", type=int, default=50)
    arguments = parser.parse_args()
    with ttc.open_device(backend=arguments.backend) as device:
        x, out = device.empty((64, 64)), device.empty((64, 64))

        def direct() -> None:
            for _ in range(arguments.ops):
                add(x, x, out)

        def queued() -> None:
            with device.queue():
                direct()

        with device.capture() as trace:
            direct()
        ways = {"direct": direct, "queued": queued, "replay": trace.replay}
        seconds = {name: host_seconds(device, way) for name, way in ways.items()}
        print(f"{arguments.ops} adds on 2x2 cores of {arguments.backend}, median of {ROUNDS}")
        for name, total in seconds.items():
            per_op, ratio = 1e6 * total / arguments.ops, total / seconds["direct"]
            print(f"{name:8}{per_op:9.1f} us of host time per op {ratio:7.3f} of direct")
        print(f"a mark takes {cycles_per_mark(device):.1f} of this simulator's cycles")
    return int(seconds["replay"] > TARGET * seconds["direct"])


if __name__ == "__main__":
    sys.exit(main())
