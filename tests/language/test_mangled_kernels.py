"""No source makes the compiler crash, hang or abort. `support.mutation` can also run for longer."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
COUNT = 60


def test_a_mangled_kernel_builds_or_gets_an_error(tmp_path):
    files = [ROOT / "kernels/add.py", ROOT / "kernels/matmul.py", ROOT / "examples/overflow.py"]
    command = [sys.executable, "-m", "support.mutation", "0", str(COUNT), *files]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr + (tmp_path / "mangled.py").read_text()
    assert 0 < int(done.stdout) < COUNT
