"""Compiled code cannot index outside an array."""

import os
import subprocess
import sys

# In a process of its own, so that only this function is compiled.
PROGRAM = """
import numpy as np
from ttc.sim.compiled import Ints, Record, ints, layout, native, zeros
from ttc.sim.compiled.compiler import compile_program
from ttc.sim.compiled.host import Entry
from ttc.sim.violations import Illegal, Violation

class Grid(Record):
    cells = ints(16, 2, 3)

@native
def reach(grid: Grid, data: Ints, how: int, i: int, j: int) -> int:
    if how == 0:
        return grid.cells[i, j]
    if how == 1:
        return max(len(data[i:j]), 0)
    if how == 2:
        data[i] = j
        return data[i]
    raise Illegal("no such way")

call, grid = Entry(compile_program(reach)), zeros(layout(Grid).itemsize)
grid.view(np.int16)[:] = range(0, -6, -1)
for line in open(0):
    try:
        print(call(grid, zeros(4), *map(int, line.split())))
    except Violation as violation:
        print(violation.code)
"""
ANSWERS = {
    "0 1 2": "-5",
    "0 0 3": "E0902",
    "0 2 0": "E0902",
    "0 -1 0": "E0902",
    "1 1 4": "3",
    "1 1 5": "E0902",
    "1 3 2": "E0902",
    "1 -1 2": "E0902",
    "2 3 255": "-1",
    "2 4 0": "E0902",
    "3 0 0": "E0901",
}


def test_every_index_and_slice_is_checked():
    command, questions = [sys.executable, "-c", PROGRAM], "\n".join(ANSWERS)
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}  # which must not reach the simulator
    child = subprocess.run(
        command, input=questions, env=environment, capture_output=True, text=True
    )
    assert child.stderr == ""
    assert dict(zip(ANSWERS, child.stdout.split(), strict=True)) == ANSWERS
