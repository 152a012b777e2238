"""The allocator, and what it says when memory runs out."""

import random

import numpy as np
import pytest

import ttc
from support.launching import copy, line_of, raises
from ttc.chips.chip import Region
from ttc.runtime.memory.allocator import Arena, Owner


@pytest.mark.parametrize("from_top", [False, True])
def test_allocations_never_overlap_and_fail_only_without_a_gap(from_top):
    rng, arena = random.Random(1), Arena("L1", Region(96, 8000), from_top=from_top)
    live, refusals = [], 0
    for _ in range(1000):
        if live and rng.random() < 0.4:
            del live[rng.randrange(len(live))]
            continue
        size = rng.randrange(1, 900)
        free = np.zeros(8096, bool)
        free[96:] = True
        for start, taken in [each.region for each in live]:
            free[start : start + taken] = False
        try:
            live.append(arena.allocate(size, Owner("tensor")))
        except ttc.Error:
            refusals += 1
            size += -size % 64
            assert not any(free[at : at + size].sum() == size for at in range(0, 8096, 64))
        else:
            start = live[-1].region.start
            assert start % 64 == 0
            assert free[start : start + size].sum() == size
    assert refusals > 10


def test_memory_comes_back_with_the_last_reference_or_at_free(open_device):
    device = open_device()
    first = device.empty((64, 64))
    address = first.address
    assert device.empty((64, 64)).address > address
    first.free()
    second = device.empty((64, 64))
    assert second.address == address
    del second
    assert device.empty((64, 64)).address == address
    with raises("E0813", "tensor `first`"):
        copy(first, first)


def test_a_tensor_in_a_dead_cycle_does_not_fill_l1(open_device):
    device = open_device()
    cycle = [device.empty((512, 1024), grid=(1, 1))]
    address = cycle[0].address
    cycle.append(cycle)
    del cycle
    assert device.empty((512, 1024), grid=(1, 1)).address == address


def test_out_of_memory_names_both_owners_and_draws_the_map(open_device):
    device = open_device()
    weights = device.empty((512, 1024), grid=(1, 1))  # first
    shortfall = 2 * 2**20 - device._host.abi.unreserved.size + device._host.abi.unreserved.size % 64
    with raises(
        "E0812", "tensor `cache`", "overlap tensor `weights`", f"{shortfall:,} more"
    ) as caught:
        device.empty((1024, 512), grid=(1, 1), name="cache")  # second
    diagnostic = caught.value.diagnostic
    assert diagnostic.span.line == line_of(__file__, "# second")
    assert diagnostic.related[0].span.line == line_of(__file__, "# first")
    heading, taken, free = diagnostic.notes[0].splitlines()
    assert heading == "L1, in bytes per core:"
    assert taken.startswith(f"{weights.address:#08x}-0x16e000     1,048,576")
    assert free.endswith("free")


def test_a_tensor_larger_than_dram_is_refused_before_any_is_touched(open_device):
    with raises("E0812", "no room in DRAM"):
        open_device().empty((10**6, 10**6))


def test_a_tensor_is_not_named_after_another_on_its_line(open_device):
    device = open_device()
    first = device.empty((1, 1)); second = device.empty((2, 2))  # noqa: E702  # fmt: skip
    with raises("E0811", "fit tensor (2x2 bf16)"):
        second.write(first.numpy())


@pytest.mark.parametrize("from_top", [False, True])
def test_an_arena_fills_to_its_last_byte_and_its_gaps_join_again(from_top):
    arena = Arena("L1", Region(64, 640), from_top=from_top)
    live = [arena.allocate(64, Owner("tensor")) for _ in range(10)]
    with raises("E0812", "no room"):
        arena.allocate(1, Owner("tensor"))
    del live[::2]
    live.clear()
    assert arena.allocate(640, Owner("tensor")).region == arena.region
