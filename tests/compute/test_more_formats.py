"""bfp4, u32 and u16: on the host, one by one, and in block expressions."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ttc
from support.blocks import MODES, Buffer, Program, assert_close, load, random_bits
from ttc.runtime.memory import tiles

WIDE = "fp32_accumulate=True"
BFP4, U32, U16, I32, F = (Buffer((1, 2), each) for each in ("bfp4", "u32", "u16", "i32", "fp32"))


def test_the_host_rounds_bfp4_as_ttnn_does():
    tile = np.zeros((1, 1024), np.float32)
    tile[0, :8] = 7.9, -1.5, 2.5, 2.5000002, 0.5, -0.49, 3.4, 5.51  # converted by ttnn 0.81.1
    encoded = tiles.encode(tile, ttc.bfp4)
    assert encoded.shape == (1, 576)
    assert tiles.decode(encoded, ttc.bfp4)[0, :8].tolist() == [7, -2, 2, 2, 0, 0, 3, 6]


@MODES
def test_bfp4(device, tmp_path, options):
    body = """
        wide.store(w)
        product.store(x @ w.T)
        again.store(w)
        finer.store(x)
        cut.store(x)
        items[0].store(w.item((17, 35)))
        items[1].store(w.item((3, 6)))
    """
    pair = Buffer((1, 2))
    outputs = {"wide": pair, "product": Buffer(), "again": BFP4, "finer": Buffer((1, 2), "bfp8")}
    outputs |= {"cut": BFP4, "items": pair}
    program = Program(device, tmp_path, body, {"w": BFP4, "x": pair}, outputs, options=options)
    (w, x), got = program.values.values(), program.run()
    assert len(np.unique(w)) > 10
    assert_array_equal(got["wide"], w)
    assert_array_equal(got["again"], w)
    assert_close(got["product"], x @ w.T, 0.02)
    assert_close(got["finer"], x, 2**-6)
    assert_close(got["cut"], x, 2**-2)
    assert got["items"][0, [0, 32]].tolist() == [w[17, 35], w[3, 6]]


def test_unsigned_blocks(device, tmp_path):
    body = """
        hashed.store((n * 2654435761 ^ ~n << 3) + where(n == 1, 7, h))
        floats.store(n)
        widened.store(h * 3 - 70000)
        narrowed.store(i + 1)
        held.store(x)
        held_short.store(x)
        filled.store(0xFFFFFFFE)
        best[0].store(row_argmax(h))
        best[1].store(row_max(h))
        rows.store(untilize(h))
        items[0].store(int(n.item((31, 63)) >> 1))
        items[1].store(h.item((17, 3)))
    """
    inputs = {"n": U32, "h": U16, "i": I32, "x": F}
    outputs = {"hashed": U32, "floats": F, "widened": I32, "narrowed": U16, "held": U32}
    outputs |= {"held_short": U16, "filled": U32, "best": U16, "items": I32}
    outputs["rows"] = Buffer((1, 2), "u16", "ROW_MAJOR")
    program, random = Program(device, tmp_path, body, inputs, outputs), np.random.default_rng(0)
    program.write(**{name: random_bits(random, each) for name, each in inputs.items()})
    program.write(x=random.uniform(-0.2, 1, F.size) * 2.0 ** random.integers(0, 35, F.size))
    (n, h, i, x), got = program.values.values(), program.run()
    assert (n.dtype, h.dtype) == (np.uint32, np.uint16)
    expected = {
        "hashed": (n * np.uint32(2654435761) ^ ~n << 3) + np.where(n == 1, np.uint16(7), h),
        "floats": n.astype(np.float32),
        "widened": h.astype(int) * 3 - 70000,
        "narrowed": (i + 1).astype(np.uint16),
        "held": np.trunc(x.astype(float)).clip(0, 2**32 - 1),
        "held_short": np.trunc(x).clip(0, 2**16 - 1),
        "filled": 0xFFFFFFFE,
        "rows": h,
    }
    for name, right in expected.items():
        assert_array_equal(got[name], right, name)
    assert_array_equal(got["best"][:, [0, 32]].T, [h.argmax(1), h.max(1)])
    assert got["items"][0, [0, 32]].tolist() == [n[31, 63] >> 1, h[17, 3]]


@pytest.mark.parametrize(("format", "value"), [("u16", 0xFF01), ("u32", 0xFFFFFF01)])
def test_one_unsigned_element_is_set(open_device, tmp_path, format, value):
    text = f"""
import ttc

@ttc.kernel
def mark(out: ttc.Tensor[ttc.{format}], value: ttc.u32):
    cb = ttc.CB(ttc.{format})

    @ttc.writer
    def save():
        with cb.reserve() as block:
            block.clear()
            block.set_item((0, 1), value)
            block.set_item((0, 2), block.item(1) - 1)
            ttc.write(block, out, 0)
"""
    out = open_device().empty((1, 4), getattr(ttc, format))
    load(tmp_path, text).mark(out, value)
    assert out.numpy().tolist() == [[0, value, value - 1, 0]]
