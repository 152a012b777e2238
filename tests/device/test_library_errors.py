"""Misuse of the library is an error at the user's line: at build time, or else from the watcher."""

import textwrap

import pytest

import ttc
from support.launching import raises

TEMPLATE = """\
import ttc
from ttc import CB, ROW_MAJOR, Local, Semaphore, Tensor, bf16, fp32, metal

@ttc.kernel
def misuse(t: Tensor, n: int):
    cb, wide, flag = CB(bf16), CB(bf16, shape=(2, 3)), Semaphore(); local = Local(bf16)
{declarations}

    @ttc.{thread}
    def thread():
{body}
"""


def write_kernel(folder, thread, body):
    """The file, and its last line, which is the one at fault. A thread of None is the kernel."""
    declarations, inside = ("", body) if thread else (body, "pass")
    text = TEMPLATE.format(
        declarations=textwrap.indent(declarations, " " * 4),
        thread=thread or "reader",
        body=textwrap.indent(inside, " " * 8),
    )
    (path := folder / "misuse.py").write_text(text)
    return path, 7 + body.count("\n") + (4 if thread else 0)


HELD = "with wide.reserve() as x:\n    "
POPPED = "with cb.wait() as x: pass\n"
IN_A_LOOP = "for _ in range(n):\n    with cb.wait() as y: "


@pytest.mark.parametrize(
    ("thread", "body", "code", "words"),
    [
        (None, "b = CB(bf16, depth=0)", "E0302", "at least 1"),
        (None, "b = CB(bf16, shape=4)", "E0302", "(rows, columns)"),
        (None, "b = CB(bf16, shape=(1, 0))", "E0302", "(1, 0)"),
        (None, "b = CB(ttc.bfp8, layout=ROW_MAJOR)", "E0302", "only in tiles"),
        (None, "for _ in ttc.unroll(range(31)):\n    b = CB(bf16)", "E0303", "at most 32"),
        (None, "for _ in ttc.unroll(range(16)):\n    s = Semaphore()", "E0303", "at most 16"),
        (None, "s = Semaphore(-1)", "E0321", "not -1"),
        (None, "cb.push_back(1)", "E0305", "outside the threads"),
        ("writer", "cb.wait_front(3)", "E0304", "waits for 3 tiles"),
        ("compute", "metal.cb_reserve_back(wide, 13)", "E0304", "holds 12"),
        ("compute", "flag.set(1)", "E0305", "semaphore"),
        ("compute", "cb.pages_available_at_front(1)", "E0305", "disagree"),
        ("compute", "with cb.wait() as x:\n    ttc.write(x, t, 0)", "E0301", "NoC"),
        ("compute", HELD + "x.item(0)", "E0311", "while it fills"),
        ("writer", "with cb.wait() as x:\n    ttc.read(t, 0, x)", "E0315", "waited for"),
        ("reader", "metal.get_arg_val(2)", "E0315", "the kernel has 2"),
        ("reader", "metal.noc_async_read_barrier(2)", "E0301", "0 or 1"),
        ("reader", "with cb.wait() as x, cb.wait() as y: pass", "E0306", "held already"),
        ("reader", HELD + "x[2, 0].clear()", "E0310", "no tile row 2"),
        ("reader", HELD + "x[0, n:].clear()", "E0310", "constants"),
        ("reader", HELD + "x.item((0, 96))", "E0310", "no column 96"),
        ("reader", HELD + "x[:, 1:].clear()", "E0312", "gaps"),
        ("reader", HELD + "ttc.read(x, 0, t)", "E0315", "a tensor and a block"),
        ("reader", HELD + "ttc.read(t, 0.5, x)", "E0315", "integer"),
        ("reader", HELD + "ttc.send(x, x[0], (0, 0))", "E0316", "2x3 tiles"),
        ("reader", HELD + "ttc.send(x, x, (range(0, 4, 2), 0))", "E0320", "steps of 1"),
        ("reader", "flag.inc(cores=3)", "E0320", "pair"),
        ("compute", "metal.Noc()", "E0301", "NoC"),
        ("compute", "metal.Semaphore(flag).value()", "E0305", "disagree"),
        ("reader", "metal.Noc().async_read(cb, t, 16)", "E0315", "the far end"),
        ("reader", "metal.Noc().async_read(t, n, 16)", "E0315", "in L1"),
        ("reader", "metal.Noc().async_read(t, cb, 16, metal.Args(addr=n))", "E0315", "`addr`"),
        ("reader", "metal.Noc().async_read(t, cb, 16, n)", "E0315", "takes `Args`"),
        ("reader", "metal.Noc().async_write_barrier(opts=2)", "E0315", "`NocOptions`"),
        ("reader", "metal.Semaphore(0)", "E0315", "`ttc.Semaphore`"),
        ("reader", "metal.Semaphore(flag).up(metal.Noc(), 1)", "E0315", "(noc, x, y, value)"),
        ("reader", "metal.cb_wait_front(metal.CircularBuffer(cb), 1)", "E0315", "circular buffer"),
        ("reader", "metal.cb_wait_front(0, 1)", "E0315", "circular buffer"),
        ("reader", "metal.noc_async_read(n, 0, 16)", "E0315", "u64"),
        ("reader", "metal.get_compile_time_arg_val(0)", "E0315", "the kernel has 0"),
        ("reader", "metal.get_named_compile_time_arg_val('N')", "E0315", "parameter `N`"),
        ("reader", "n = t.shape[4]", "E0313", "-4 to 3"),
        ("reader", "n = t.shape[:2]", "E0313", "constant bounds"),
        ("reader", "n = sum(t.shape)", "E0313", "how many axes"),
        ("reader", "assert t.shape == 64", "E0313", "compares with"),
        ("reader", HELD + "part = x[0]\nttc.read(t, 0, part)", "E0307", "was pushed"),
        ("writer", "with cb.wait() as x: pass\nn = x.item(0)", "E0307", "was popped"),
        ("compute", "with cb.wait() as x: y = x + x\nlocal.store(y)", "E0307", "was popped"),
        ("compute", "with cb.reserve() as x: pass\nx.store(local)", "E0307", "was pushed"),
        ("writer", POPPED + "with cb.wait() as y: n = x.item(0)", "E0307", "was popped"),
        ("writer", POPPED + IN_A_LOOP + "ttc.write(x, t, 0); x = y", "E0307", "was popped"),
        ("reader", HELD + "wide.push_back(6)", "E0306", "held already"),
        ("reader", "ttc.read(t, 0, local)", "E0305", "`Local`"),
        ("reader", "flag.set(1.5)", "E0315", "integer"),
        ("reader", "flag.inc((1, 0))", "E0315", "`inc(n, cores)`"),
        ("reader", "jobs = ttc.my_share(range(4))", "E0315", "integer"),
        ("reader", "metal.noc_async_read_page(0, t, cb)", "E0315", "address in L1"),
        ("reader", "metal.noc_async_read_page(0, n, 0)", "E0315", "`TensorAccessor`"),
        ("reader", "metal.InterleavedAddrGen[False](n, 64)", "E0204", "cannot be indexed"),
        ("reader", "metal.TensorAccessor(metal.TensorAccessorArgs(0), n)", "E0315", "`Tensor`"),
        ("reader", "ttc.ensure(n > 0, f'n is {n}')", "E0315", "constant string"),
    ],
)
def test_build_errors_point_at_the_users_line(tmp_path, thread, body, code, words):
    path, line = write_kernel(tmp_path, thread, body)
    (diagnostic,) = ttc.build(path).diagnostics
    assert (diagnostic.code, diagnostic.span.line) == (code, line), diagnostic
    assert diagnostic.span.file.endswith("misuse.py")
    assert words in diagnostic.message


def test_a_block_may_pass_through_helpers_and_loops_inside_its_with(tmp_path):
    body = """\
@ttc.func(inline=False)
def row(block, index):
    return block[index]
for _ in ttc.unroll(range(2)):
    with wide.reserve() as x:
        part = row(x, 0)
        for i in range(n):
            ttc.read(t, 0, part)
            part = row(x, 1) if i else x[0]"""
    assert not ttc.build(write_kernel(tmp_path, "reader", body)[0]).diagnostics


@pytest.mark.parametrize(
    ("buffer", "words"), [("CB(fp32)", "is fp32"), ("CB(bf16, layout=ROW_MAJOR)", "is ROW_MAJOR")]
)
def test_a_transfer_never_converts(tmp_path, buffer, words):
    path, _ = write_kernel(tmp_path, "reader", "ttc.read(t, 0, cb.back())")
    path.write_text(path.read_text().replace("CB(bf16),", f"{buffer},"))
    (diagnostic,) = ttc.build(path).diagnostics
    assert diagnostic.code == "E0316" and words in diagnostic.message


NOC_READ = "metal.noc_async_read({}, metal.get_write_ptr(cb) + {}, 64)"
ROW = "metal.get_noc_multicast_addr(18, 18, 19, 18, 0x40000)"
START = "metal.get_write_ptr(cb)"
ROW_OF_CB = ROW.replace("0x40000", START)
LINKED = f"metal.noc_async_write_multicast(0x40000, {ROW}, 64, 1, linked=True)\n"


@pytest.mark.parametrize(
    ("body", "n", "words"),
    [
        (HELD + "ttc.read(t, n, x)", 1, "6 tiles from number 1 of a tensor that has 6"),
        (HELD + "ttc.read(t, n, x)", -1, "from number -1"),
        (HELD + "ttc.read(t, (0, n), x)", 1, "length 3 at tile column 1"),
        (HELD + "ttc.read(t, (n, 0), x)", 1, "length 2 at tile row 1"),
        (HELD + "ttc.read(t, (0, n, 0, 0), x)", 1, "index 1 on axis -3"),
        ("metal.TensorAccessor(t).get_noc_addr(n)", 6, "no page 6"),
        ("cb.push_back(2)\ncb.push_back(n)", 1, "no room"),
        ("cb.pop_front(n)", 1, "have not all been pushed"),
        (
            f"metal.noc_async_write_multicast(0x40000, {ROW}, 64, n)",
            2,
            "reaches 1 cores, not the 2",
        ),
        (f"metal.noc_async_write(0x40000, {ROW}, n)", 64, "only a multicast"),
        (LINKED + "flag.inc(n)", 1, "another must follow it"),
        ("metal.noc_semaphore_inc(t.get_noc_addr(0), n)", 1, "in DRAM"),
        (HELD + "x[0, n].clear()", 3, "no tile column 3"),
        ("flag.inc(cores=(n, 0))", 1, "not all in the grid"),
        ("flag.set(t.shape[n])", 2, "no axis 2"),
        ("wide.push_back(n)\nwide.reserve_back(n)", 7, "straddle"),
        (NOC_READ.format("t.get_noc_addr(0)", "n"), 16, "equal modulo"),
        (NOC_READ.format("t.get_noc_addr(0)", "n"), 1 << 21, "outside this core's L1"),
        (NOC_READ.format("metal.get_noc_addr(n)", "0"), 1 << 21, "outside the other core's L1"),
        (NOC_READ.format("metal.get_noc_addr(n, n, 0x8000)", "0"), 40, "coordinate (40, 40)"),
        (NOC_READ.format("metal.get_noc_addr(18, n, 0x8000)", "0"), 27, "coordinate (18, 27)"),
        (NOC_READ.format("t.get_noc_addr(0)", "n"), 4064, "to byte 4064 of `cb` overruns"),
        (f"metal.noc_async_write(0x40000, metal.get_noc_addr({START}), n)", 4112, "`cb` overruns"),
        (f"metal.noc_async_write_multicast(0x40000, {ROW_OF_CB}, n, 1)", 4112, "`cb` overruns"),
        ("t.get_noc_addr(ttc.i64(n) << 32)", 1, "does not fit in 32 bits"),
    ],
)
def test_the_watcher_stops_at_the_users_line(tmp_path, open_device, backend, body, n, words):
    expect_fault(tmp_path, open_device("wormhole", backend, watcher=True), body, n, words)


@pytest.mark.parametrize(
    ("body", "n", "words"),
    [
        ("ttc.ensure(n > 0, '{0} {1} {1:#x} {2} {0.real} {', n, 255)", -3, "-3 255 0xff {2} {0.r"),
        ("metal.noc_semaphore_inc(metal.get_noc_addr(flag.address + n), 1)", 4, "multiple of 16"),
        ("ttc.my_share(ttc.u32(n) << 31)", 1, "must be less than 2**31"),
        ("ttc.my_share(ttc.i64(n) << 32)", 1, "must be less than 2**31"),
        ("flag.wait(ttc.u32(n) << 31)", 1, "must be less than 2**31"),
    ],
)
def test_some_checks_stay_without_the_watcher(tmp_path, open_device, backend, body, n, words):
    expect_fault(tmp_path, open_device("wormhole", backend, watcher=False), body, n, words)


def test_a_kernel_may_not_end_on_a_linked_multicast(tmp_path, open_device, backend):
    path, _ = write_kernel(tmp_path, "reader", LINKED + "metal.noc_async_write_barrier()")
    with raises("E0831"):
        launch(path, open_device("wormhole", backend), 0)


def expect_fault(folder, device, body, n, words):
    path, line = write_kernel(folder, "reader", body)
    with raises("E0830", words, f"misuse.py:{line}"):
        launch(path, device, n)


def launch(path, device, n):
    scope = {"__name__": "misuse", "__file__": str(path)}
    exec(compile(path.read_text(), path, "exec"), scope)
    scope["misuse"](device.empty((64, 96)), n)
