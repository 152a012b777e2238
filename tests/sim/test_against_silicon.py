"""The model stays as close to the published measurements of primitives as the manual says."""

import importlib
import statistics
from pathlib import Path

import pytest

from ttc.chips.chip import BLACKHOLE, WORMHOLE


@pytest.mark.parametrize(
    ("rows", "median", "worst"),
    [
        ("risc_rows", 0.1, 0.1),
        ("engine_rows", 0.1, 0.1),
        ("single_rows", 0.1, 0.1),
        ("link_rows", 0.1, 0.1),
        ("shared_rows", 0.2, 0.35),
    ],
)
def test_the_error_is_within_its_target(monkeypatch, rows, median, worst):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    errors = [
        (abs(row.model(chip) / silicon - 1), row.what, chip.name)
        for row in getattr(importlib.import_module("silicon_primitives"), rows)()
        for chip, silicon in ((WORMHOLE, row.wormhole), (BLACKHOLE, row.blackhole))
        if silicon is not None
    ]
    assert max(errors)[0] <= worst, max(errors)
    assert statistics.median(error for error, _, _ in errors) <= median
