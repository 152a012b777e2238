"""The machine code serves the next process, and no cache, however broken, stops a run."""

import errno
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ttc.cache import eviction, store
from ttc.sim.accounting import charging
from ttc.sim.compiled import code_cache, compiler
from ttc.sim.entry import enter

load = code_cache.load.__wrapped__


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """An empty cache, and a compiler that only counts its calls and hands out the real code."""
    code_cache.load(enter)
    program = code_cache._fetch(store.Store(code_cache.user_cache_dir("ttc")), code_cache._key())
    calls = []

    def compile_program(entry):
        calls.append(entry)
        time.sleep(0.1)
        return program

    monkeypatch.setattr(compiler, "compile_program", compile_program)
    monkeypatch.setattr(code_cache, "user_cache_dir", lambda _: str(tmp_path / "cache"))
    return calls


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache" / store.FOLDER / code_cache.KIND


def test_the_next_process_loads_it_in_silence_and_without_numba():
    code_cache.load(enter)
    code = "import sys, ttc; ttc.open_device('wormhole').close(); print('numba' in sys.modules)"
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (child.stdout, child.stderr) == ("False\n", "")


def test_a_copy_reuses_it_until_a_file_changes(compiles, tmp_path, monkeypatch, capsys):
    load(enter)
    copy = shutil.copytree(code_cache._SOURCES, tmp_path / "sim", copy_function=shutil.copyfile)
    monkeypatch.setattr(code_cache, "_SOURCES", copy)
    load(enter)
    assert len(compiles) == 1
    with (copy / "tensix" / "floats.py").open("a") as file:
        file.write("ONE = 0\n")
    load(enter)
    assert len(compiles) == capsys.readouterr().err.count("compiling the simulator") == 2


def test_a_constant_from_another_package_is_part_of_the_key(compiles, monkeypatch):
    load(enter)
    monkeypatch.setattr(charging, "MAX_PAUSES", 32)
    load(enter)
    assert len(compiles) == 2


def test_another_processor_gets_its_own(compiles, monkeypatch):
    load(enter)
    monkeypatch.setattr(code_cache, "processor", lambda: {"cpu": "another"})
    load(enter)
    assert len(compiles) == 2


@pytest.mark.parametrize("pattern", ["*.o", "*.json"])
def test_a_damaged_file_is_replaced(compiles, folder, pattern):
    load(enter)
    (path,) = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[:-9] + bytes(9 * [1]))
    load(enter)
    load(enter)
    assert len(compiles) == 2


def test_of_several_at_once_one_compiles(compiles, folder):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(load, 3 * [enter]))
    assert len(compiles) == 1
    assert sorted(path.suffix for path in folder.iterdir()) == [".json", ".o"]


def test_code_that_others_could_have_written_is_not_run(compiles, folder, capsys):
    load(enter)
    folder.chmod(0o775)
    load(enter)
    assert len(compiles) == 2
    assert "other users can write there" in capsys.readouterr().err


def test_a_folder_that_cannot_be_made_is_a_warning(compiles, tmp_path, capsys):
    (tmp_path / "cache").touch()
    load(enter)
    assert "(Not a directory); XDG_CACHE_HOME moves it" in capsys.readouterr().err


def test_a_full_disk_is_a_warning(compiles, monkeypatch, capsys):
    def write(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(store, "write_atomically", write)
    load(enter)
    assert "(No space left on device)" in capsys.readouterr().err


def test_the_cache_commands_verify_and_clear_it(compiles, folder, tmp_path):
    load(enter)
    next(folder.glob("*.o")).write_bytes(b"")
    cache = store.Store(tmp_path / "cache")
    assert [eviction.damage(cache, held) for held in eviction.holdings(cache)] == [
        "host.o fails its checksum"
    ]
    eviction.clear(cache)
    assert not folder.parent.exists()
