"""The ResNet block and the decoder layer. Each checks its own numbers against NumPy."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "arch", "launches", "replays"),
    [("resnet_block", "blackhole", 4, 2), ("decoder_layer", "wormhole", 16, 3)],
)
def test_each_replay_is_right_and_has_its_own_records(name, launches, replays, arch, backend):
    ops = runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](arch, backend)
    assert [op.replay for op in ops] == [n + 1 for n in range(replays) for _ in range(launches)]
    assert all(any(run.marks for run in op.cores[0].riscs) for op in ops)
