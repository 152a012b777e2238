"""What ttc says of an op's size, against the ELFs that the real ttnn makes of it.

The mock device needs no simulator: ttnn compiles, links and loads each wrapper, and runs nothing.
"""

import os
from pathlib import Path

import pytest

ttnn = pytest.importorskip("ttnn")

from elftools.elf.elffile import ELFFile

import ttc
from support import library_cases
from support.ttnn_tensors import DTYPES, LAYOUTS
from ttc.pipeline.cpp import cpp_sources

pytestmark = pytest.mark.setup("mock")
TT_METALS_OWN_ADD = 5280  # bytes in its five ELFs, on Wormhole


def launch(device, arch, name, profile="off"):
    """The variant, and the ELFs that tt-metal made of it."""
    case, kernel = library_cases.CASES[name], library_cases.kernel_of(name)
    tensors = [
        ttnn.allocate_tensor_on_device(
            ttnn.Shape(each.shape), DTYPES[each.format], LAYOUTS[each.layout], device
        )
        for each in (*case.inputs, case.out)
    ]
    with ttc.profile(profile):
        kernel[case.grid](*tensors, *case.scalars, **case.consts)
    options = {"arch": arch, "runtime": "metal", "consts": case.consts, "profile": profile}
    (variant,) = ttc.build(kernel.function.__code__.co_filename, **options).variants
    sources, elfs = cpp_sources(variant).values(), {}
    for copy in Path(os.environ["TT_METAL_CACHE"]).glob("*/kernels/*/*/*.[ch]pp"):
        if any(source in copy.read_text() for source in sources):
            elfs |= {x.stem: x for x in copy.parent.glob("*/*.elf") if x.stem == x.parent.name}
    return variant, elfs


def loaded_bytes(path):
    with open(path, "rb") as file:
        return sum(segment["p_memsz"] for segment in ELFFile(file).iter_segments("PT_LOAD"))


@pytest.mark.parametrize(
    ("name", "profile"), [("add", "off"), ("matmul_multicast", "off"), ("sdpa_decode", "all")]
)
def test_each_figure_is_just_above_the_real_one(device, arch, name, profile):
    variant, elfs = launch(device, arch, name, profile)
    real = {risc: loaded_bytes(elf) for risc, elf in elfs.items()}
    figures = {risc: image.text + image.data for risc, image in variant.cores.items()}
    assert real.keys() == figures.keys()
    assert all(real[risc] <= figures[risc] <= 1.1 * real[risc] for risc in real), (real, figures)
    if (name, arch) == ("add", "wormhole"):
        assert sum(real.values()) <= TT_METALS_OWN_ADD
