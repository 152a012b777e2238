"""Timing a command, and reporting a figure against its target."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

TTC = str(Path(sys.executable).with_name("ttc"))

# A child's peak memory starts from its parent's, so each command gets a small parent of its own.
_PARENT = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process
    output: bytes


def run(*command: object) -> Run:
    words = [sys.executable, "-S", "-c", _PARENT, *map(str, command)]
    done = subprocess.run(words, capture_output=True)
    if done.returncode:
        sys.exit(f"{command} exited with {done.returncode}:\n{os.fsdecode(done.stderr)}")
    seconds, megabytes = map(float, done.stderr.split()[-2:])
    return Run(seconds, megabytes, done.stdout)


def report(case: str, figures: str, value: float, most: float) -> bool:
    verdict = "met" if value <= most else "MISSED"
    print(f"{case:<40} {figures:<28} {value:8.3g}  (at most {most:.3g}: {verdict})", flush=True)
    return value <= most
