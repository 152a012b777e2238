"""The store under damage, pressure and company."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.command import ttc
from support.projects import build, elfs, own_cache
from ttc import bf16
from ttc.cache.eviction import evictions, holdings
from ttc.cache.keys import digest, key_of
from ttc.cache.store import Item, Store
from ttc.kernels.add import add

KEYS = [digest(bytes([n])) for n in range(40)]
KILLED_AT_A_RENAME = """
import os, signal, sys
from ttc.cli.main import main

renames, replace = iter(range(int(sys.argv[1]), -1, -1)), os.replace
os.replace = lambda *paths: replace(*paths) if next(renames) else os.kill(os.getpid(), 9)
main(["build", "kernel.py"])
"""
# The uncached build also does the imports, so the forks reach the cache together.
AT_ONCE = """
import contextlib, json, multiprocessing, sys
from ttc.cli.main import main

def build(name, words):
    with open(f"{name}.json", "w") as report, contextlib.redirect_stdout(report):
        main(["build", "kernel.py", "--json", "-o", f"out-{name}", *words])

variants = json.loads(sys.argv[1])
build("uncached", [*variants[-1], "--no-cache"])
for job in enumerate(variants):
    multiprocessing.get_context("fork").Process(target=build, args=job).start()
"""


def size_of(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def test_labels_and_values_cannot_run_together():
    mappings = [{"ab": "c"}, {"a": "bc"}, {"a": "", "b": "c"}, {"a": "1:b1:c"}, {"a": "b", "": "c"}]
    assert len(set(map(key_of, mappings))) == len(mappings)


def test_a_manifest_is_json_and_only_valid_under_its_own_key(tmp_path):
    store = Store(str(tmp_path))
    item = Item({"answer": 42}, {"code.o": b"bytes"})
    store.put("objects", KEYS[0], item)
    assert json.loads(Path(store.path("objects", KEYS[0])).read_text())["record"] == item.record
    assert store.get("objects", KEYS[0]) == item
    for name in ("json", "code.o"):
        os.rename(store.path("objects", KEYS[0], name), store.path("objects", KEYS[1], name))
    assert store.get("objects", KEYS[1]) is None


def test_the_least_recently_used_goes_first(tmp_path):
    store = Store(str(tmp_path), cap=100_000)
    for age, key in enumerate(KEYS):
        store.put("variants", key, Item({}, {"brisc.elf": bytes(10_000)}))
        for name in ("json", "brisc.elf"):
            os.utime(store.path("variants", key, name), (age, age))
        assert store.get("variants", KEYS[0])
        assert size_of(tmp_path) <= store.cap
    kept = {held.key for held in holdings(store)}
    assert len(kept) > 5 and kept == {KEYS[0], *KEYS[1 - len(kept) :]}
    assert set(evictions(store)) == set(KEYS) - kept


def test_a_lost_tally_is_counted_again_and_one_huge_item_evicts_nothing(tmp_path):
    store = Store(str(tmp_path), cap=100_000)
    for key in KEYS[:15]:
        store.put("variants", key, Item({}, {"brisc.elf": bytes(10_000)}))
        os.unlink(Path(store.folder, "tally"))
        assert size_of(tmp_path) <= store.cap
    before = sorted(holdings(store))
    assert not store.put("variants", KEYS[-1], Item({}, {"brisc.elf": bytes(200_000)}))
    assert sorted(holdings(store)) == before


@pytest.mark.parametrize("renames", [0, 17])
def test_a_build_killed_midway_is_repaired(project, store, renames, tmp_path, monkeypatch):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, str(renames)])
    assert killed.returncode == -signal.SIGKILL
    assert ttc("cache", "verify").status == 0
    assert not build("kernel.py")["cached"]
    repaired = build("kernel.py")
    own_cache(tmp_path / "empty", monkeypatch)
    assert repaired["elfs"] == build("kernel.py")["elfs"]


def test_every_file_truncated_in_turn_is_found_and_repaired(project, store):
    right = build("kernel.py")
    kinds = ("plans", "recipes", "variants", "firmware")
    for held in list(holdings(store, kinds)):
        for path in map(Path, sorted(held.paths)[:2] + list(held.paths[:1])):
            if path.suffix != ".hits":
                whole = path.read_bytes()
                path.write_bytes(whole[: len(whole) // 2])
                assert [d["key"] for d in ttc("cache", "verify", "--json").json["damaged"]] == [
                    held.key
                ]
                assert build("kernel.py")["elfs"] == right["elfs"]
                assert ttc("cache", "verify").status == 0


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)
FIELDS = ["kernel", "file", "arch", "consts", "options", "inputs", "bytes", "limits", "linked"]


@settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(field=st.sampled_from(FIELDS), value=JSON, noise=st.binary(max_size=80))
def test_no_foreign_entry_breaks_a_command(project, store, field, value, noise):
    """Other versions of ttc share the folder, so a checksum does not vouch for a record's shape."""
    item = store.read("variants", build("kernel.py")["key"])
    store.put("variants", KEYS[0], item._replace(record=item.record | {field: value}))
    store.put("variants", KEYS[1], Item(value, {}))
    Path(store.path("variants", KEYS[2])).write_bytes(noise)
    Path(store.folder, "evictions").write_bytes(noise)
    for words in ("ls", "stats", "why kernel.py -D N=1", f"show {KEYS[0]}", "verify"):
        assert ttc("cache", *words.split()).status in (0, 2)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_cache_warns_once_and_builds(project, store, monkeypatch, code):
    def refuse(path, _):
        raise OSError(code, os.strerror(code), path)

    right = build("kernel.py", "--no-cache")
    with monkeypatch.context() as patch:
        patch.setattr("ttc.cache.store.write_atomically", refuse)
        outcome = ttc("build", "kernel.py", "--sweep", "--json")
    (warning,) = outcome.json["diagnostics"]
    assert (outcome.status, warning["severity"]) == (0, "warning")
    assert os.strerror(code) in warning["message"]
    assert elfs(outcome.json["variants"][0]) == right["elfs"]


def test_a_newer_format_beside_ours_is_neither_read_nor_deleted(project, store):
    build("kernel.py")
    newer = Path(store.folder).rename(Path(store.root, "ttc-v2"))
    size = size_of(newer)
    assert ttc("cache", "ls", "--json").json["entries"] == []
    assert ttc("cache", "clear").status == 0 and size_of(newer) == size


def test_a_cache_folder_that_cannot_exist_warns_and_builds(project, monkeypatch):
    monkeypatch.setenv("TTC_CACHE_DIR", "helpers.py/cache")
    outcome = ttc("build", "kernel.py")
    assert outcome.status == 0 and "warning[E0621]" in outcome.err


def test_a_launch_warns_of_a_cache_that_it_cannot_write(project, monkeypatch, open_device):
    monkeypatch.setenv("TTC_CACHE_DIR", "helpers.py/cache")
    with pytest.warns(UserWarning, match="cannot be written"):
        device = open_device()
        x, out = device.tensor(np.ones((32, 32)), bf16), device.empty((32, 32))
        add(x, x, out)
    assert (out.numpy() == 2).all()


def build_at_once(variants):
    """A process for each list of words. Their ELFs, and before them those of an uncached build."""
    subprocess.run([sys.executable, "-c", AT_ONCE, json.dumps(variants)], check=True)
    names = ("uncached", *range(len(variants)))
    reports = [json.loads(Path(f"{name}.json").read_text()) for name in names]
    assert all(report["ok"] and not report["diagnostics"] for report in reports), reports
    return [elfs(report["variants"][0]) for report in reports]


def test_sixteen_processes_on_one_cold_cache_agree(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TTC_CACHE_DIR", str(tmp_path / "cold"))
    uncached, *built = build_at_once([[]] * 16)
    assert built == [uncached] * 16
    assert ttc("cache", "verify").status == 0
    assert len(ttc("cache", "ls", "--json").json["entries"]) == 1


def test_a_tiny_cap_holds_while_processes_build_and_prune(project, store, monkeypatch):
    monkeypatch.setenv("TTC_CACHE_SIZE", "24K")
    pruning = "from ttc.cli.main import main\nimport time\nwhile True:\n"
    pruning += "    assert main(['cache', 'prune', '--max-size', '1K']) == 0; time.sleep(0.05)"
    with subprocess.Popen([sys.executable, "-c", pruning], stdout=subprocess.DEVNULL) as pruner:
        try:
            uncached, *built = build_at_once([["-D", f"N={n}"] for n in range(3)])
            assert pruner.poll() is None
        finally:
            pruner.kill()
    assert built[2] == uncached
    assert size_of(store.root) <= 24 * 1024
