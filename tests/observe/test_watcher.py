"""The watcher on each back end: asserts, checks, waypoints, stack use and the log."""

import re

import numpy as np
import pytest

import ttc
from support.launching import copy, line_of, raises
from ttc import CB, Tensor, bf16, metal
from ttc.kernels.matmul import matmul


def at(ending):
    return f"test_watcher.py:{line_of(__file__, ending)}"


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("TT_METAL_LOGS_PATH", str(tmp_path))
    return tmp_path / "generated" / "watcher" / "watcher.log"


@ttc.func(inline=False)
def check(n: int):
    assert n < 3, "n is {too} large"  # the assert


@ttc.kernel(grid=(2, 2))
def picky(n: int):
    tiles = CB(bf16)
    x, y = ttc.core()

    @ttc.reader
    def load():
        print("about to check")
        check(n * x * y)  # the call
        tiles.reserve_back(1)
        tiles.push_back(1)

    @ttc.writer
    def save():
        tiles.wait_front(1)  # the wait
        tiles.pop_front(1)


def test_an_assert_names_its_core_line_and_caller(open_device, arch, backend, log, capsys):
    device = open_device(arch, backend, watcher=True, dprint="1,1")
    with raises(
        "E0830", "n is {too} large", "ncrisc", "(1, 1)", at("# the assert"), at("# the call")
    ) as caught:
        device.launch(picky, 3)
    assert caught.value.status == 3
    assert capsys.readouterr().out.endswith(":1-1:NC: about to check\n")
    status, waiting, failed = log.read_text().split("worker core(x= 1,y= 1) ")[-1].splitlines()[:3]
    expected = (
        r"virtual\(x=..,y=..\): CWFW,   K,   W,   W,   W  rmsg:H1G\|BNt h_id:  0 smsg:GDDD "
        r"k_ids:  1\|  1\|  0\|  0\|  0"
    )
    assert re.fullmatch(expected, status)
    assert waiting.startswith("\tbrisc at ") and waiting.endswith(f"{at('# the wait')}: CWFW")
    assert f"{at('# the assert')}: FAULT: " in failed


def test_a_call_that_has_returned_is_no_part_of_the_chain(open_device, backend):
    @ttc.kernel
    def late(n: int):
        @ttc.reader
        def load():
            check(n)  # it returns
            assert n == 0  # it fails

    with raises("E0830", "# it fails") as caught:
        open_device(backend=backend, watcher=True).launch(late, 1)
    assert "# it returns" not in str(caught.value)


def test_without_the_watcher_there_is_no_assert_and_no_log(open_device, log):
    with open_device() as device:
        device.launch(picky, 3)
    assert not log.exists()


def test_only_sim_launches_again_after_a_fault(open_device, backend):
    device = open_device(backend=backend, watcher=True)
    kept = device.tensor([7.0])
    with raises("E0830"):
        device.launch(picky, 3)
    assert kept.numpy().item() == 7
    if backend == "sim":
        device.launch(picky, 2)
    else:
        with raises("E0824", "open another device"):
            device.launch(picky, 2)


def test_a_tile_beyond_the_tensor_is_caught_with_its_numbers(open_device, backend):
    device = open_device(backend=backend, watcher=True)
    with raises("E0830", "from number 2 of a tensor that has 2", "ttc.write(block, out, i)"):
        copy(device.empty((32, 96)), device.empty((32, 64)))


@ttc.kernel
def stray(a: Tensor, local: int):
    @ttc.reader
    def load():
        metal.noc_async_read(a.get_noc_addr(0), local, 64)  # the transfer
        metal.noc_async_read_barrier()


@pytest.mark.parametrize(
    "local", [0x400, 0x40004, 0x200000], ids=["mailbox", "unaligned", "beyond"]
)
def test_a_bad_noc_address_stops_before_the_transfer(open_device, arch, backend, local):
    with raises("E0830", at("# the transfer"), f"{local:#x}"):
        stray(open_device(arch, backend, watcher=True).empty((32, 32)), local)


@ttc.kernel
def deep(n: int):
    count = ttc.Semaphore()

    @ttc.writer
    def save():
        count.set(middle(n) + middle(n + 1))


@ttc.func(inline=False)
def middle(n: int) -> int:
    return leaf(n) * leaf(n + 1) + leaf(n + 2)


@ttc.func(inline=False)
def leaf(n: int) -> int:
    return ttc.Ptr[ttc.i32](0x40000)[n]


def test_the_measured_stack_stays_within_the_static_bound(open_device, arch, backend, log):
    with open_device(arch, backend, watcher=True) as device, ttc.profile("kernel") as ops:
        a = device.tensor(np.ones((64, 64)))
        matmul(a, a, device.empty((64, 64)))
        device.launch(deep, 1)
    for op in ops:
        (variant,) = ttc.build(
            f"{op.call.file}::{op.call.kernel}", arch=arch, watcher=True
        ).variants
        for run in (run for core in op.cores for run in core.riscs):
            assert 0 < run.stack_used <= variant.cores[run.core].stack
    assert ops[1].cores[0].riscs[0].stack_used > 32
    deepest = max(
        r.stack_used for op in ops for c in op.cores for r in c.riscs if r.core == "brisc"
    )
    line = rf"summary:\n\tbrisc highest stack usage: \d+ bytes free, on core .* \({deepest} used"
    assert re.search(line, log.read_text())


def test_the_variable_turns_it_on_and_sets_the_interval(open_device, monkeypatch, log):
    monkeypatch.setenv("TT_METAL_WATCHER", "0.001ms")
    device = open_device()
    device.launch(picky, 0)
    device.launch(picky, 0)
    assert re.search(r"^Dump #2 at [\d.]+s$.*^Dump #2 completed", log.read_text(), re.M | re.S)
    monkeypatch.setenv("TT_METAL_WATCHER", "often")
    with raises("E0804", "250ms"):
        open_device()


def test_a_log_that_cannot_be_written_is_a_warning(open_device, log, capsys):
    log.parent.parent.write_text("a file in the folder's place")
    with open_device(watcher=True) as device:
        device.launch(picky, 0)
    assert "warning[E0805]" in capsys.readouterr().err
