"""numba's cache serves the next process, until any of the simulator's files changes."""

import shutil
import subprocess
import sys
from pathlib import Path

from ttc.sim import entry

# Compiling takes a long time, so stop the child where it would begin.
LOAD = """
import sys
from ttc.sim import entry
entry.compile_natives = sys.exit
{}
entry.load_entry()
print("loaded")
"""


def load_in_a_new_process(change=""):
    command = [sys.executable, "-c", LOAD.format(change)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_the_next_process_loads_it_in_silence():
    entry.load_entry()
    child = load_in_a_new_process()
    assert (child.stdout, child.stderr) == ("loaded\n", "")


def test_a_change_to_any_file_compiles_it_again_and_says_so_once(tmp_path):
    entry.load_entry()
    copy = shutil.copytree(Path(entry.__file__).parent, tmp_path / "sim")
    with (copy / "tensix" / "floats.py").open("a") as file:
        file.write("ONE = 0\n")
    child = load_in_a_new_process(change=f"entry.__file__ = {str(copy / 'entry.py')!r}")
    assert child.stdout == ""
    assert child.stderr.count("compiling the simulator") == 1
