"""Opening devices and launching kernels: arguments, grids, the program cache and limits."""

import importlib
import os
import runpy
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import ttc
from support.launching import copy, raises, whole_numbers
from ttc import CB, Const, Semaphore, Tensor, fp32, i32, i64, u8, u32
from ttc.kernels.add import add


@ttc.kernel
def echo(out: Tensor[i32], a: int, b: u32, c: i64, d: u8, e: bool, *, EXTRA: Const[int] = 0):
    scratch = CB(i32, depth=1)

    @ttc.writer
    def save():
        with scratch.reserve() as block:
            block.clear()
            block.set_item(0, a + EXTRA)
            block.set_item(1, int(b))
            block.set_item(2, int(c >> 32))
            block.set_item(3, int(d))
            block.set_item(4, int(e))
            ttc.write(block, out, 0)


@ttc.kernel(grid=(2, 1))
def where_am_i(out: Tensor[i32]):
    scratch = CB(i32, depth=1)

    @ttc.writer
    def save():
        x, y = ttc.core()
        with scratch.reserve() as block:
            block.set_item(0, 1000 * ttc.grid()[0] + 100 * ttc.grid()[1] + 10 * x + y)
            ttc.write(block, out, (y, x))


@ttc.kernel
def busy(out: Tensor):
    count = Semaphore()

    @ttc.writer
    def for_ever():
        n = 0
        while True:
            n += 1
            count.set(n)


def test_scalars_arrive_by_position_or_by_name(device):
    out = device.empty((1, 5), i32)
    echo(out, -7, 0xFFFFFFFE, -(2**40), 200, True)
    assert out.numpy().tolist() == [[-7, -2, -256, 200, 1]]
    device.launch(echo, e=np.False_, d=np.uint8(1), c=2**33, b=3, a=np.int64(4), out=out, EXTRA=10)
    assert out.numpy().tolist() == [[14, 3, 2, 1, 0]]


def test_the_grid_changes_without_a_rebuild(device):
    out = device.empty((96, 96), i32)
    with ttc.profile("kernel") as ops:
        where_am_i(out)
        assert out.numpy()[::32, ::32].tolist() == [[2100, 2110, 0], [0, 0, 0], [0, 0, 0]]
        where_am_i[3, 2](out)
    assert out.numpy()[:64:32, ::32].tolist() == [[3200, 3210, 3220], [3201, 3211, 3221]]
    assert [op.call.cache_hit for op in ops] == [False, True]


def test_the_whole_grid_runs(open_device, arch):
    device = open_device(arch)
    x, y = device.grid
    out = device.empty((32 * y, 32 * x), i32)
    where_am_i[x, y](out)
    expected = 1000 * x + 100 * y + 10 * np.arange(x) + np.arange(y)[:, None]
    np.testing.assert_array_equal(out.numpy()[::32, ::32], expected)


def test_a_hundred_values_of_an_argument_are_one_program(open_device):
    out = open_device().empty((1, 5), i32)
    with ttc.profile("kernel") as ops:
        for value in range(100):
            echo(out, value, 0, 0, 0, False)
            assert out.numpy()[0, 0] == value
        echo(out, 0, 0, 0, 0, False, EXTRA=1)
    assert [op.call.cache_hit for op in ops] == [False, *[True] * 99, False]
    assert all(op.call.build_cached for op in ops[1:100])


def test_the_2024_memory_map_runs_too(open_device, backend):
    device, array = open_device("wormhole-2024", backend), whole_numbers((64, 96))
    a, out = device.tensor(array, ttc.bf16), device.empty(array.shape)
    add(a, a, out)
    np.testing.assert_array_equal(out.numpy(), 2 * array)


@pytest.mark.parametrize(
    ("call", "code", "words"),
    [
        (lambda t: echo(t, 1), "E0822", "missing a required argument: 'b'"),
        (lambda t: echo(t, 1, 2, 3, 4, True, 6), "E0822", "as in `EXTRA=...`"),
        (lambda t: echo(t, 2**31, 0, 0, 0, True), "E0822", "-2147483648 to 2147483647"),
        (lambda t: echo(t, 0, -1, 0, 0, True), "E0822", "`b` of `echo` is of type u32"),
        (lambda t: echo(t, 0, 0, 0, 256, True), "E0822", "0 to 255, not 256"),
        (lambda t: echo(t, 1.5, 0, 0, 0, True), "E0822", "type float"),
        (lambda t: echo(t, t, 0, 0, 0, True), "E0822", "was given a tensor"),
        (lambda t: echo(t, 0, 0, 0, 0, True, EXTRAS=1), "E0607", "did you mean `EXTRA`"),
        (lambda t: where_am_i(t, grid=(1, 1)), "E0822", "`where_am_i[x, y](...)`"),
        (lambda t: t.device.launch(where_am_i, np.ones(3)), "E0822", "device.tensor(array)"),
        (lambda t: where_am_i(t.device.empty((1, 1), fp32)), "E0822", "but was given fp32"),
        (lambda t: where_am_i[9, 1](t), "E0823", "1x1 to 8x8, not 9x1"),
        (lambda t: where_am_i[4](t), "E0823", "two integers"),
        (lambda t: t.device.launch(print), "E0822", "@ttc.kernel"),
    ],
)  # fmt: skip
def test_a_bad_call_is_refused(open_device, call, code, words):
    with raises(code, words) as caught:
        call(open_device().empty((32, 64), i32))
    assert caught.value.diagnostic.span.file == __file__


def test_devices_have_their_own_memory_and_the_lowest_free_id(open_device):
    first, second = open_device(), open_device("blackhole")
    a, b = first.tensor(np.ones((32, 32))), second.tensor(np.full((32, 32), 2.0))
    assert (a.address, second.id) == (b.address, first.id + 1)
    add(b, b, b)
    assert (a.numpy()[0, 0], b.numpy()[0, 0]) == (1, 4)
    with raises("E0822", f"is on device {second.id}"):
        copy(a, b)
    first.close()
    assert open_device().id == first.id
    with raises("E0824", "has been closed"):
        a.numpy()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"backend": "tsim"}, "did you mean"),
        ({"arch": "wormwhole"}, "did you mean `wormhole`"),
        ({"seed": -1}, "from 0"),
        ({"dprint": [(0, 0)]}, "cores as text"),
        ({"timeout": 0}, "positive"),
        ({"schedules": 2, "backend": "ttsim"}, "only the `sim`"),
    ],
)
def test_bad_options_are_refused(options, words):
    with raises("E0", words):
        ttc.open_device(**options)


def test_a_build_over_a_limit_is_not_loaded(open_device):
    device = open_device(limits={"ncrisc.text": 64})
    a, out = device.tensor(np.ones((32, 32))), device.empty((32, 32))
    with raises("E0821", "`ncrisc.text` uses", "of 64") as caught:
        copy(a, out)
    assert caught.value.status == 1
    assert not out.numpy().any()


def test_a_raised_limit_makes_no_room_on_the_chip(open_device):
    @ttc.kernel
    def hoard(out: Tensor):
        tiles = CB(fp32, depth=400)

        @ttc.reader
        def load():
            tiles.reserve_back(1)

    with raises("E0821", "`l1` uses"):
        hoard(open_device(limits={"l1": 2**21}).empty((32, 32)))


def test_a_slow_kernel_meets_the_time_limit_and_not_the_deadlock_detector(open_device, backend):
    device = open_device(backend=backend, timeout=0.3)
    with raises("E0", "0.3 s") as caught:
        busy(device.empty((32, 32)))
    assert caught.value.status == 3
    assert "deadlock" not in caught.value.diagnostic.message


def test_sim_goes_on_after_ctrl_c(open_device):
    device = open_device()
    a, out = device.tensor(np.ones((32, 32))), device.empty((32, 32))
    launch = device._host.prepare(busy, [out], {})
    copy(out, out)
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        device._host.submit(launch)
    copy(a, out)
    assert out.numpy().all()


def test_ctrl_c_is_heard_in_whichever_call_of_the_simulator_it_comes(open_device):
    advance = open_device()._host.machine.backend.advance

    def advance_until(interrupted):
        calls = []

        def hook(frame, event, _):
            if event == "call":
                calls.append(frame)
                if len(calls) == interrupted:
                    raise KeyboardInterrupt

        sys.setprofile(hook)
        try:
            advance(1)
        finally:
            sys.setprofile(None)
        return len(calls)

    advance(1)
    for call in range(advance_until(None)):
        with pytest.raises(KeyboardInterrupt):
            advance_until(call + 1)


def test_an_error_has_its_public_name_and_the_place_of_the_call(open_device):
    with pytest.raises(ttc.Error) as caught:
        echo(open_device().empty((32, 64), i32), 0, 0, 0, 0, True, EXTRA=0.5)
    assert caught.exconly().startswith("ttc.Error: error[E0112]")
    diagnostic = caught.value.diagnostic
    assert (diagnostic.file, diagnostic.line) == (__file__, caught.tb.tb_lineno)


@pytest.mark.parametrize(("call", "name"), [(lambda: ttc.CB(i32), "CB"), (ttc.core, "core")])
def test_the_kernel_language_on_the_host_is_refused_by_name(call, name):
    with pytest.raises(TypeError, match=f"`{name}` has a meaning only in a kernel"):
        call()


def test_a_parameter_added_since_the_import_is_asked_for(open_device, tmp_path):
    file, device = tmp_path / "grown.py", open_device()
    text = "import ttc\n@ttc.kernel\ndef grown(n: int): pass\n"
    file.write_text(text)
    grown = runpy.run_path(str(file))["grown"]
    file.write_text(text.replace("n: int", "n: int, m: int"))
    with raises("E0822", "missing a required argument: 'm'"):
        device.launch(grown, 1)
    device.launch(grown, 1, 2)


def test_a_device_reads_build_options_as_a_build_does(open_device):
    device = open_device(limits={"brisc.text": "0x10"})
    with raises("E0821", "bytes of 16"):
        where_am_i(device.empty((32, 64), i32))


def test_an_annotation_may_name_a_later_constant(open_device, tmp_path):
    """From Python 3.14 no import is needed, and annotations fail only when they are read."""
    text = "from __future__ import annotations\n" * (sys.version_info < (3, 14))
    text += "import ttc\n@ttc.kernel\ndef k(t: ttc.Tensor[F], *, F: ttc.Const[ttc.Format]): pass\n"
    (tmp_path / "later.py").write_text(text)
    kernel = runpy.run_path(str(tmp_path / "later.py"))["k"]
    with raises("E0822", "is fp32 TILED, but was given i32"):
        kernel(open_device().empty((1, 1), i32), F=fp32)


@pytest.fixture
def configured(tmp_path, monkeypatch):
    """A kernel in a package outside any repository, as if written before this program started."""
    package = tmp_path / "src/shop"
    (package / "ops").mkdir(parents=True)
    (package / "config.py").write_text(
        "import ttc\nN = 4\nREST = 0.5, 'a', ttc.bf16, ttc.TILED, ttc.u8(300)\n"
        "LIST = [1], {2: None}\n"
    )
    (package / "ops/fill.py").write_text(
        "import ttc\nfrom shop import config\nfrom shop.config import LIST\nMORE = 1\n"
        "@ttc.kernel\ndef fill(out: ttc.Tensor[ttc.i32]):\n"
        "    cb = ttc.CB(ttc.i32)\n    assert config.REST and LIST\n"
        "    @ttc.writer\n    def save():\n        with cb.reserve() as block:\n"
        "            block.set_item(0, config.N + MORE)\n            ttc.write(block, out, 0)\n"
    )
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setattr("ttc.runtime.constants.LOADED_AT", time.time() + 60)
    yield importlib.import_module("shop.ops.fill")
    for name in ("shop", "shop.config", "shop.ops", "shop.ops.fill"):
        del sys.modules[name]


def test_a_constant_that_the_program_changed_is_refused(open_device, configured):
    out = open_device().empty((1,), i32)
    configured.fill(out)
    assert out.numpy() == 5
    configured.MORE = 2
    with raises("E0826", "`MORE` is 2 in this program", "fill.py"):
        configured.fill(out)
    configured.MORE, configured.config.N = 1, np.int64(8)
    with raises("E0826", "`N` is 8 in this program", "config.py"):
        configured.fill(out)
    configured.config.N, configured.LIST = 4, ([1], {2: 3})
    with raises("E0826", "`LIST` is"):
        configured.fill(out)


@pytest.mark.parametrize("again", ["def f(): return 2", "@ttc.kernel\ndef k(): assert f()"])
def test_a_launch_above_a_second_definition_is_refused(open_device, tmp_path, monkeypatch, again):
    monkeypatch.setattr("ttc.runtime.constants.LOADED_AT", time.time() + 60)
    file, launch = tmp_path / "cells.py", "device.launch(k)\n"
    start = "import ttc\ndef f(): return 1\n@ttc.kernel\ndef k(): assert f()\n"
    file.write_text(f"{start}{again}\n{launch}")
    runpy.run_path(str(file), {"device": open_device()})
    file.write_text(f"{start}{launch}{again}\n")
    with raises("E0826", "defines another below"):
        runpy.run_path(str(file), {"device": open_device()})


def test_a_constant_edited_in_its_file_takes_effect(open_device, configured, monkeypatch):
    monkeypatch.setattr("ttc.runtime.constants.LOADED_AT", time.time())
    file, out = Path(configured.config.__file__), open_device().empty((1,), i32)
    file.write_text(file.read_text().replace("N = 4", "N = 40"))
    configured.fill(out)
    assert out.numpy() == 41


@ttc.kernel
def misordered(*, COMMITS: Const[bool]):
    cb = CB(fp32)

    @ttc.compute
    def work():
        ttc.metal.tile_regs_acquire()
        if COMMITS:
            ttc.metal.tile_regs_commit()
            ttc.metal.tile_regs_release()
        else:
            ttc.metal.tile_regs_wait()
            ttc.metal.pack_tile(0, cb)
        ttc.metal.tile_regs_release()


@pytest.mark.parametrize(("commits", "code"), [(False, "E0904"), (True, "E0901")])
def test_a_stuck_engine_points_to_the_watcher(commits, code):
    with ttc.open_device(backend="sim") as device, raises(code, "`tile_regs_acquire`", "--watcher"):
        device.launch(misordered, COMMITS=commits)
