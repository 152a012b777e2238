"""The simulator's cycle model beside published measurements of silicon, with the error of each.

Run: python benchmarks/silicon.py [--only TEXT]
The figures are cycles unless a row says otherwise. Exits with 1 if a target is missed.
"""

import argparse
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
import silicon_primitives as primitives
import silicon_streams as streams
from silicon_primitives import ENGINES, LINKS, RISCS, SHARED, SINGLE, Row

import ttc
from ttc.chips.chip import BLACKHOLE, WORMHOLE, Chip
from ttc.observe import session
from ttc.observe.records import OpRecord

STREAMS = "Streaming ops"
WORST = {RISCS: 0.10, ENGINES: 0.10, SINGLE: 0.10, LINKS: 0.10, SHARED: 0.35, STREAMS: 0.15}
SHARED_MEDIAN = 0.20


class LastOp:
    """Keeps the cycles of the last launch."""

    cycles = 0

    def op(self, record: OpRecord) -> None:
        self.cycles = record.cycles

    def signpost(self, name: str, ns: int) -> None:
        pass


def stream(chip: Chip, shape: tuple[int, int], grid: tuple[int, int], adds: bool) -> float:
    """The nanoseconds of an add or a transpose in DRAM, whose result is checked."""
    values, last = np.random.default_rng(0).integers(-64, 64, shape).astype(np.float32), LastOp()
    with session.listen(last), ttc.open_device(chip.name, "sim", profile="kernel") as device:
        x, y, out = device.tensor(values), device.tensor(values), device.empty(shape)
        if adds:
            streams.add[grid](x, y, out)
        else:
            streams.transpose[grid](x, out, shape[0] // 32)
        np.testing.assert_array_equal(out.numpy(), 2 * values if adds else values.T)
    return 1000 * last.cycles / chip.clock_mhz


def stream_rows() -> Iterator[Row]:
    """Medians in the profiles that tt-perf-report keeps in tests/data, at 00b7324."""
    add = partial(stream, adds=True)
    small, large = (
        partial(add, shape=(19, 1280), grid=(8, 8)),
        partial(add, shape=(25312, 256), grid=(5, 4)),
    )
    square = partial(stream, shape=(1280, 1280), grid=(8, 8), adds=False)
    yield Row(STREAMS, "add, 19x1280 on 64 cores, ns", "profile", 2803, None, small)
    yield Row(STREAMS, "transpose, 1280x1280 on 64 cores, ns", "profile", 32292, None, square)
    yield Row(STREAMS, "add, 25312x256 on 20 cores, ns", "profile", None, 180693, large)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the rows whose group or name has this text")
    only, errors = parser.parse_args().only, defaultdict[str, list[float]](list)
    makers = primitives.risc_rows, primitives.engine_rows, primitives.single_rows
    later = primitives.link_rows, primitives.shared_rows, stream_rows, primitives.unmodelled_rows
    for row in chain(*(rows() for rows in (*makers, *later))):
        if only not in row.group and only not in row.what:
            continue
        if row.group not in errors:
            print(f"\n{row.group:<46}{'chip':<10}{'silicon':>9}{'model':>9}{'error':>8}  source")
        for chip, silicon in ((WORMHOLE, row.wormhole), (BLACKHOLE, row.blackhole)):
            if silicon is not None:
                model = row.model(chip)
                errors[row.group].append(abs(model / silicon - 1))
                figures = f"{figure(silicon):>9}{figure(model):>9}{model / silicon - 1:>+8.1%}"
                print(f"  {row.what:<44}{chip.name:<10}{figures}  {row.source}", flush=True)
    print()
    missed = False
    for group, its in errors.items():
        median, worst = statistics.median(its), max(its)
        result = f"{len(its)} figures, median error {median:.1%}, worst {worst:.1%}"
        if group not in WORST:
            print(f"       {group}: {result}")
            continue
        met = worst <= WORST[group] and (group != SHARED or median <= SHARED_MEDIAN)
        missed |= not met
        print(f"{'met   ' if met else 'MISSED'} {group}: {result} (at most {WORST[group]:.0%})")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
