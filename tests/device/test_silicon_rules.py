"""Each rule for silicon: the library keeps it, and strict mode notices when it no longer does."""

from __future__ import annotations

import numpy as np
import pytest

import ttc
from support.launching import copy, line_of, raises
from support.rings import shift
from support.unprotected import (
    BRANCH,
    FENCE,
    JAL,
    JALR,
    LOAD,
    NOP,
    STORE,
    dropping,
    edit_library,
    tensix_name,
)
from ttc import CB, Ptr, Semaphore, Tensor, bf16, fp32, i32, metal, u16
from ttc.abi.native import mailbox
from ttc.chips import isa
from ttc.runtime.backends.sim import SimBackend

WH, BH = "wormhole", "blackhole"


@ttc.kernel(grid=(2, 1))
def moves(t: Tensor[i32], offset: int, linked: bool):
    """Stores that others then use, transfers in a row, and a wait for another core."""
    cb, flag = CB(i32, shape=(1, 2)), Semaphore()

    @ttc.reader
    def load():
        with cb.reserve() as block:
            ttc.read(t, 0, block)
            block.set_item(0, 1)
            Ptr[int](block.address)[1] = 2
            block.set_item(2, Ptr[u16](block.address + offset)[3])

    @ttc.writer
    def save():
        x, y = metal.worker_core_from_logical_core(1, 0)
        with cb.wait() as block:
            if ttc.core()[0] == 1:
                flag.wait(1)
                return
            ttc.write(block, t, 0)
            there = metal.get_noc_multicast_addr(x, y, x, y, block.address + 8192)
            metal.noc_async_write_multicast(block.address, there, 64, 1)
            metal.noc_async_write_multicast(block.address, there, 64, 1)
            if linked:
                metal.noc_async_write_multicast(block.address, there, 64, 1, True)
            metal.noc_semaphore_inc(metal.get_noc_addr(x, y, flag.address + offset), 1)
            metal.noc_async_atomic_barrier()


@ttc.kernel
def computes(x: Tensor, whole: Tensor[i32], out: Tensor[fp32]):
    """Every engine, with changes of format between."""
    floats, integers, results = CB(bf16), CB(i32), CB(fp32)

    @ttc.reader
    def load():
        with floats.reserve() as a, integers.reserve() as b:
            ttc.read(x, 0, a)
            ttc.read(whole, 0, b)

    @ttc.compute
    def work():
        with floats.wait() as a:
            for _ in range(2):
                with results.reserve() as z:
                    y = a @ a + a @ a.T
                    z.store(((y * 3 + 1) * y + 2) * y + 5)  # each step needs the last
        with integers.wait() as b, results.reserve() as z:
            z.store(b)

    @ttc.writer
    def save():
        for _ in range(3):
            with results.wait() as z:
                ttc.write(z, out, 0)


def move(device, offset=0, linked=False):
    moves(device.empty((32, 64), i32), offset, linked)


def compute(device):
    computes(device.empty((32, 32)), device.empty((32, 32), i32), device.empty((32, 32), fp32))


def launch_two_kernels(device):
    move(device)
    copy(device.empty((32, 32)), device.empty((32, 32)))


def without_reading_back(words, index):
    """Drops a load whose only use is to be waited for."""
    word, register = words[index], words[index] >> 7 & 31
    is_waited_for = 0x7033 | register << 20 in words[index:][:8]
    return NOP if word & 0x7F == LOAD and (is_waited_for or register == 0) else word


def without_holding_back_sync(words, index):
    is_wait = tensix_name(words[index]) in ("STALLWAIT", "SEMWAIT")
    return words[index] & ~(isa.STALL_SYNC << 17) if is_wait else words[index]


def without_the_last_unpack(words, index):
    is_last = "UNPACR" in map(tensix_name, words[max(index - 24, 0) : index])
    return NOP if tensix_name(words[index]) == "UNPACR" and is_last else words[index]


def without_awaiting_the_sfpu(words, index):
    bit = isa.CONDITIONS[BH].sfpu << 2
    return words[index] & ~bit if tensix_name(words[index]) == "STALLWAIT" else words[index]


def without_the_idle_cycle(words, index):
    """A recorded loop must keep its length, so the next instruction takes the place of SFPNOP."""
    return words[index + 1] if tensix_name(words[index]) == "SFPNOP" else words[index]


def reading_the_latch(words, index):
    is_high_word = words[index] & 0x7F == LOAD and words[index] >> 20 == 0x1F4
    return words[index] + (4 << 20) if is_high_word else words[index]


REMOVALS = {  # the chip, what runs, where the protection is, how it goes, and what is then said
    "stores, and a push": (WH, move, "CB._advance", without_reading_back, "push can pass"),
    "stores, and a request": (BH, move, "expect", without_reading_back, "request can pass"),
    "stores, and a reset": (WH, move, "settle_config", without_reading_back, "from reset can"),
    "a narrow load": (WH, move, "load", without_reading_back, "starts elsewhere"),
    "instruction caches": (WH, launch_two_kernels, ", ALL_RISCS", dropping(STORE), "has changed"),
    "the data cache": (BH, move, "Semaphore.wait", dropping(FENCE), "data cache"),
    "a busy command buffer": (WH, move, "await_free", dropping(LOAD, BRANCH), "still be busy"),
    "multicasts that meet": (
        BH,
        move,
        "    await_responses(Request.WRITE, on)",
        dropping(LOAD, BRANCH),
        "can meet",
    ),
    "a pop": (WH, compute, "publish", dropping("STALLWAIT"), "count changes"),
    "settings": (BH, compute, "change_settings", dropping("STALLWAIT"), "changes a setting"),
    "an address": (WH, compute, "write_address", dropping("NOP"), "too soon after WRCFG"),
    "an unpack to Dst": (WH, compute, "unpack_to_dst", without_the_last_unpack, "wrong bank"),
    "two waits": (WH, compute, None, without_holding_back_sync, "replace the last"),
    "clearing Dst": (BH, compute, None, without_awaiting_the_sfpu, "clears Dst"),
    "a multiply-add": (WH, compute, None, without_the_idle_cycle, "multiply-add"),
    "the clock": (BH, move, "record_time", reading_the_latch, "latched"),
    "fused words": (BH, compute, None, dropping(0x73), "fuse"),
}


@pytest.mark.parametrize("run", [launch_two_kernels, compute])
def test_the_library_keeps_the_rules_and_strict_mode_changes_no_cycle(open_device, arch, run):
    def cycles(strict):
        with ttc.profile("kernel") as ops:
            run(open_device(arch, strict=strict))
        return [op.cycles for op in ops]

    assert cycles(True) == cycles(False)


@pytest.mark.parametrize("rule", REMOVALS)
def test_a_protection_that_is_taken_out_is_missed(open_device, monkeypatch, rule):
    arch, run, within, edit, words = REMOVALS[rule]
    changed = edit_library(monkeypatch, within, edit)
    with raises("E0907", words):
        run(open_device(arch, strict=True))
    assert changed


LINK_REMOVALS = {  # the chip, where the protection is, how it goes, and what is then said
    "a busy queue": (WH, "_is_busy", dropping(LOAD, BRANCH), "E0908", "still be busy"),
    "stores, and a send": (BH, "settle_l1", without_reading_back, "E0907", "can pass"),
    "credits": (BH, ") >= channel.depth", dropping(BRANCH), "E0908", "still be sending"),
    "eviction": (
        BH,
        '    call_address(symbol_address("evict',
        dropping(JALR, JAL),
        "E0907",
        "changed",
    ),
}


@pytest.mark.parametrize("rule", LINK_REMOVALS)
def test_a_protection_of_a_link_that_is_taken_out_is_missed(open_mesh, monkeypatch, rule):
    arch, within, edit, code, words = LINK_REMOVALS[rule]
    changed = edit_library(monkeypatch, within, edit)
    mesh = open_mesh(arch)
    x = mesh.empty((64, 256))
    with raises(code, words):
        shift(x, mesh.empty(x.shape))
        ttc.ops.all_gather(x)
    assert changed


@pytest.mark.parametrize(
    ("check", "arguments", "code", "words"),
    [
        ("_check_unlinked", (0, True), "E0907", "after a linked multicast"),
        ("noc_semaphore_inc", (4, False), "E0901", "aligned to 16 bytes"),
    ],
)
def test_a_check_that_is_taken_out_leaves_the_simulators(
    open_device, monkeypatch, check, arguments, code, words
):
    with raises("E0830"):
        move(open_device(watcher=True), *arguments)
    edit_library(monkeypatch, check, lambda w, i: NOP if w[i] & 0xFFFFF == JALR | 4 << 7 else w[i])
    with raises(code, words):
        move(open_device(watcher=True), *arguments)


def test_go_cannot_come_in_one_write_with_the_launch_message(open_device, monkeypatch):
    write = SimBackend.write

    def merged(backend, node, address, data):
        if address == mailbox.RUN and len(data) == 4:
            data += backend.read(node, address + 4, mailbox.SEMAPHORES - address - 4)
        write(backend, node, address, data)

    monkeypatch.setattr(SimBackend, "write", merged)
    with raises("E0907", "only within 16 bytes"):
        move(open_device(strict=True))


@ttc.kernel
def one_word(control: ttc.u32):
    flag = Semaphore()

    @ttc.writer
    def save():
        if control:
            Ptr[int](control)[0] |= 1 << 3  # as tt-metal's own function would send it
        metal.noc_inline_dw_write(metal.get_noc_addr(flag), 1)
        metal.noc_async_write_barrier()


def test_blackhole_takes_no_inline_write(open_device):
    device = open_device(BH, strict=True)
    device.launch(one_word, 0)
    with raises("E0907", "inline write"):
        device.launch(one_word, 0xFFB3001C)


@ttc.kernel(grid=(2, 1))
def flag_in_the_data(t: Tensor[i32], fenced: bool):
    cb = CB(i32)

    @ttc.reader
    def pass_on():
        block = cb.back()
        words = Ptr[int](block.address)
        if ttc.core()[0] == 0:
            ttc.read(t, 0, block)
            ttc.send(block, block, cores=(1, 0))
        else:
            while words[1023] == 0:  # the poll
                if fenced:
                    metal.invalidate_l1_cache()
            ttc.ensure(words[0] == 1, "the data are late")  # the use


@pytest.mark.parametrize(
    ("fenced", "words", "line"),
    [(False, "invalidate_l1_cache", "# the poll"), (True, "within 16 bytes", "# the use")],
)
def test_a_users_kernel_is_held_to_the_rules_under_the_watcher(open_device, fenced, words, line):
    def run(**options):
        flag_in_the_data(open_device(BH, **options).tensor(np.ones((32, 32), int)), fenced)

    run(watcher=True, strict=False)
    with raises("E0907", words) as caught:
        run(watcher=True)
    assert caught.value.diagnostic.line == line_of(__file__, line)


@ttc.kernel
def to_itself(t: Tensor[i32]):
    cb = CB(i32, shape=(1, 2))

    @ttc.reader
    def load():
        x, y = metal.worker_core_from_logical_core(0, 0)
        with cb.reserve() as block:
            ttc.read(t, 0, block[0])
            metal.noc_async_read_barrier()
            here = metal.get_noc_multicast_addr(x, y, x, y, block[1].address)
            metal.noc_async_write_multicast_loopback_src(block.address, here, 4096, 1)
            metal.noc_async_write_barrier()
            ttc.write(block, t, 0)


def test_a_loopback_to_the_sender_alone_is_a_plain_write(open_device, arch, backend):
    values = np.arange(2048).reshape(2, 32, 32)
    tensor = open_device(arch, backend, watcher=True).tensor(values)
    to_itself(tensor)
    np.testing.assert_array_equal(tensor.numpy(), [values[0], values[0]])


def test_a_loopback_that_is_left_a_multicast_is_stopped(open_device, monkeypatch):
    def never_equal(words, index):
        is_beq, is_bne = (words[index] & 0x707F == BRANCH | kind << 12 for kind in (0, 1))
        return NOP if is_beq else words[index] & 0xFE000FFF & ~0x7000 if is_bne else words[index]

    edit_library(monkeypatch, "if first == last == host.own_node()", never_equal)
    with raises("E0907", "sender alone"):
        to_itself(open_device(strict=True).empty((2, 32, 32), i32))


def test_only_sim_is_strict():
    with raises("E0800", "only the `sim` back end"):
        ttc.open_device(backend="umd", strict=True)
