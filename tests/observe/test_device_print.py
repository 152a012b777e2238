"""Device print: from a core's ring to whole lines."""

import numpy as np
import pytest

import ttc
from support.launching import raises
from ttc import CB, Tensor, bf16, i64, u32, u64


@pytest.fixture
def printed(capsys):
    """The lines printed since the last call, without the device's number."""
    return lambda: [line.partition(":")[2] for line in capsys.readouterr().out.splitlines()]


@ttc.kernel
def scalars(n: int, scale: float):
    @ttc.reader
    def load():
        print(n, u32(n), n < 0, i64(n) << 40, u64(n), scale, sep="|")
        print(f"{n:+05d} {u32(n):#x} {scale:.3f} {{braces}} 100%")
        print("no", end=" ")
        print("newline\tand \x1b[2J", end="")

    @ttc.compute
    def work():
        print("once")


def test_scalars_print_as_python_prints_them(open_device, arch, backend, printed):
    open_device(arch, backend, dprint=True).launch(scalars, -3, 0.1)
    lines = printed()
    assert [line.removeprefix("0-0:NC: ") for line in lines if ":NC: " in line] == [
        f"-3|4294967293|True|{-3 << 40}|{2**64 - 3}|0.1",
        "-0003 0xfffffffd 0.100 {braces} 100%",
        "no newline\tand \ufffd[2J",
    ]
    assert [line for line in lines if ":NC: " not in line] == ["0-0:TR0: once"]


def test_prints_are_off_by_default(open_device, printed):
    open_device().launch(scalars, 1, 1.0)
    assert printed() == []


@ttc.kernel
def through(tiles: Tensor):
    ring = CB(bf16, depth=2)

    @ttc.reader
    def load():
        for i in range(tiles.tiles):
            with ring.reserve() as block:
                ttc.read(tiles, i, block)

    @ttc.compute
    def show():
        for _ in range(tiles.tiles):
            with ring.wait() as block:
                print(block.elements[15:17, 15:18])


def test_five_tiles_through_two_pages_print_in_order(open_device, arch, backend, printed):
    matrix = np.kron(np.arange(1, 6)[:, None], np.ones((32, 32)))
    matrix[16::32, 17] += 0.5
    through(open_device(arch, backend, dprint=True).tensor(matrix))
    rows = [row for n in range(1, 6) for row in (f"{n} {n} {n}", f"{n} {n} {n}.5")]
    assert printed() == [f"0-0:TR0: {row}" for row in rows]


@ttc.kernel(grid=(2, 2))
def chatter(count: int):
    x, y = ttc.core()

    @ttc.reader
    def load():
        for i in range(count):
            print("core", x, y, end=" ")
            print("line", i)

    @ttc.writer
    def save():
        print("bye")


def test_four_cores_that_overrun_their_rings_print_whole_lines(open_device, backend, printed):
    device = open_device(backend=backend, dprint=True)
    for _ in range(2):
        device.launch(chatter, 300)
        lines = printed()
        assert len(lines) == 4 * 301
        for x, y in np.ndindex(2, 2):
            own = [line for line in lines if line.startswith(f"{x}-{y}:NC")]
            assert own == [f"{x}-{y}:NC: core {x} {y} line {i}" for i in range(300)]


def test_a_kernel_that_keeps_printing_still_meets_the_time_limit(open_device):
    with raises("E0905", "did not finish in 0.2 s"):
        open_device(dprint="7,7", timeout=0.2).launch(chatter, 2**31 - 1)


@pytest.mark.parametrize(
    ("variables", "speakers"),
    [
        ({"CORES": "1,0"}, {"1-0:NC", "1-0:BR"}),
        ({"CORES": "(0,0), (1,1)", "RISCVS": "BR"}, {"0-0:BR", "1-1:BR"}),
        ({"CORES": "(0,1)-(7,7)", "RISCVS": "nc+TR*"}, {"0-1:NC", "1-1:NC"}),
        ({"CORES": "all", "CHIPS": "99"}, set()),
    ],
)
def test_tt_metals_variables_choose_who_is_heard(
    open_device, monkeypatch, printed, variables, speakers
):
    for name, value in variables.items():
        monkeypatch.setenv(f"TT_METAL_DPRINT_{name}", value)
    open_device().launch(chatter, 100)
    assert {line.partition(": ")[0] for line in printed()} == speakers


def test_prints_can_go_to_files(open_device, monkeypatch, tmp_path, printed):
    monkeypatch.setenv("TT_METAL_DPRINT_FILE", str(tmp_path / "prints.txt"))
    monkeypatch.setenv("TT_METAL_DPRINT_PREPEND_DEVICE_CORE_RISC", "0")
    open_device(dprint="0,1").launch(chatter, 0)
    assert (tmp_path / "prints.txt").read_text() == "bye\n"

    monkeypatch.setenv("TT_METAL_LOGS_PATH", str(tmp_path))
    monkeypatch.setenv("TT_METAL_DPRINT_ONE_FILE_PER_RISC", "1")
    open_device(dprint="1,1").launch(chatter, 1)
    (reader,) = tmp_path.glob("generated/dprint/device-*_worker-core-1-1_NCRISC.txt")
    assert reader.read_text() == "core 1 1 line 0\n"
    assert printed() == []


@pytest.mark.parametrize(("name", "value"), [("CORES", "0"), ("RISCVS", "TR3"), ("CHIPS", "-1")])
def test_a_bad_variable_is_named(open_device, monkeypatch, name, value):
    monkeypatch.setenv(f"TT_METAL_DPRINT_{name}", value)
    with raises("E0804", f"TT_METAL_DPRINT_{name}"):
        open_device(dprint=True)
