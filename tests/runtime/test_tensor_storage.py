"""Tensors: number formats, tiles, padding, placement, and arrays from elsewhere."""

import ctypes
from copy import copy as shallow_copy
from copy import deepcopy

import ml_dtypes
import numpy as np
import pytest

import ttc
from support.launching import copy, raises, whole_numbers
from ttc.chips.formats import int32
from ttc.runtime.memory import tiles

PLACEMENTS = [
    {},
    {"memory": "l1"},
    {"memory": "l1", "grid": (3, 2)},
    {"shard": "height", "grid": (2, 2)},
    {"shard": "width", "grid": (2, 1)},
    {"shard": "block", "grid": (2, 3)},
    {"shard": "block", "grid": (4, 2)},
]


def test_a_tile_is_four_row_major_faces():
    matrix = np.arange(32 * 64).reshape(32, 64)
    first, second = tiles.tilize(matrix)
    assert list(first[[0, 15, 16, 256, 512, 768, 1023]]) == [0, 15, 64, 16, 1024, 1040, 2015]
    assert second[0] == 32


def test_bfp8_shares_the_largest_exponent_of_sixteen_numbers():
    tile = np.zeros((1, 1024), np.float32)
    tile[0, :5] = 4.0, -1.0, 0.07, -0.01, 7.999
    tile[0, 16] = 2.0**-20
    encoded = tiles.encode(tile, ttc.bfp8)[0]
    assert list(encoded[:3]) == [129, 107, 0]
    # The fourth rounds to zero and must lose its sign, which would make it -infinity.
    assert list(encoded[64:69]) == [64, 0x80 | 16, 1, 0, 127]
    decoded = tiles.decode(encoded[None], ttc.bfp8)[0]
    assert list(decoded[[0, 1, 2, 3, 4, 16]]) == [4.0, -1.0, 0.0625, 0.0, 7.9375, 2.0**-20]


@pytest.mark.parametrize("format", [ttc.bf16, ttc.fp32, ttc.bfp8, ttc.i32])
@pytest.mark.parametrize("shape", [(), (5,), (33, 31), (2, 3, 40, 70), (2, 1, 2, 32, 32)])
def test_any_shape_comes_back_as_it_went(open_device, format, shape):
    array = whole_numbers(shape)
    back = open_device().tensor(array, format).numpy()
    np.testing.assert_array_equal(back, array)
    assert back.shape == shape
    assert back.dtype == (np.int32 if format is ttc.i32 else np.float32)


@pytest.mark.parametrize("layout", [ttc.TILED, ttc.ROW_MAJOR])
@pytest.mark.parametrize("placement", PLACEMENTS, ids=str)
def test_a_kernel_finds_each_page_where_the_host_put_it(device, placement, layout):
    array = whole_numbers((2, 70, 150))
    placed = device.tensor(array, ttc.bf16, layout=layout, **placement)
    plain = device.empty(array.shape, layout=layout)
    again = device.empty(array.shape, layout=layout, **placement)
    copy[2, 1](placed, plain, LAYOUT=layout)
    copy[1, 2](plain, again, LAYOUT=layout)
    np.testing.assert_array_equal(plain.numpy(), array)
    np.testing.assert_array_equal(again.numpy(), array)


def test_each_shard_is_one_piece_of_the_matrix(open_device):
    device = open_device()
    quarters = np.kron([[1, 2], [3, 4]], np.ones((64, 32)))
    expected = {"height": [{1, 2}, {1, 2}, {3, 4}, {3, 4}], "block": [{1}, {2}, {3}, {4}]}
    for shard, pieces in expected.items():
        tensor = device.tensor(quarters, ttc.i32, shard=shard, grid=(2, 2))
        held = [
            device._host.machine.worker((x, y)).read(tensor.address, 8192)
            for y in (0, 1)
            for x in (0, 1)
        ]
        assert [set(np.frombuffer(data, np.int32)) for data in held] == pieces


def test_padding_is_zero_in_memory_that_was_used_before(open_device):
    device = open_device()
    address = device.tensor(np.ones((32, 32))).address
    small, whole = device.tensor(np.ones((3, 5))), device.empty((32, 32))
    assert small.address == address
    copy(small, whole)
    assert whole.numpy().sum() == 15
    small.free()
    assert not device.empty((32, 32)).numpy().any()


def test_floats_round_to_nearest_even_and_keep_their_specials(open_device):
    values = [1 + 2**-8, 1 + 3 * 2**-8, np.inf, -np.inf, np.nan, 1e300, -0.0]
    back = open_device().tensor(values).numpy()
    np.testing.assert_array_equal(back, [1, 1 + 2**-6, np.inf, -np.inf, np.nan, np.inf, 0])
    assert np.signbit(back[-1])


def test_write_keeps_the_address_and_takes_strided_arrays(open_device):
    array = whole_numbers((40, 40))
    tensor = open_device().tensor(array)
    address = tensor.address
    tensor.write(array.T[::-1])
    assert (tensor.address, tensor.format) == (address, int32)
    np.testing.assert_array_equal(np.asarray(tensor), array.T[::-1])


class Foreign:
    """Another library's array. With `bfloat`, its 16-bit words are labelled as torch's would be."""

    def __init__(self, array, bfloat=False):
        self._array, self._bfloat = array, bfloat
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        capsule = self._array.__dlpack__()
        if self._bfloat:
            prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            ctypes.c_uint8.from_address(tensor + 20).value = 4
        return capsule


def test_dlpack_arrays_are_taken_also_in_bfloat16(open_device):
    device, array = open_device(), whole_numbers((4, 6)).astype(np.float32)
    words = array.astype(ml_dtypes.bfloat16).view(np.uint16)
    np.testing.assert_array_equal(device.tensor(Foreign(array)).numpy(), array)
    np.testing.assert_array_equal(device.tensor(Foreign(words, bfloat=True)).numpy(), array)


@pytest.mark.parametrize(
    ("make", "code", "words"),
    [
        (lambda d: d.tensor([1.5], ttc.i32), "E0811", "cannot hold 1.5"),
        (lambda d: d.tensor([2**31]), "E0811", "cannot hold 2147483648"),
        (lambda d: d.tensor([1j]), "E0811", "complex"),
        (lambda d: d.tensor("text"), "E0811", "real numbers"),
        (lambda d: d.tensor([[1], [2, 3]]), "E0811", "cannot be read as an array"),
        (lambda d: d.empty((4, 4)).write(np.ones((4, 5))), "E0811", "4x5"),
        (lambda d: d.empty((0, 4)), "E0810", "at least 1"),
        (lambda d: d.empty((4.5, 4)), "E0810", "not a shape"),
        (lambda d: d.empty((4, 4), "bf16"), "E0810", "ttc.bf16"),
        (lambda d: d.empty((4, 4), ttc.bfp8, layout=ttc.ROW_MAJOR), "E0810", "shares exponents"),
        (lambda d: d.empty((4, 4), shard="heigth"), "E0810", "did you mean `height`"),
        (lambda d: d.empty((4, 4), shard="width", memory="dram"), "E0810", "in L1"),
        (lambda d: d.empty((4, 4), grid=(2, 2), memory="dram"), "E0810", "in L1"),
        (lambda d: d.empty((4, 4), grid=(9, 1)), "E0823", "8x8"),
    ],
)
def test_bad_tensors_are_refused(open_device, make, code, words):
    with raises(code, words):
        make(open_device())


def test_a_tensor_is_never_shared_in_the_guise_of_a_copy(open_device):
    tensor = open_device().empty((1, 1))
    for attempt in shallow_copy, deepcopy:
        with pytest.raises(TypeError, match="numpy"):
            attempt(tensor)
    with pytest.raises(ValueError, match="without a copy"):
        tensor.__array__(copy=False)
