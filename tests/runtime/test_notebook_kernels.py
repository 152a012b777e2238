"""Kernels with no file of their own: in notebook cells, and inside functions."""

import itertools
import linecache

import pytest

import ttc
from support.launching import raises

IMPORTS = "import numpy as np\nimport ttc as tt\nfrom ttc import CB, Tensor, i32\n"
KERNEL = """\
unrelated = np.zeros(3)

@tt.kernel
def fill(out: Tensor[FORMAT]):
    scratch = CB(FORMAT, depth=1)

    @tt.writer
    def save():
        with scratch.reserve() as block:
            block.set_item(0, scaled(TABLE[1]))
            tt.write(block, out, 0)
"""
_cell_numbers = itertools.count()


@pytest.fixture
def notebook(open_device, monkeypatch):
    """Runs a cell as IPython does, and gives what its kernel then writes."""
    namespace = {"__name__": "__main__", "out": open_device().empty((1, 1), ttc.i32)}

    def run(*cells):
        for cell in cells:
            name = f"/nowhere/ipykernel_1/{next(_cell_numbers)}.py"
            monkeypatch.setitem(linecache.cache, name, (0, None, cell.splitlines(True), name))
            exec(compile(cell, name, "exec"), namespace)
        namespace["fill"](namespace["out"])
        return namespace["out"].numpy().item()

    return run


def test_a_kernel_sees_other_cells_and_their_edits(notebook):
    constants = "FORMAT = i32\nTABLE = [1, 2]\nSCALE = np.int64(10)"
    assert notebook(IMPORTS, constants, "def scaled(n):\n    return n * SCALE", KERNEL) == 20
    assert notebook("SCALE = 7") == 14
    assert notebook("def scaled(n):\n    return n + SCALE") == 9
    assert notebook("TABLE = {1: 3, 'unused': None}") == 10


@pytest.mark.parametrize(("cell", "line"), [(KERNEL, 10), (KERNEL[KERNEL.index("@") :], 8)])
def test_an_error_shows_the_line_of_the_cell(notebook, cell, line):
    with raises("E0", "block.set_item(0, scaled(TABLE[1]))", "`scaled`") as caught:
        notebook(IMPORTS, "FORMAT = i32\nTABLE = (1, 2)", cell)
    assert caught.value.diagnostic.span.line == line


def test_an_object_that_a_kernel_cannot_see_is_explained(notebook):
    with raises("E0201", "`TABLE`", "sees only numbers"):
        notebook(IMPORTS, "FORMAT = i32\nTABLE = np.ones(2)\ndef scaled(n): return n", KERNEL)


def test_a_kernel_inside_a_function_closes_over_constants(open_device):
    out = open_device().empty((1, 1), ttc.i32)
    for value in 3, 4:

        @ttc.kernel
        def fill(out: ttc.Tensor[ttc.i32]):
            scratch = ttc.CB(ttc.i32, depth=1)

            @ttc.writer
            def save():
                with scratch.reserve() as block:
                    block.set_item(0, value)  # noqa: B023
                    ttc.write(block, out, 0)

        fill(out)
        assert out.numpy().item() == value


def test_a_kernel_whose_source_is_gone_says_so(open_device):
    namespace = {"ttc": ttc}
    exec("@ttc.kernel\ndef lost():\n    pass", namespace)
    with raises("E0820", "`lost`"):
        open_device().launch(namespace["lost"])
