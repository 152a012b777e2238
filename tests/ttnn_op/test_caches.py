"""ttc's tools on the cache that the real ttnn leaves, once it has compiled ops of ttc's."""

import os
import shutil
from pathlib import Path

import pytest

ttnn = pytest.importorskip("ttnn")

import ttc
from support import command
from support.cpp import readelf_sizes
from ttc.kernels.add import add
from ttc.pipeline.cpp import cpp_sources
from ttc.size.read import metal

pytestmark = pytest.mark.setup("mock")


def tensor(device):
    shape = ttnn.Shape((64, 64))
    return ttnn.allocate_tensor_on_device(shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, device)


def cache_of_add(device, arch, folder):
    """Fill `folder` with the part of tt-metal's cache that is add's, and tt-metal's own."""
    add(*(tensor(device) for _ in range(3)))
    (variant,) = ttc.build("ttc.kernels.add", arch=arch, runtime="metal").variants
    root, sources = Path(os.environ["TT_METAL_CACHE"]).resolve(), cpp_sources(variant).values()
    for build in metal.scan(root):
        texts = [path.read_text() for path in build.folder.glob("*.[ch]pp")]
        if build.name.startswith("cq_") or any(x in text for x in sources for text in texts):
            shutil.copytree(build.folder, folder / build.folder.relative_to(root))


def answer(*words):
    outcome = command.ttc(*words, "--json")
    assert outcome.status == 0, outcome.out
    return outcome.json


def test_size_charges_python_lines_and_the_wrapper(device, arch, tmp_path):
    cache_of_add(device, arch, tmp_path)
    own = answer("size", "ttc.kernels.add", "--arch", arch, "--runtime", "metal")["rows"]
    builds = [build for build in metal.scan(tmp_path) if build.name.startswith("add_")]
    assert {build.name for build in builds} == {"add_reader", "add_compute", "add_writer"}
    for build in builds:
        rows = answer("size", build.folder)["rows"]
        for risc, elf in build.elfs.items():
            real, ours = (
                {row["label"]: row["bytes"] for row in side if row["core"] == risc}
                for side in (rows, own)
            )
            assert sum(real.values()) == sum(readelf_sizes(elf).values())
            assert 0 < real.pop("wrapper") <= ours.pop("wrapper")
            real.pop(".data with no symbol", None), ours.pop("padding", None)
            assert real == ours


@pytest.mark.setup("mock", "ttsim-fast")
def test_the_listing_and_the_gate_tell_the_op_from_dispatch(device, arch, setup, tmp_path):
    cache_of_add(device, arch, tmp_path)
    ours = {"add_reader", "add_compute", "add_writer"}
    listed = {entry["kernel"] for entry in answer("cache", "ls", tmp_path)["entries"]}
    assert listed >= ours | ({"cq_prefetch", "cq_dispatch"} if setup == "ttsim-fast" else set())
    report = answer("gate", "--metal", tmp_path)
    assert {row["kernel"] for row in report["rows"]} == ours | {"every program"}
    sized = answer("size", tmp_path, "--firmware")
    assert "brisc.firmware" in {limit["name"] for limit in sized["limits"]}
