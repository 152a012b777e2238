"""Run a few lines of a compute thread on whole blocks, and NumPy's meaning of the same lines."""

import importlib.util
import textwrap
from itertools import cycle, product
from typing import NamedTuple

import numpy as np
import pytest
from numpy.random import default_rng

import ttc
from support.backends import ARCHES, HAS_TTSIM
from ttc.chips import isa
from ttc.chips.instruction import pushed_form
from ttc.link.reader import read_executable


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

INTEGERS = {"i32": np.int32, "u32": np.uint32, "u16": np.uint16}

KERNEL = """\
import math
import ttc
from ttc import CB, Local, Tensor, bf16, bfp4, bfp8, fp32, i32, metal, tf32, u16, u32
from ttc import ROW_MAJOR, TILED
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
    result = np.zeros((rows, columns), values.dtype)
    result[: values.shape[0], : values.shape[1]] = values
    return result


NUMPY = {
    "row_sum": lambda x: _padded(x.sum(1, x.dtype, keepdims=True), len(x), 32),
    "row_max": lambda x: _padded(x.max(1, keepdims=True), len(x), 32),
    "row_min": lambda x: _padded(x.min(1, keepdims=True), len(x), 32),
    "row_argmax": lambda x: _padded(x.argmax(1, keepdims=True).astype(np.int32), len(x), 32),
    "col_min": lambda x: _padded(x.min(0, keepdims=True), 32, x.shape[1]),
    "block_min": lambda x: _padded(x.min(keepdims=True), 32, 32),
    "col_sum": lambda x: _padded(x.sum(0, x.dtype, keepdims=True), 32, x.shape[1]),
    "col_max": lambda x: _padded(x.max(0, keepdims=True), 32, x.shape[1]),
    "block_sum": lambda x: _padded(x.sum(None, x.dtype, keepdims=True), 32, 32),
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
    with np.errstate(all="ignore"):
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


def load(folder, text):
    """`text` as a new module in `folder`."""
    path = folder / f"program{len(list(folder.glob('program*.py')))}.py"
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Program:
    """`source(...)` on a device, with random inputs. `values` holds them as the device does."""

    def __init__(self, device, folder, body, inputs, outputs, *, mean=0.0, **rest):
        self.kernel = load(folder, source(body, inputs, outputs, **rest)).program
        self.outputs = outputs

        random = default_rng(0)
        self.tensors = {
            name: device.tensor(
                (mean + random.uniform(-1, 1, b.size)).astype(INTEGERS.get(b.format, "f4")),
                getattr(ttc, b.format),
                layout=getattr(ttc, b.layout),
            )
            for name, b in {**inputs, **outputs}.items()
        }
        self.values = {name: self._read(name) for name in inputs}

    def write(self, **arrays):
        """Replace some inputs. `values` then holds them as int32 or float32."""
        for name, array in arrays.items():
            self.tensors[name].write(array)
            self.values[name] = self.tensors[name].numpy()

    def run(self, *scalars):
        self.kernel(*self.tensors.values(), *scalars)
        return {name: self._read(name) for name in self.outputs}

    def _read(self, name):
        with np.errstate(invalid="ignore"):
            return self.tensors[name].numpy().astype(np.float64)


def random_bits(random, buffer):
    """Any bit patterns, with the awkward ones and small magnitudes made common."""
    words = random.integers(-(2**31), 2**31, buffer.size, np.int32)
    pick = random.random(buffer.size)
    if buffer.format in INTEGERS:
        awkward = np.array([0, 1, -1, 2**31 - 1, -(2**31), 2**24 + 1], np.int32)
        words = np.where(pick < 0.5, words >> random.integers(0, 32, buffer.size, np.int32), words)
        words = np.where(pick > 0.95, random.choice(awkward, buffer.size), words)
        return words.astype(INTEGERS[buffer.format])
    moderate = words & ~0x7F800000 | random.integers(117, 138, buffer.size, np.int32) << 23
    numbers = np.where(pick < 0.8, moderate, words).view(np.float32)
    awkward = np.array([0, -0.0, np.inf, -np.inf, np.nan], np.float32)
    return np.where(pick > 0.99, random.choice(awkward, buffer.size), numbers)


def stored(device, folder, shapes, inputs, format, seed=0, **rest):
    """A program that stores each expression of `shapes`, with random bits in its inputs."""
    outputs = {f"z{i}": Buffer(shape, format) for i, shape in enumerate(shapes.values())}
    body = "\n".join(f"z{i}.store({expression})" for i, expression in enumerate(shapes))
    program, random = Program(device, folder, body, inputs, outputs, **rest), default_rng(seed)
    program.write(**{name: random_bits(random, buffer) for name, buffer in inputs.items()})
    return program


def assert_close(actual, expected, bound, what=""):
    """No element is further off than `bound` times the largest expected one."""
    error = np.abs(np.asarray(actual, np.float64) - expected).max()
    assert error <= bound * np.abs(expected).max(), (what, error, np.abs(expected).max())


def tensix_instructions(image):
    """The Tensix instructions that stand in a RISC's code, in order."""
    (text,) = (each for each in read_executable(image.binary).segments if each.executable)
    words = [pushed_form(int(word)) for word in np.frombuffer(text.data, "<u4") if word & 3 != 3]
    return [isa.BY_OPCODE[word >> 24] for word in words]
