"""What is a hit, what is rebuilt on a miss, and what `ttc cache why` says of it."""

import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import ttc as package
from support.command import ttc
from support.projects import HELPERS, KERNEL, build, imports_of, in_new_process, own_cache
from ttc.cache import keys
from ttc.cache.entries import entries
from ttc.cache.eviction import holdings
from ttc.link.reader import read_executable
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.source import Target

pytestmark = pytest.mark.usefixtures("project", "store")

HEAVY = {
    "llvmlite.binding",
    "ttc.codegen.llvm",
    "numpy",
    "rich",
    "lark",
    "jinja2",
    "elftools",
    "numba",
}
SCRIPT = """
ENTRY(kernel_main)
SECTIONS {
  .text __text_origin : { *(.text.kernel_main) *(.text .text.*) . += 16; }
  .data __data_origin : AT(ADDR(.text) + SIZEOF(.text)) { *(.rodata* .data* .sdata*) }
  .bss : { *(.bss* .sbss*) }
}
"""
FLIPS = [
    "--arch blackhole",
    "-D N=2",
    "--profile all",
    "--profile fill",
    "--profile all --profile-sync",
    "--watcher",
    "--dprint",
    "--roll kernel.py:15",
    "--outline scale",
    "--limit ncrisc.text=9K",
    "--linker-script own.ld",
]


def why(*words):
    return ttc("cache", "why", "kernel.py", *words).out


def objects(store):
    return {held.key for held in holdings(store, ("objects",))}


def test_each_option_flipped_in_turn_gives_the_uncached_bytes(project, tmp_path, monkeypatch):
    project.write({"own.ld": SCRIPT})
    seen = [build("kernel.py")["elfs"]]
    for number, words in enumerate(map(str.split, FLIPS)):
        first, again = build("kernel.py", *words), build("kernel.py", *words)
        assert (first["cached"], again["cached"]) == (False, True), words
        with monkeypatch.context() as patch:  # as --no-cache, without building firmware each time
            own_cache(tmp_path / f"empty{number}", patch)
            assert again["elfs"] == build("kernel.py", *words)["elfs"], words
        assert again["elfs"] not in seen, words
        seen.append(again["elfs"])
    project.edit("own.ld", "+= 16", "+= 32")
    assert build("kernel.py", "--linker-script", "own.ld")["elfs"] not in seen


def test_two_files_of_one_name_do_not_meet(project):
    project.write({"other/kernel.py": KERNEL, "other/helpers.py": HELPERS.replace("4", "6")})
    here, there = build("kernel.py"), build("other/kernel.py")
    assert here["elfs"] != there["elfs"] == build("other/kernel.py", "--no-cache")["elfs"]
    assert build("kernel.py") == here | {"cached": True}


@pytest.mark.parametrize(
    ("file", "old", "new", "reason", "core"),
    [
        ("helpers.py", "BLOCK = 4", "BLOCK = 8", "helpers.py: BLOCK 4 -> 8", "ncrisc"),
        ("helpers.py", "x * 5", "x * 7", "helpers.py: scale() changed", "ncrisc"),
        ("kernel.py", "STEP = 3", "STEP = 9", "kernel.py: STEP 3 -> 9", "brisc"),
    ],
)
def test_an_edit_is_a_miss_that_why_names(project, store, file, old, new, reason, core):
    build("kernel.py")
    before = objects(store)
    project.edit(file, old, new)
    assert ": miss" in why() and f"    {reason}\n  the code differs on {core}\n" in why()
    assert not build("kernel.py")["cached"]
    assert len(objects(store) - before) == 1
    assert ": hit" in why() and "nearest older entry" in why() and reason in why()


def test_why_names_options_and_changes_nothing(store):
    assert "the cache has no build of this kernel" in why()
    build("kernel.py")
    before = sorted(holdings(store))
    assert "-D N 1 -> 2" in why("-D", "N=2")
    assert "--profile off -> fill@ncrisc" in why("--profile", "fill")
    (answer,) = ttc("cache", "why", "kernel.py", "--watcher", "--json").json["variants"]
    assert [d["text"] for d in answer["differences"]] == ["--watcher off -> on"]
    assert sorted(holdings(store)) == before


def test_why_tells_an_eviction_and_damage_from_an_edit(store):
    Path(build("kernel.py")["cores"]["brisc"]["elf"]).write_bytes(b"")
    assert ": damaged" in why()
    ttc("cache", "prune", "--max-size", "0")
    assert ": evicted" in why() and "by ttc cache prune" in why()


def test_a_comment_above_the_kernel_moves_the_lines_and_compiles_nothing(project, store):
    def line_of_zone():
        elf = build("kernel.py", "--profile", "fill")["elfs"]["ncrisc"]
        return read_executable(elf).notes.marks[0].line

    first, before = line_of_zone(), objects(store)
    project.write({"kernel.py": "# one\n# two\n" + KERNEL})
    assert "source lines moved" in why("--profile", "fill")
    assert (first, line_of_zone(), objects(store)) == (14, 16, before)


def test_constants_that_print_alike_do_not_meet(project):
    project.edit("kernel.py", "= 1):", "= 1, SCALE: ttc.Const[float] = 1.0):")
    builder = Builder()
    with np.printoptions(precision=2):
        for scale in (0.501, 0.502):
            consts = {"SCALE": np.array(scale)}
            assert package.build("kernel.py", consts=consts).variants[0].consts["SCALE"] == scale
            launched = builder.variant(Target("kernel.py"), Options(consts=consts))
            assert launched.consts["SCALE"] == scale


def test_host_code_is_no_input(project):
    build("kernel.py")
    project.write(
        {"kernel.py": KERNEL + "\nUNUSED = 1\nif __name__ == '__main__':\n    print(2)\n"}
    )
    assert build("kernel.py")["cached"]


def test_a_new_file_that_shadows_an_import_is_a_miss(project):
    project.git("init", "--quiet")
    project.write({"ops/kernel.py": KERNEL})
    from_root = build("ops/kernel.py")
    project.write({"ops/helpers.py": HELPERS.replace("4", "6")})
    assert build("ops/kernel.py")["elfs"] != from_root["elfs"]
    (project.root / "ops/helpers.py").unlink()
    assert build("ops/kernel.py") == from_root | {"cached": True}


def test_a_copied_checkout_is_a_hit_in_a_new_process_with_another_hash_seed(project, tmp_path):
    first = json.loads(in_new_process("build", "kernel.py", "--json", PYTHONHASHSEED="1").stdout)
    copy = shutil.copytree(project.root, tmp_path / "elsewhere" / "copy") / "kernel.py"
    again = json.loads(in_new_process("build", copy, "--json", PYTHONHASHSEED="2").stdout)
    assert again["variants"] == [first["variants"][0] | {"cached": True, "file": str(copy)}]
    assert build(copy, "--no-cache")["elfs"] == build("kernel.py")["elfs"]


def test_a_hit_and_a_relink_import_neither_the_front_end_nor_anything_heavy():
    miss = imports_of("build", "kernel.py")
    assert {"ttc.codegen.llvm", "ttc.frontend.lower"} <= miss and not miss & {
        "numpy",
        "rich",
        "elftools",
    }
    hit = imports_of("build", "kernel.py")
    assert not hit & {
        *HEAVY,
        "dataclasses",
        "ttc.frontend.sources",
        "ttc.pipeline.stages",
        "ttc.link.linker",
    }
    for words in (("--profile", "all"), ("--limit", "program=9K")):
        relink = imports_of("build", "kernel.py", *words)
        assert "ttc.link.linker" in relink and not relink & {*HEAVY, "ttc.frontend.sources"}


def test_per_op_timing_is_the_production_binary():
    assert build("kernel.py")["key"] == build("kernel.py", "--profile", "kernel")["key"]


def test_an_overflow_fails_on_a_hit_too():
    for cached in (False, True):
        assert build("kernel.py", "--limit", "brisc.text=4", status=1)["cached"] == cached
    done = in_new_process(
        "build", "kernel.py", "--limit", "brisc.text=4", "--json", PYTHONUNBUFFERED=""
    )
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (1, False)


def test_another_ttc_or_llvm_is_a_miss(monkeypatch):
    build("kernel.py")
    old = keys.toolchain()["llvmlite"]
    monkeypatch.setitem(keys.toolchain(), "llvmlite", "99.0")
    assert f"llvmlite {old} -> 99.0" in why()


def test_a_process_whose_ttc_has_changed_writes_nothing_more(project, store, monkeypatch):
    part = project.root / "part.py"
    part.write_text("old")
    monkeypatch.setitem(keys.PARTS, "part", (str(part),))
    monkeypatch.setattr(keys, "_RECHECK_SECONDS", 0)
    keys.toolchain()
    monkeypatch.setattr(keys, "_installation", cache(keys._Installation))
    build("kernel.py")
    before = {held.key for held in holdings(store)}
    for text, n in (("new", 2), ("old", 3)):  # by then it may have loaded the new
        part.write_text(text)
        assert build("kernel.py", "-D", f"N={n}")["ok"]
    assert {held.key for held in holdings(store)} == before and len(list(entries(store))) == 1


def test_every_module_that_a_build_runs_is_in_the_key_or_cannot_change_its_bytes():
    parts = [part.removesuffix(".py") for parts in keys.PARTS.values() for part in parts]
    harmless = ["__main__", "cli", "diagnostics", "cache"]
    covered = tuple(f"ttc.{part.replace('/', '.')}." for part in (*parts, *harmless))
    ours = {name for name in imports_of("build", "kernel.py") if name[:4] == "ttc."}
    assert "ttc.codegen.llvm" in ours
    assert {name for name in ours if not f"{name}.".startswith(covered)} == set()


def test_a_hundred_values_of_a_run_time_argument_are_one_build(store, open_device):
    @package.kernel
    def fill(out: package.Tensor[package.i32], value: int):
        cb = package.CB(package.i32, depth=1)

        @package.writer
        def save():
            with cb.reserve() as block:
                block.set_item(0, value)
            with cb.wait() as block:
                package.write(block, out, 0)

    device = open_device()
    out = device.tensor(np.zeros((32, 32), np.int32), package.i32)
    for value in range(100):
        fill(out, value)
        assert out.numpy()[0, 0] == value
    assert len(list(entries(store))) == 1
