"""Runs elementwise functions on a device, and measures their errors."""

import importlib.util
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np

from ttc import bf16, fp32

FLUSHED = 1e-35  # a result below this may come out as zero

KERNEL = """
import ttc
from math import inf
from ttc import CB, Tensor, bf16, fp32
from ttc.math import abs, apply, exp, gelu, log, maximum, minimum, neg, polynomial, power, recip
from ttc.math import relu, rsqrt, sigmoid, silu, sqrt, square, tanh, where
{helpers}

@ttc.kernel
def each(a: Tensor, b: Tensor, out: Tensor[{format}], scale: float, count: int):
    cb_a, cb_b, cb_out = CB(bf16), CB(bf16), CB({format})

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
    """All 65,536 bit patterns as 64 tiles, with zeros in place of NaNs and denormals."""
    values = (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32)
    skipped = np.isnan(values) | (np.abs(values) < 2.0**-126)
    return np.where(skipped, np.copysign(0, values), values).astype(np.float64).reshape(-1, 32)


def run_each(device, values, x, y, *, wide=False, scale=0.0, count=0, helpers=""):
    """Each of `values`, a block expression in `x`, `y`, `scale` and `count`, in one launch."""
    format = fp32 if wide else bf16
    out = device.empty((len(values), *x.shape), format)
    text = KERNEL.format(helpers=helpers, format=format, wide=wide, values=", ".join(values))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "each.py")
        path.write_text(text)
        spec = importlib.util.spec_from_file_location("each", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.each(device.tensor(x, bf16), device.tensor(y, bf16), out, scale, count)
    return out.numpy().astype(np.float64)


def errors(got, exact, wide):
    """Relative if `wide`, else in units of the last place of bf16. A wrong inf or NaN is inf."""
    with np.errstate(all="ignore"):
        rounded = exact.astype(np.float32) if wide else to_bf16(exact)
        unit = np.abs(exact) if wide else 2.0 ** (np.floor(np.log2(np.abs(exact))) - 7)
        error = np.abs(got - exact) / unit
    undefined = np.isnan(got) if wide else np.isinf(got)  # the packer writes no NaN in bf16
    same = (got == rounded) & np.isinf(rounded) | undefined & np.isnan(exact)
    flushed = (np.abs(exact) < FLUSHED) & (np.abs(got) < FLUSHED)
    return np.where(same | flushed, 0, np.nan_to_num(error, nan=np.inf, posinf=np.inf))
