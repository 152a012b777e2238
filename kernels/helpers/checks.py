"""Checks of arguments. They come first in the reader, where a ttnn launch can find them."""

import ttc
from ttc import Tensor


def check_apart(out: Tensor, *inputs: Tensor) -> None:
    """For inputs that are still being read after the first results have been written."""
    for tensor in inputs:
        ttc.ensure(not out.overlaps(tensor), "out must be a tensor of its own")


def check_rows(x: Tensor, *rows: Tensor) -> None:
    """For such as gamma and beta, which have one number for each column of `x`."""
    wanted = x.tile_shape[-1], 1, x.shape[-1]
    fit = all((row.tiles, *row.shape[-2:]) == wanted for row in rows)
    ttc.ensure(fit, "a tensor here must be one row of x's length")
