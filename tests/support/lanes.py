"""Runs elementwise functions on a device, and measures their errors."""

import importlib.util
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np

import ttc

FLUSHED = 1e-35  # a function's result below this may come out as zero
LEAST = 2.0**-126

KERNEL = """
import ttc
from math import inf, nan
from ttc import CB, Tensor, bf16, fp32, i32
from ttc.math import *
{helpers}

@ttc.kernel
def each(a: Tensor[{given}], b: Tensor[{given}], out: Tensor[{stored}], scale: float, count: int):
    cb_a, cb_b, cb_out = CB({given}), CB({given}), CB({stored})

    @ttc.reader
    def load():
        for i in range(a.tiles):
            with cb_a.reserve() as x, cb_b.reserve() as y:
                ttc.read(a, i, x)
                ttc.read(b, i, y)

    @ttc.compute(fp32_accumulate={wide})
    def work():
        for _ in range(a.tiles):
            with cb_a.wait() as x, cb_b.wait() as y:
                for value in ttc.unroll(({values},)):
                    with cb_out.reserve() as z:
                        z.store(value)

    @ttc.writer
    def save():
        for i in range(a.tiles):
            for place in range(i, out.tiles, a.tiles):
                with cb_out.wait() as z:
                    ttc.write(z, out, place)
"""


def to_bf16(values):
    return np.asarray(values, np.float32).astype(ml_dtypes.bfloat16).astype(np.float64)


def every_bf16():
    """All 65,536 bit patterns, as 64 tiles of float32."""
    return (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32).reshape(-1, 32)


def random_floats(seed, tiles):
    """Random bit patterns. In three of four, the exponent is moved to where functions bend."""
    random = np.random.default_rng(seed)
    bits = random.integers(0, 2**32, (32 * tiles, 32), np.uint32)
    exponents = np.where(random.random(bits.shape) < 0.3, 147, 134) - random.integers(
        0, 14, bits.shape
    )
    moved = bits & np.uint32(0x807FFFFF) | exponents.astype(np.uint32) << np.uint32(23)
    return np.where(random.random(bits.shape) < 0.75, moved, bits).view(np.float32)


def flushed(values):
    """In float64, as the vector unit takes them: a denormal is a zero."""
    with np.errstate(invalid="ignore"):
        values = np.asarray(values, np.float64)
        return np.where(np.abs(values) < LEAST, np.copysign(0, values), values)


def run_each(
    device, values, x, y, *, given="bf16", stored=None, wide=None, scale=0.0, count=0, helpers=""
):
    """Each of `values`, a block expression in `x`, `y`, `scale` and `count`, in one launch."""
    stored = stored or given
    wide = {given, stored} != {"bf16"} if wide is None else wide
    out = device.empty((len(values), *x.shape), getattr(ttc, stored))
    text = KERNEL.format(
        helpers=helpers, given=given, stored=stored, wide=wide, values=", ".join(values)
    )
    with tempfile.TemporaryDirectory() as folder, np.errstate(invalid="ignore"):
        path = Path(folder, "each.py")
        path.write_text(text)
        spec = importlib.util.spec_from_file_location("each", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        a, b = (device.tensor(each, getattr(ttc, given)) for each in (x, y))
        module.each(a, b, out, scale, count)
        return out.numpy().astype(np.float64)


def errors(got, exact, wide, unit=None, flushed=FLUSHED):
    """Relative if `wide`, else in units of the last place of bf16. A wrong inf or NaN is inf."""
    with np.errstate(all="ignore"):
        rounded = exact.astype(np.float32) if wide else to_bf16(exact)
        if unit is None:
            unit = np.abs(exact) if wide else 2.0 ** (np.floor(np.log2(np.abs(exact))) - 7)
        error = np.abs(got - exact) / unit
    undefined = np.isnan(got) if wide else np.isinf(got)  # the packer writes no NaN in bf16
    same = (got == rounded) & np.isinf(rounded) | undefined & np.isnan(exact)
    vanished = (np.abs(exact) < flushed) & (np.abs(got) < flushed)
    return np.where(same | vanished, 0, np.nan_to_num(error, nan=np.inf, posinf=np.inf))
