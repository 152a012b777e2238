"""Run a few lines of a compute thread on whole blocks, and NumPy's meaning of the same lines."""

import importlib.util
import textwrap
from itertools import cycle, product
from typing import NamedTuple

import numpy as np
import pytest

import ttc
from support.backends import ARCHES, HAS_TTSIM


def over_chips(names, cases):
    """`parametrize`, with each case on both chips. Without ttsim they take turns, to save time."""
    names = (names,) if isinstance(names, str) else names
    cases = [case if len(names) > 1 else (case,) for case in cases]
    pairs = product(ARCHES, cases) if HAS_TTSIM else zip(cycle(ARCHES), cases)
    return pytest.mark.parametrize(("arch", *names), [(arch, *case) for arch, case in pairs])


OPTIONS = ("fp32_accumulate=True", "fp32_accumulate=False")
MODES = over_chips("options", OPTIONS)
# For what the compiler does alike on both.
ONE_CHIP = pytest.mark.parametrize("arch", ARCHES if HAS_TTSIM else ARCHES[1:])

KERNEL = """\
import math
import ttc
from ttc import CB, Local, Tensor, bf16, bfp8, fp32, i32, metal, ROW_MAJOR, TILED
from ttc.math import {functions}

@ttc.kernel
def program({parameters}):
{declarations}

    @ttc.reader
    def load():
        pass
{reads}

    @ttc.compute({options})
    def compute():
{body}

    @ttc.writer
    def save():
{writes}
"""


class Buffer(NamedTuple):
    """A block of `shape` tiles. In the program it is `name`, and its buffer is `cb_name`."""

    shape: tuple = (1, 1)
    format: str = "bf16"
    layout: str = "TILED"

    @property
    def size(self):
        return 32 * self.shape[0], 32 * self.shape[1]


def _padded(values, rows, columns):
    result = np.zeros((rows, columns))
    result[: values.shape[0], : values.shape[1]] = values
    return result


NUMPY = {
    "row_sum": lambda x: _padded(x.sum(1, keepdims=True), len(x), 32),
    "row_max": lambda x: _padded(x.max(1, keepdims=True), len(x), 32),
    "col_sum": lambda x: _padded(x.sum(0, keepdims=True), 32, x.shape[1]),
    "col_max": lambda x: _padded(x.max(0, keepdims=True), 32, x.shape[1]),
    "block_sum": lambda x: _padded(x.sum(keepdims=True), 32, 32),
    "block_max": lambda x: _padded(x.max(keepdims=True), 32, 32),
    "bcast_cols": lambda x: x[:, :1],
    "bcast_rows": lambda x: x[:1],
    "bcast_scalar": lambda x: x[:1, :1],
    "tilize": lambda x: x,
    "untilize": lambda x: x,
    "exp": np.exp,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "maximum": np.maximum,
    "minimum": np.minimum,
    "where": np.where,
}


def evaluate(expression, values, size):
    """What NumPy makes of a block expression, as an array of `size`."""
    return np.broadcast_to(eval(expression, {**NUMPY, **values}), size)


def source(body, inputs, outputs, locals=None, options="", scalars=""):
    """A kernel that holds every input and every output while it runs `body`."""
    buffers = {**inputs, **outputs}
    parameters = [f"t_{name}: Tensor[{b.format}, {b.layout}]" for name, b in buffers.items()]
    declarations = [
        f"cb_{name} = CB({b.format}, {b.shape}, depth=1, layout={b.layout})"
        for name, b in buffers.items()
    ]
    declarations += [f"{name} = Local({b.format}, {b.shape})" for name, b in (locals or {}).items()]
    lines = [f"cb_{n}.wait_front(cb_{n}.pages); {n} = cb_{n}.front()" for n in inputs]
    lines += [f"cb_{n}.reserve_back(cb_{n}.pages); {n} = cb_{n}.back()" for n in outputs]
    lines += [textwrap.dedent(body).strip()]
    lines += [f"cb_{n}.pop_front(cb_{n}.pages)" for n in inputs]
    lines += [f"cb_{n}.push_back(cb_{n}.pages)" for n in outputs]
    reads = [f"with cb_{n}.reserve() as block: ttc.read(t_{n}, 0, block)" for n in inputs]
    writes = [f"with cb_{n}.wait() as block: ttc.write(block, t_{n}, 0)" for n in outputs]
    return KERNEL.format(
        functions=", ".join(NUMPY),
        parameters=", ".join([*parameters, scalars]),
        declarations=textwrap.indent("\n".join(declarations), " " * 4),
        reads=textwrap.indent("\n".join(reads), " " * 8),
        options=options,
        body=textwrap.indent("\n".join(lines), " " * 8),
        writes=textwrap.indent("\n".join(writes), " " * 8),
    )


class Program:
    """`source(...)` on a device, with random inputs. `values` holds them as the device does."""

    def __init__(self, device, folder, body, inputs, outputs, *, mean=0.0, **rest):
        path = folder / f"program{len(list(folder.glob('program*.py')))}.py"
        path.write_text(source(body, inputs, outputs, **rest))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        self.kernel, self.outputs = module.program, outputs

        random = np.random.default_rng(0)
        self.tensors = {
            name: device.tensor(
                (mean + random.uniform(-1, 1, b.size)).astype("i4" if b.format == "i32" else "f4"),
                getattr(ttc, b.format),
                layout=getattr(ttc, b.layout),
            )
            for name, b in {**inputs, **outputs}.items()
        }
        self.values = {name: self._read(name) for name in inputs}

    def run(self, *scalars):
        self.kernel(*self.tensors.values(), *scalars)
        return {name: self._read(name) for name in self.outputs}

    def _read(self, name):
        return self.tensors[name].numpy().astype(np.float64)


def assert_close(actual, expected, bound, what=""):
    """No element is further off than `bound` times the largest expected one."""
    error = np.abs(np.asarray(actual, np.float64) - expected).max()
    assert error <= bound * np.abs(expected).max(), (what, error, np.abs(expected).max())
