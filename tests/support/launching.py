"""Helpers for tests that launch kernels and look at their errors."""

# ruff: noqa: F821  (an annotation may name a later `Const` parameter)
from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import ttc
from ttc import CB, TILED, Const, Format, Layout, Tensor, bf16


@ttc.kernel
def copy(
    source: Tensor[FORMAT, LAYOUT],
    out: Tensor[FORMAT, LAYOUT],
    *,
    FORMAT: Const[Format] = bf16,
    LAYOUT: Const[Layout] = TILED,
    DEPTH: Const[int] = 2,
):
    tiles = CB(FORMAT, depth=DEPTH, layout=LAYOUT)

    @ttc.reader
    def load():
        for i in ttc.my_share(source.tiles):
            with tiles.reserve() as block:
                ttc.read(source, i, block)

    @ttc.writer
    def save():
        for i in ttc.my_share(source.tiles):
            with tiles.wait() as block:
                ttc.write(block, out, i)


def whole_numbers(shape, seed=0):
    """Random integers that every format holds exactly."""
    return np.random.default_rng(seed).integers(-60, 60, shape)


@contextmanager
def raises(code, *words):
    """Expect a `ttc.Error` whose code starts with `code`, and whose text has all of `words`."""
    with pytest.raises(ttc.Error) as caught:
        yield caught
    text = str(caught.value)
    assert caught.value.diagnostic.code.startswith(code), text
    for word in words:
        assert word in text, f"{word!r} is not in:\n{text}"


def line_of(file, ending):
    """The number of the one line of `file` that ends so."""
    lines = Path(file).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if line.endswith(ending))
    return number
