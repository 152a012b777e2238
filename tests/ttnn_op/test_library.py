"""The library's kernels as ops of ttnn, on tensors of ttnn's making."""

import numpy as np
import pytest

ttnn = pytest.importorskip("ttnn")

import ttc
from support import library_cases
from support.ttnn_tensors import cores, get, put, sharded, whole_numbers
from ttc import ROW_MAJOR
from ttc.kernels.add import add
from ttc.kernels.tilize import tilize
from ttc.kernels.untilize import untilize


@pytest.mark.parametrize("name", library_cases.CASES)
def test_every_kernel_meets_its_bound_whatever_the_padding_holds(device, name):
    case, kernel = library_cases.CASES[name], library_cases.kernel_of(name)
    for padding in library_cases.PADDINGS:
        inputs = [
            put(device, array, operand.format, operand.layout, padding=padding)
            for array, operand in zip(library_cases.arrays_of(case), case.inputs, strict=True)
        ]
        out = put(device, np.full(case.out.shape, 99), case.out.format, case.out.layout)
        kernel[case.grid](*inputs, out, *case.scalars, **case.consts)
        library_cases.check(case, map(get, inputs), get(out))


@pytest.mark.setup("ttsim-slow", "ttsim-fast")
def test_add_compiles_nothing_for_new_shapes_and_addresses(device):
    kept = []
    for number, shape in enumerate([(50, 70), (2, 33, 31), (70, 50), (50, 70), (5,)]):
        a, b = whole_numbers(*shape, seed=number), whole_numbers(*shape, seed=9)
        kept += [put(device, a), put(device, b), put(device, np.zeros(shape))]
        add[3, 2](*kept[-3:])
        np.testing.assert_array_equal(get(kept[-1]), a + b)
        if number == 0:
            programs = device.num_program_cache_entries()
    assert device.num_program_cache_entries() == programs


def placements():
    return {
        "interleaved": ttnn.L1_MEMORY_CONFIG,
        "height": sharded("HEIGHT", cores((0, 0), (1, 0), (0, 1), (0, 1)), (64, 160)),
        "width": sharded("WIDTH", cores((0, 0), (2, 0)), (192, 64)),
        "block": sharded("BLOCK", cores((0, 0), (2, 1)), (96, 64)),
        "block, on a grid that it does not fill": sharded("BLOCK", cores((0, 0), (3, 3)), (96, 96)),
        "a column of cores": sharded("HEIGHT", cores((0, 0), (0, 2)), (64, 160), "COL_MAJOR"),
    }


def test_tensors_may_be_anywhere_in_l1(device):
    x = whole_numbers(180, 150)
    size = device.compute_with_storage_grid_size()
    for name, memory in placements().items():
        inside, doubled, out = (put(device, each, memory=memory) for each in (x, 0 * x, 0 * x))
        add[size.x, size.y](inside, inside, doubled)
        np.testing.assert_array_equal(get(doubled), 2 * x, name)
        add[2, 1](doubled, put(device, x), out)
        np.testing.assert_array_equal(get(out), 3 * x, name)


def test_rows_that_are_not_padded_are_read_and_written_with_no_harm_to_their_neighbours(device):
    memories = {
        (2, 50, 70): ttnn.DRAM_MEMORY_CONFIG,
        (3, 5, 9): ttnn.L1_MEMORY_CONFIG,
        (50, 72): sharded("HEIGHT", cores((0, 0), (2, 0)), (17, 72)),
        (37, 100): sharded("WIDTH", cores((0, 0), (2, 0)), (37, 40)),
    }
    for shape, memory in memories.items():
        x = whole_numbers(*shape)
        rows, before, out, after = (
            put(device, each, layout=ROW_MAJOR, memory=memory) for each in (x, x + 1, 0 * x, x + 2)
        )
        tiles = put(device, 0 * x)
        tilize[2, 2](rows, tiles)
        untilize[2, 2](tiles, out)
        for tensor, expected in ((tiles, x), (out, x), (before, x + 1), (after, x + 2)):
            np.testing.assert_array_equal(get(tensor), expected, str(shape))


def test_ops_make_their_results_in_the_memory_of_their_operands(device):
    x, w = whole_numbers(64, 160) // 2, whole_numbers(160, 40) // 2
    memory = sharded("HEIGHT", cores((0, 0), (1, 0)), (32, 160))
    doubled = ttc.ops.add(put(device, x, memory=memory), put(device, x, memory=memory))
    assert doubled.memory_config() == memory
    product = ttc.ops.matmul(doubled, put(device, w), grid=(2, 2))
    assert product.memory_config() == ttnn.L1_MEMORY_CONFIG
    np.testing.assert_allclose(get(product), 2 * x @ w, rtol=2**-7)
