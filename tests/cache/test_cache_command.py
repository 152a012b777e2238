"""`ttc cache ls`, `show`, `verify`, `prune`, `stats` and `clear`."""

import os
import re
from pathlib import Path

import pytest

from support.command import ttc
from support.cpp import compile_kernel, install, needs_gcc, readelf_sizes
from support.projects import build, used
from ttc.cache.eviction import holdings
from ttc.cache.store import Item
from ttc.sim.compiled import code_cache

pytestmark = pytest.mark.usefixtures("project", "store")


def listed(*words):
    return ttc("cache", "ls", *words, "--json").json["entries"]


def test_ls_shows_sizes_headroom_and_hits():
    for _ in range(3):
        variant = build("kernel.py", "--limit", "ncrisc.text=100")
    (entry,) = listed()
    assert (entry["kernel"], entry["consts"], entry["key"]) == ("count", {"N": 1}, variant["key"])
    assert entry["bytes"] == {core: x["text"] + x["data"] for core, x in variant["cores"].items()}
    assert (entry["headroom"], entry["hits"]) == (100 - used(variant, "ncrisc.text"), 2)
    row = rf"count\[N=1\] +wormhole +{variant['key'][:12]} .* ncrisc.text +2 +\d+[sm]\n"
    assert re.search(row, ttc("cache", "ls").out)


def test_ls_filters_and_sorts():
    fits = build("kernel.py")["key"]
    over = build("kernel.py", "--limit", "brisc.firmware=4", status=1)["key"]
    assert [entry["key"] for entry in listed("--sort", "headroom")] == [over, fits]
    assert [entry["key"] for entry in listed("--over")] == [over]
    assert len(listed("--kernel", "co*", "--arch", "wormhole")) == 2
    assert listed("--kernel", "add") == listed("--arch", "blackhole") == []


def test_show_labels_every_input():
    key = build("kernel.py", "--profile", "fill")["key"]
    inputs = ttc("cache", "show", key[:6], "--json").json["inputs"]
    expected = {"helpers.py: BLOCK": "4", "-D N": "1", "--profile": "fill@ncrisc"}
    assert expected.items() <= inputs.items()
    assert {"--arch", "--linker-script", "firmware", "llvmlite", "ttc compiler"} <= inputs.keys()
    assert re.search(r"helpers.py: BLOCK +4\n", ttc("cache", "show", key).out)
    ttc("cache", "prune", "--max-size", "0")
    assert "it was evicted" in ttc("cache", "show", key).err


def test_stats_names_the_argument_that_multiplies():
    for n in range(4):
        build("kernel.py", "-D", f"N={n}")
    build("kernel.py", "--profile", "all")
    assert "-D N (4 values), --profile (2 values)\n" in ttc("cache", "stats").out


def test_only_a_rebuild_finds_wrong_bytes_under_a_right_checksum(project, store):
    key = build("kernel.py", "--profile", "fill", "--roll", "kernel.py:15")["key"]
    assert "0 damaged; 1 rebuilt, 0 skipped" in ttc("cache", "verify", "--rebuild").out
    item = store.read("variants", key)
    store.put("variants", key, item._replace(files={**item.files, "brisc.elf": b"wrong"}))
    assert ttc("cache", "verify").status == 0
    found = ttc("cache", "verify", "--rebuild", "--delete")
    assert found.status == 2 and "a fresh build differs on brisc" in found.out
    assert not build("kernel.py", "--profile", "fill", "--roll", "kernel.py:15")["cached"]
    project.edit("helpers.py", "4", "5")
    assert "0 rebuilt, 1 skipped" in ttc("cache", "verify", "--rebuild").out


def test_prune_by_age_keeps_what_was_used_since(store):
    build("kernel.py", "-D", "N=5")
    kept = build("kernel.py")["key"]
    for path in (path for held in holdings(store) for path in held.paths):
        os.utime(path, (0, 0))
    build("kernel.py")
    assert ttc("cache", "prune", "--older-than", "7d", "--json").json["variants"] == 1
    assert [entry["key"] for entry in listed()] == [kept]


@pytest.mark.parametrize("words", ["clear", "prune --max-size 0"])
def test_only_what_ttc_wrote_is_deleted(project, monkeypatch, tmp_path, words):
    monkeypatch.setenv("TTC_CACHE_DIR", str(project.root))
    key = build("kernel.py")["key"]
    theirs = [f"variants/{key}.json", "ttc-v1/notes.txt", f"ttc-v1/variants/{key}.json.bak"]
    project.write(dict.fromkeys(theirs, "mine"))
    outside = Path(project.root / "ttc-v1/scripts").rename(tmp_path / "outside")
    (project.root / "ttc-v1/scripts").symlink_to(outside)
    assert ttc("cache", *words.split()).status == 0
    assert listed() == [] and any(outside.iterdir())
    assert all((project.root / name).exists() for name in [*theirs, "kernel.py", "helpers.py"])


def test_the_compiled_simulator_is_cleared_too(store):
    store.put(code_cache.KIND, "0" * 32, Item([], {"host.o": b"code"}))
    assert store.get(code_cache.KIND, "0" * 32)
    assert ttc("cache", "clear").status == 0 and not store.get(code_cache.KIND, "0" * 32)


def test_commands_on_an_absent_cache_succeed_and_make_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("TTC_CACHE_DIR", str(tmp_path / "absent"))
    for command in ("ls", "stats", "verify", "prune", "clear"):
        assert ttc("cache", command, "--json").json["ok"]
    assert not (tmp_path / "absent").exists()


@needs_gcc
def test_ls_and_stats_read_a_tt_metal_cache(tmp_path):
    elf, cache = compile_kernel(tmp_path / "source", text=1024), tmp_path / "metal"
    for folder in (
        "11/kernels/sdpa/1",
        "11/kernels/sdpa/2",
        "11/kernels/sdpa/3",
        "22/kernels/sdpa/1",
    ):
        install(elf, cache / folder)
    (cache / "11/kernels/broken/9/trisc1").mkdir(parents=True)

    sizes = readelf_sizes(elf)
    sdpa = listed(cache, "--kernel", "sdpa")
    assert [(x["bytes"], x["headroom"]) for x in sdpa] == [
        ({"trisc1": sum(sizes.values())}, 1024 - sizes[".text"])
    ] * 4
    assert "no ELF" in ttc("cache", "ls", cache).out
    assert re.search(
        r"sdpa +4 .*arguments.*\(3 values\), build key.*\(2", ttc("cache", "stats", cache).out
    )
