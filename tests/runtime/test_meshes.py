"""Opening a mesh, its tensors, and what it refuses."""

import numpy as np
import pytest

import ttc
from support.launching import copy, raises, whole_numbers
from support.rings import shift
from ttc import Tensor, bf16, i32, ops


@pytest.mark.parametrize("split", [0, -1])
def test_a_split_tensor_has_a_piece_on_each_chip(open_mesh, arch, backend, split):
    mesh, whole = open_mesh(arch, 2, backend), whole_numbers((6, 80))
    x = mesh.tensor(whole, bf16, split=split)
    out = mesh.empty(whole.shape, split=split, memory="l1")
    copy(x, out)
    pieces = np.split(whole, 2, split)
    assert (out.shape, out.split) == (pieces[0].shape, split % 2)
    np.testing.assert_array_equal([out.numpy(chip=0), out.numpy(chip=-1)], pieces)
    np.testing.assert_array_equal(out.numpy(), whole)
    np.testing.assert_array_equal(out.numpy(split=0), np.concatenate(pieces))
    x.write(-whole)
    np.testing.assert_array_equal(x, -whole)


def test_a_copied_tensor_is_read_whole_only_while_the_chips_agree(open_mesh):
    mesh, values = open_mesh(chips=3), whole_numbers((2, 32, 32))
    x = mesh.tensor(values)
    assert (x.format.name, x.split, x.shape) == ("i32", None, values.shape)
    np.testing.assert_array_equal(x.reshape(64, 32).numpy(), values.reshape(64, 32))
    x.write(values + 1, chip=2)
    with raises("E0851", "chips 0 and 2 hold different values", "numpy(chip=0)"):
        x.numpy()
    np.testing.assert_array_equal(x.numpy(split=0), np.concatenate([values, values, values + 1]))


def test_a_new_tensor_is_zero_on_every_chip(open_mesh):
    mesh = open_mesh()
    mesh.tensor(np.ones((64, 64))).free()
    assert not mesh.empty((64, 64)).numpy(split=0).any()


def test_ops_give_each_chip_what_a_lone_device_gives(open_mesh, open_device):
    def layer(x, weights):
        return ops.softmax(ops.add(x, ops.transpose(ops.transpose(ops.matmul(x, weights)))))

    random, mesh, device = np.random.default_rng(0), open_mesh(), open_device()
    x, weights = random.normal(size=(64, 64)), random.normal(size=(64, 64))
    found = layer(mesh.tensor(x, split=0), mesh.tensor(weights))
    wanted = layer(device.tensor(x), device.tensor(weights))
    np.testing.assert_array_equal(found.numpy(split=0), wanted.numpy())


@ttc.kernel
def where_am_i(out: Tensor[i32]):
    cb = ttc.CB(i32, depth=1)

    @ttc.writer
    def save():
        with cb.reserve() as block:
            block.set_item(0, ttc.chip())
            block.set_item(1, ttc.chips())
        with cb.wait() as block:
            ttc.write(block, out, 0)


def test_a_kernel_is_built_once_and_knows_its_chip(open_mesh, open_device):
    mesh = open_mesh(chips=4)
    out, alone = mesh.empty((32, 32), i32), open_device().empty((32, 32), i32)
    with ttc.profile("kernel") as records:
        where_am_i(out)
    where_am_i(alone)
    assert [list(out.numpy(chip=n)[0, :2]) for n in range(4)] == [[n, 4] for n in range(4)]
    assert list(alone.numpy()[0, :2]) == [0, 1]
    assert [record.device.id for record in records] == [device.id for device in mesh.devices]
    assert len({record.call.build_ns for record in records}) == 1


def test_one_chips_launches_mix_with_the_meshs_in_queues_and_traces(open_mesh, backend):
    mesh, values = open_mesh("wormhole", 2, backend), whole_numbers((64, 32))
    second = mesh.devices[1]
    x, y = mesh.tensor(values, bf16, split=0), mesh.empty(values.shape, split=0)
    a, b, c = (second.empty((32, 32)) for _ in range(3))
    with ttc.profile("kernel") as records:
        with mesh.capture() as trace:
            copy(a, b)
            shift(x, y)
        second.queue().write(a, values[:32])
        trace.replay()
        second.queue().launch(copy, b, c)
    np.testing.assert_array_equal(y.numpy(), np.roll(values, 32, 0))
    np.testing.assert_array_equal(c.numpy(), values[:32])
    ran = [(record.call.kernel, record.device.id) for record in records]
    assert ran == [("copy", 1), ("shift", 0), ("shift", 1), ("copy", 1)]


def test_a_large_queued_write_reaches_each_chip(open_mesh):
    mesh, values = open_mesh(), whole_numbers((256, 256))
    x = mesh.empty(values.shape, i32, split=1)
    mesh.queue().write(x, values)
    np.testing.assert_array_equal(x.numpy(), values)


def test_ids_are_taken_for_each_chip_and_given_back(open_device):
    first = open_device()
    with ttc.open_mesh(chips=3, backend="sim") as mesh:
        assert [device.id for device in mesh.devices] == [first.id + n for n in (1, 2, 3)]
        x = mesh.empty((32, 32))
    assert open_device().id == first.id + 1
    with raises("E0824", "the mesh of devices 1, 2, 3 has been closed"):
        x.numpy(chip=0)


@pytest.mark.parametrize("chips", [1, 0, -2, 33, 2.0, "2", None, True])
def test_a_bad_number_of_chips_is_refused(chips):
    with raises("E0850", f"2 to 32 chips, not {chips!r}"):
        ttc.open_mesh(chips=chips)


def test_a_mesh_of_cards_is_refused():
    with raises("E0850", "`umd`", "has been tried"):
        ttc.open_mesh(backend="umd")


def test_bad_splits_and_chips_are_refused(open_mesh):
    mesh = open_mesh(chips=3)
    x = mesh.empty((32, 96), split=1)
    attempts = {
        "pad it from 64 to 66": lambda: mesh.tensor(np.ones((32, 64)), split=-1),
        "no axis 2": lambda: mesh.empty((96, 96), split=2),
        "no axis True": lambda: mesh.empty((96, 96), split=True),
        "no axis 'width'": lambda: x.numpy(split="width"),
        "0 to 2, not 3": lambda: x.numpy(chip=3),
        "0 to 2, not 1.0": lambda: x.write(np.ones((32, 32)), chip=1.0),
        "give only one": lambda: x.numpy(chip=0, split=0),
    }
    for words, attempt in attempts.items():
        with raises("E0851", words):
            attempt()
    with raises("E0811", "a 32x32 array does not fit a 32x96 tensor", "chip=N"):
        x.write(np.ones((32, 32)))


def test_a_launch_takes_tensors_of_exactly_its_own_chips(open_mesh, open_device):
    mesh, other, lone = open_mesh(), open_mesh(), open_device()
    x, first, second, elsewhere, alone = (
        each.empty((32, 32)) for each in (mesh, *mesh.devices, other, lone)
    )
    for a, b, words in [
        (x, elsewhere, "the mesh of devices 2, 3, and the kernel is launched on the mesh of"),
        (x, alone, "is on device 4"),
        (x, first, "is on device 0"),
        (first, x, "is on the mesh of devices 0, 1, and the kernel is launched on device 0"),
        (first, second, "is on device 1"),
    ]:
        with raises("E0822", words):
            copy(a, b)
    with raises("E0340", "not a tensor of the mesh of devices 2, 3"):
        other.queue().write(x, np.ones((32, 32)))


def test_ethernet_threads_are_refused_on_one_chip(open_mesh, open_device):
    for device in open_device(), open_mesh().devices[1]:
        x = device.empty((32, 32))
        with raises("E0852", f"`shift` has a sender, so it cannot run on device {device.id} alone"):
            shift(x, x)
