"""An overflow's report comes at once, and its cost grows no faster than the kernel.

Each kernel is built by `ttc build`, from an empty cache, at its full size and at a tenth of that.
Both are over their limit by the same share. Times are CPU seconds, the least of a few rounds.
"""

import gc
import io
import os
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from measuring import report

import ttc
from ttc.cli.main import main as command

ROUNDS = 3
MOST_FOR_TENFOLD = 12
MOST_BUILDS_FOR_FIXES = 10
HEAD = """\
import ttc

@ttc.kernel
def large(n: int):
    @ttc.writer
    def work():
        out = ttc.Ptr[ttc.i32](0x80000)
"""


def copies(count: int) -> list[str]:
    body = "x = out[i] + n", "out[i + 1] = x ^ (x >> 3)", "out[i + 2] = x * 5"
    return [f"for i in ttc.unroll(range({count})):", *(f"    {line}" for line in body)]


def zones(count: int) -> list[str]:
    return [f'with ttc.zone("z{i}"): out[{i}] = n' for i in range(count)]


def live_values(count: int) -> list[str]:
    loads = [f"x{i} = out[{i}]" for i in range(count)]
    return [*loads, *(f"out[{i}] = x{count - 1 - i}" for i in range(count))]


class Times(NamedTuple):
    build: float
    report: float  # from the start until the heaviest lines are shown
    fixes: float  # from the start until the end


class Screen(io.StringIO):
    reported = 0.0

    def write(self, text: str) -> int:
        if "error[E0610]" in text:
            self.reported = time.process_time()
        return super().write(text)


def times(lines: list[str]) -> Times:
    with TemporaryDirectory() as folder:
        path = Path(folder, "large.py")
        path.write_text(HEAD + "".join(f"        {line}\n" for line in lines))

        def start(cache: str) -> float:
            os.environ["TTC_CACHE_DIR"] = os.path.join(folder, cache)
            ttc.build("ttc.kernels.add")  # the firmware
            gc.collect()  # what the last round left
            return time.process_time()

        roomy = dict.fromkeys(("brisc.text", "brisc.stack", "program"), 1 << 30)
        started = start("fits")
        (variant,) = ttc.build(path, profile="all", limits=roomy).variants
        build = time.process_time() - started

        limits = roomy | {"brisc.text": variant.cores["brisc"].text * 3 // 4}
        words = [f"--limit={name}={size}" for name, size in limits.items()]
        started = start("overflows")
        with redirect_stdout(Screen()) as screen:
            command(["build", str(path), "--profile=all", *words])
        assert screen.reported, screen.getvalue()
        return Times(build, screen.reported - started, time.process_time() - started)


def main() -> int:
    times(copies(20))  # the imports
    met = []
    for case, count in (copies, 4000), (copies, 1000), (zones, 2000), (live_values, 2000):
        name = f"{count:,} {case.__name__.replace('_', ' ')}"
        small, large = (
            Times(*map(min, *(times(case(size)) for _ in range(ROUNDS))))
            for size in (count // 10, count)
        )
        for part, few, many in zip(Times._fields, small, large, strict=True):
            figures = f"{many:.2f} s; a tenth {few:.2f} s"
            met.append(report(f"{name}: {part}", figures, many / few, MOST_FOR_TENFOLD))
        ratio = large.fixes / large.build
        met.append(report(f"{name}: fixes, in builds", "", ratio, MOST_BUILDS_FOR_FIXES))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
