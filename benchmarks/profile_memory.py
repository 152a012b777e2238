"""Peak memory of `ttc profile` for 10,000 ops against 1,000, and the rows that each run leaves."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPT = """
import resource, sys
import ttc
from ttc.kernels.add import add

with ttc.open_device(backend="sim") as dev:
    x, out = dev.empty((32, 32), ttc.bf16), dev.empty((32, 32), ttc.bf16)
    for _ in range(int(sys.argv[1])):
        add(x, x, out)
print("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
# The command itself, which writes the report, is measured apart from the script that it runs.
COMMAND = """
import resource, sys
from ttc.cli.main import main

status = main(sys.argv[1:])
print("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
sys.exit(status)
"""


def measure(folder: Path, ops: int) -> tuple[int, float, float]:
    """Rows, and the peak megabytes of the script and of the command."""
    command = [sys.executable, "-c", COMMAND, "profile", "-o", "report", "ops.py", str(ops)]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    script, report = (int(x[5:]) / 1024 for x in output.splitlines() if x.startswith("peak "))
    with open(folder / "report" / "ops_perf_results.csv") as table:
        return sum(1 for _ in table) - 1, script, report


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["TTC_CACHE_DIR"] = str(folder / "cache")
        (folder / "ops.py").write_text(SCRIPT)
        measure(folder, 1)  # so that neither run compiles
        short, long = measure(folder, 1_000), measure(folder, 10_000)
    for rows, script, report in (short, long):
        print(f"{rows:6,} rows: script {script:.0f} MB, report {report:.0f} MB")
    print(f"10 times the ops: script {long[1] / short[1]:.2f}x, report {long[2] / short[2]:.2f}x")


if __name__ == "__main__":
    main()
