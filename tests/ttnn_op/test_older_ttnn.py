"""All that is promised of ttnn 0.72.0, against which CI runs this file too.

The stand-in cannot link that version's kernels of fast dispatch.
"""

import numpy as np
import pytest

ttnn = pytest.importorskip("ttnn")

from support.ttnn_tensors import get, put, whole_numbers
from ttc.kernels.add import add


@pytest.mark.setup("mock-slow")
def test_add_is_compiled_and_loaded(device):
    x = put(device, np.zeros((50, 70)))
    add[2, 2](x, x, x)
    assert device.num_program_cache_entries() == 1


def test_add_is_right(device):
    a, b = whole_numbers(50, 70), whole_numbers(50, 70, seed=1)
    out = put(device, 0 * a)
    add[2, 2](put(device, a), put(device, b), out)
    np.testing.assert_array_equal(get(out), a + b)
