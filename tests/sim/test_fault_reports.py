"""What a user is told when a kernel faults, deadlocks or runs out of time."""

import signal
import threading
from pathlib import Path

import pytest

import ttc
import ttc.kernels.add
from support.launching import line_of, raises
from ttc import CB, Const, Ptr, Semaphore, Tensor, bf16, metal
from ttc.abi.archs import ARCHS
from ttc.runtime.faults import Running


def line(ending):
    return line_of(__file__, ending)


def lines_shown(caught):
    diagnostic = caught.value.diagnostic
    return [diagnostic.span.line, *(label.span.line for label in diagnostic.related)]


@ttc.func(inline=False)
def poke(address: int):
    Ptr[int](address)[0] = 1  # the store


def poke_beyond(address: int):
    poke(address + 0x200000)  # the inner call
    poke(0x40000)


@ttc.kernel(grid=(3, 2))
def wild(address: int):
    @ttc.writer
    def save():
        x, y = ttc.core()
        if x == 2 and y == 1:
            poke_beyond(address)  # the outer call


def test_a_fault_names_its_core_line_and_call_chain(open_device, arch):
    with raises("E0901", "no memory", "0x200010", "brisc of core (2, 1)", "`save`") as caught:
        open_device(arch).launch(wild, 16)
    assert lines_shown(caught) == [
        *map(line, ("# the store", "# the inner call", "# the outer call"))
    ]


def test_a_line_in_the_kernel_library_is_found_for_its_excerpt():
    (variant,) = ttc.build(f"{__file__}::wild").variants
    span = Running(variant, ARCHS["wormhole"], (1, 1)).span("ttc/kernels/add.py", 1)
    assert Path(span.file).samefile(ttc.kernels.add.__file__)


@ttc.kernel
def early(a: Tensor, *, PUSHES: Const[bool]):
    tiles = CB(bf16)

    @ttc.reader
    def load():
        tiles.reserve_back(1)
        metal.noc_async_read_page(0, a, metal.get_write_ptr(tiles))  # the read
        if PUSHES:
            tiles.push_back(1)  # the push
            metal.noc_async_read_barrier()


@pytest.mark.parametrize("watcher", [False, True])
def test_a_push_before_its_barrier_is_shown_with_the_read_on_every_seed(open_device, arch, watcher):
    for seed in range(8):
        device = open_device(arch, seed=seed, watcher=watcher)
        with raises("E0903", "pushed before", "byte 0 of `tiles`", "`load` starts") as caught:
            early(device.empty((32, 32)), PUSHES=True)
        assert lines_shown(caught) == [line("# the push"), line("# the read")]


def test_under_the_watcher_a_queued_launch_has_its_buffers_checked_too(open_device):
    device = open_device(watcher=True)
    tensor = device.empty((32, 32))
    with device.capture() as trace:
        device.launch(pipeline, 1, 1, 1)
        early(tensor, PUSHES=True)
    trace.replay()
    with raises("E0903", "pushed before"):
        device.synchronize()


@ttc.kernel
def hasty(a: Tensor, size: int):
    tiles, _after = CB(bf16, depth=1), CB(bf16)

    @ttc.reader
    def load():
        with tiles.reserve() as block:
            metal.noc_async_read(a.get_noc_addr(0), block.address, size)  # the overrun

    @ttc.writer
    def save():
        tiles.wait_front(1)
        for _ in range(128):  # one may land, and so do no harm, while a schedule stalls this RISC
            metal.noc_async_write_page(0, a, metal.get_read_ptr(tiles))  # the write
        tiles.pop_front(1)  # the pop
        metal.noc_async_write_barrier()


def test_an_overrun_and_a_pop_before_its_barrier_need_no_watcher(open_device, arch):
    for seed in range(8):
        tensor = open_device(arch, seed=seed).empty((32, 32))
        with raises("E0901", "past the end of a circular buffer", "of `tiles`") as caught:
            hasty(tensor, 2064)
        assert lines_shown(caught) == [line("# the overrun")]
        with raises("E0903", "popped while") as caught:
            hasty(tensor, 2048)
        assert lines_shown(caught) == [line("# the pop"), line("# the write")]


def test_a_transfer_that_outlives_its_kernel_is_shown_where_it_began(open_device):
    with raises("E0903", "kernel ends", "ncrisc") as caught:
        early(open_device().empty((32, 32)), PUSHES=False)
    assert lines_shown(caught) == [line("# the read")]


@ttc.kernel(grid=(3, 2))
def pipeline(reads: int, sums: int, writes: int):
    cb_in = CB(bf16, depth=3)
    cb_out = CB(bf16)

    @ttc.reader
    def load():
        for _ in range(reads):
            with cb_in.reserve():  # the supply
                pass

    @ttc.compute
    def double():
        for _ in range(sums):
            with (
                cb_in.wait() as x,  # the input
                cb_out.reserve() as z,  # the room
            ):
                z.store(x + x)

    @ttc.writer
    def save():
        for _ in range(writes):
            with cb_out.wait():  # the output
                pass


def test_a_starved_pipeline_is_told_from_its_cause(open_device, arch):
    words = "`double` waits for 1 tile in `cb_in`", "5 pushed, 5 popped", "but has finished"
    with raises("E0904", *words, "so the writer `save` waits", "(0, 1) and 2 more") as caught:
        open_device(arch).launch(pipeline, 5, 6, 6)
    assert lines_shown(caught) == [*map(line, ("# the input", "# the supply", "# the output"))]


@pytest.mark.parametrize("instruments", [{}, {"watcher": True, "profile": "all"}, {"seed": 3}])
def test_a_blocked_pipeline_is_told_from_its_cause(open_device, instruments):
    device = open_device(**instruments)
    words = "`double` waits for room for 1 tile in `cb_out`", "holds 2 of 2", "`save` pops"
    with raises("E0904", *words) as caught:
        device.launch(pipeline, 20, 20, 1)
    assert lines_shown(caught) == [*map(line, ("# the room", "# the output", "# the supply"))]
    device.launch(pipeline, 20, 20, 20)


@ttc.kernel
def circular():
    there = CB(bf16)
    back = CB(bf16)

    @ttc.reader
    def first():
        with back.wait(), there.reserve():
            pass

    @ttc.writer
    def second():
        with there.wait(), back.reserve():
            pass


def test_two_threads_that_wait_for_each_other(open_device):
    with raises("E0904", "in `there`", "in `back`", "but is waiting itself"):
        open_device().launch(circular)


@ttc.kernel(grid=(4, 1))
def gather(expected: int):
    arrived = Semaphore()

    @ttc.writer
    def save():
        x, _ = ttc.core()
        if x == 0:
            arrived.wait(expected)  # the gathering
        else:
            arrived.inc(cores=(0, 0))  # the signal


@pytest.mark.parametrize("expected", [4, 100_000])
def test_a_semaphore_that_falls_short(open_device, expected):
    words = f"semaphore `arrived` to reach {expected}", "`arrived` is 3", "has finished on 3"
    with raises("E0904", *words, "on core (0, 0)") as caught:
        open_device().launch(gather, expected)
    assert lines_shown(caught) == [line("# the gathering"), line("# the signal")]


@ttc.kernel
def unreleased():
    @ttc.compute
    def work():
        for _ in range(4):
            metal.tile_regs_acquire()  # the acquisition
            metal.tile_regs_commit()


def test_a_tensix_thread_that_is_stuck_behind_its_core(open_device):
    with raises("E0904", "on trisc1 for Tensix semaphore") as caught:
        open_device().launch(unreleased)
    assert lines_shown(caught) == [line("# the acquisition")]


@ttc.kernel
def slow(laps: int):
    tiles = CB(bf16)

    @ttc.reader
    def load():
        state = 1
        for _ in range(laps):
            state = state * state + 3
        if state != 0:
            tiles.push_back(1)

    @ttc.writer
    def save():
        tiles.wait_front(1)  # the patient wait


def test_a_slow_kernel_is_not_a_deadlock(open_device):
    device = open_device()
    device.launch(slow, 2_000_000)
    assert device._host.machine.backend.cycles > 2_000_000


def test_running_out_of_time_gives_the_counts_on_any_back_end(open_device, backend):
    device = open_device(backend=backend, timeout=0.5, watcher=True)
    with raises("E0905", "`tiles` holds 0 of 2 tiles", "brisc, ncrisc", "CWFW") as caught:
        device.launch(slow, 2**31 - 1)
    assert line("# the patient wait") in lines_shown(caught)


def test_ctrl_c_stops_a_launch_and_leaves_the_device_usable(open_device):
    device = open_device()
    device.launch(slow, 1)
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        device.launch(slow, 2**31 - 1)
    assert device._host.machine.backend.instructions < 2**31
    device.launch(slow, 1)
