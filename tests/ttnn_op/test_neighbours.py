"""An op of ttc's trusts no state that it finds, and leaves none that changes the next op."""

import numpy as np
import pytest

ttnn = pytest.importorskip("ttnn")

from support import library_cases
from support.poison import poison
from support.ttnn_tensors import get, put, whole_numbers
from ttc import ROW_MAJOR
from ttc.kernels.add import add
from ttc.kernels.matmul import matmul


def stock_ops(device):
    """Those that the stand-in can compile."""
    values = np.random.default_rng(1).standard_normal((64, 64))
    x, rows = put(device, values), put(device, values, layout=ROW_MAJOR)
    return {
        "clone": lambda: ttnn.clone(x),
        "add": lambda: ttnn.add(x, x),
        "matmul": lambda: ttnn.matmul(x, x),
        "transpose": lambda: ttnn.transpose(x, 0, 1),
        "tilize": lambda: ttnn.tilize(rows),
        "untilize": lambda: ttnn.untilize(x),
    }


def library_op(device, name):
    case, kernel = library_cases.CASES[name], library_cases.kernel_of(name)
    operands = zip(library_cases.arrays_of(case), case.inputs, strict=True)
    inputs = [put(device, array, operand.format, operand.layout) for array, operand in operands]

    def run():
        out = put(device, np.zeros(case.out.shape), case.out.format, case.out.layout)
        kernel[case.grid](*inputs, out, *case.scalars, **case.consts)
        return out

    library_cases.check(case, map(get, inputs), get(run()))
    return run


_before_any_kernel_of_ttcs = {}


@pytest.mark.setup("ttsim-neighbours")
@pytest.mark.parametrize("name", library_cases.CASES)
def test_before_and_after_each_stock_op_no_bit_of_either_changes(device, name):
    stock = stock_ops(device)
    if not _before_any_kernel_of_ttcs:
        _before_any_kernel_of_ttcs.update({title: get(op()) for title, op in stock.items()})
    ours = library_op(device, name)
    expected = get(ours())
    for title, op in stock.items():
        np.testing.assert_array_equal(
            get(op()), _before_any_kernel_of_ttcs[title], f"{title} after"
        )
        np.testing.assert_array_equal(get(ours()), expected, f"after {title}")


@pytest.mark.parametrize("name", library_cases.CASES)
def test_what_a_cpp_kernel_may_leave_in_the_engines_changes_no_bit(device, arch, name):
    ours = library_op(device, name)
    expected = get(ours())
    poison(device, arch, library_cases.CASES[name].grid)
    np.testing.assert_array_equal(get(ours()), expected)


def chain(x, w, total, product):
    add[2, 2](ttnn.add(x, x), x, total)
    matmul[2, 1](ttnn.transpose(total, 0, 1), w, product)
    return ttnn.add(product, product)


def chain_operands(device):
    x, w = whole_numbers(64, 64) // 3, np.eye(64)[::-1]
    return x, w, [put(device, each) for each in (x, w, 0 * x, 0 * x)]


@pytest.mark.setup("ttsim-fast")
def test_a_mixed_chain_replays_as_a_trace_on_new_data(device):
    _, w, tensors = chain_operands(device)
    chain(*tensors)
    trace = ttnn.begin_trace_capture(device, cq_id=0)
    result = chain(*tensors)
    ttnn.end_trace_capture(device, trace, cq_id=0)
    for seed in (1, 2):
        x = whole_numbers(64, 64, seed=seed)
        ttnn.copy_host_to_device_tensor(put(None, x), tensors[0])
        ttnn.execute_trace(device, trace, cq_id=0, blocking=True)
        np.testing.assert_array_equal(get(result), 6 * x.T @ w)
    ttnn.release_trace(device, trace)


@pytest.mark.setup("ttsim-watcher")
def test_tt_metals_watcher_stays_quiet(device):
    """Whatever it objects to ends the process."""
    x, w, tensors = chain_operands(device)
    np.testing.assert_array_equal(get(chain(*tensors)), 6 * x.T @ w)
    for name in ("matmul_multicast", "sdpa_decode"):
        library_op(device, name)
