"""What is particular to ttsim, tt-umd and wolfpine."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import ttc
from support.backends import needs_ttsim
from support.launching import line_of, raises, whole_numbers
from ttc import Ptr, Tensor, u32
from ttc.abi.archs import ARCHS
from ttc.kernels.add import add
from ttc.runtime.backends.ttsim import find_library


def test_a_launch_on_two_cores_of_wolfpine(open_device, arch):
    device, array = open_device(arch, "wolfpine"), whole_numbers((32, 64))
    a, out = device.tensor(array, ttc.bf16), device.empty(array.shape, shard="width", grid=(2, 1))
    add[2, 1](a, a, out)
    np.testing.assert_array_equal(out.numpy(), 2 * array)


@ttc.kernel
def reckless(kept: Tensor, address: int):
    @ttc.reader
    def load():
        print("last words")
        ttc.metal.waypoint("LAST")  # the waypoint
        Ptr[u32](address)[0] = 1


@needs_ttsim
def test_a_ttsim_exit_becomes_a_fault_with_prints_waypoints_and_tensors(open_device, arch, capsys):
    device = open_device(arch, "ttsim", watcher=True, dprint=True)
    kept = device.tensor([3.0])
    reckless(kept, 0x40000)
    waypoint = f":{line_of(__file__, '# the waypoint')}"
    with raises(
        "E0802", "ttsim stopped at clock", "ncrisc last passed waypoint LAST", waypoint
    ) as caught:
        reckless(kept, 0x7000000)
    assert caught.value.status == 3
    assert capsys.readouterr().out.count("last words") == 2
    assert kept.numpy().item() == 3


@needs_ttsim
def test_endless_tensix_work_meets_the_wall_time_limit(open_device):
    @ttc.kernel
    def endless():
        @ttc.compute
        def work():
            while True:
                ttc.metal.tile_regs_acquire()
                ttc.metal.fill_tile(0, 1.0)
                ttc.metal.tile_regs_commit()
                ttc.metal.tile_regs_wait()
                ttc.metal.tile_regs_release()

    with raises("E0", "in 0.5 s") as caught:
        open_device(backend="ttsim", timeout=0.5).launch(endless)
    assert caught.value.status == 3


@needs_ttsim
def test_the_other_chips_library_is_refused(monkeypatch, tmp_path):
    (tmp_path / "libttsim.so").symlink_to(find_library(ARCHS["blackhole"].chip))
    monkeypatch.setenv("TT_METAL_SIMULATOR", str(tmp_path / "libttsim.so"))
    with raises("E0801", "does not simulate wormhole"):
        ttc.open_device("wormhole")


def test_a_missing_or_broken_library_is_explained(monkeypatch, tmp_path):
    monkeypatch.delenv("TT_METAL_SIMULATOR", raising=False)
    with raises("E0801", "TT_METAL_SIMULATOR is not set"):
        ttc.open_device(backend="ttsim")
    monkeypatch.setenv("TT_METAL_SIMULATOR", str(tmp_path / "libttsim_wh.so"))
    with raises("E0801", "no ttsim library", "libttsim_bh.so"):
        ttc.open_device("blackhole")
    (tmp_path / "libttsim_wh.so").write_text("not a library")
    with raises("E0801", "did not start"):
        ttc.open_device()


@needs_ttsim
@pytest.mark.skipif(not find_spec("tt_umd"), reason="tt-umd is not installed")
def test_umd_over_ttsim(arch, tmp_path):
    """In a process of its own, since the driver loads ttsim into whoever calls it."""
    wolfpine = pytest.importorskip("framework", reason="wolfpine supplies the chip's descriptor")
    shutil.copy(Path(wolfpine.__path__[0], "sim", arch, "soc_descriptor.yaml"), tmp_path)
    library = shutil.copy(find_library(ARCHS[arch].chip), tmp_path)
    array = whole_numbers((64, 96))
    np.save(tmp_path / "a.npy", array)
    options = f"--arch {arch} --backend umd --arg a=a.npy --arg b=a.npy"
    options += " --arg out=64x96 --save out=out.npy"
    command = [sys.executable, "-m", "ttc", "run", "ttc.kernels.add", *options.split()]
    environment = os.environ | {"TT_METAL_SIMULATOR": library}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=120)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), 2 * array)


def test_umd_without_the_driver(monkeypatch):
    monkeypatch.setitem(sys.modules, "tt_umd", None)
    with raises("E0801", "pip install tt-umd"):
        ttc.open_device(backend="umd")


FORKING = """
import os, sys
import ttc
from ttc.kernels.add import add

with ttc.open_device(backend=sys.argv[1]) as device:
    a = device.tensor([1.0])
    add(a, a, a)
    if os.fork() == 0:
        try:
            add(a, a, a)
            print("child", a.numpy())
        except ttc.Error as error:
            print("child", error.diagnostic.code)
        sys.exit()
    os.wait()
    add(a, a, a)
    print("parent", a.numpy())
"""


def test_a_forked_child_cannot_change_its_parents_tensors(backend):
    command = [sys.executable, "-c", FORKING, backend]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert shown == f"child {'[4.]' if backend == 'sim' else 'E0824'}\nparent [4.]\n"
