"""Damaged cache entries, saved reports, op CSVs and .npy files are read, or are refused."""

import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.command import ttc
from support.cpp import compile_kernel, install, needs_gcc
from support.fuzzing import NUMBERS, accepts, fuzz, mangled_bytes, mangled_json, mangled_text
from support.projects import build

pytestmark = pytest.mark.usefixtures("project")

OPS = """\
OP CODE,ATTRIBUTES,COMPUTE KERNEL HASH,TENSIX DM 0 MAX KERNEL SIZE [B],TRISC 1 MAX KERNEL SIZE [B]
Sdpa,"{'a': 1; 'b': 2}",['sdpa/1/'],4,4
Ring,,['ring/5/'; 'ring/6/'],3500,3566.0
"""
COPY = """\
import ttc


@ttc.kernel
def idle(a: ttc.Tensor, b: ttc.Tensor[ttc.i32]):
    @ttc.reader
    def load():
        pass
"""


def test_damage_to_any_file_of_the_cache_changes_no_build(store, tmp_path):
    right = build("kernel.py")
    whole = shutil.copytree(store.folder, tmp_path / "whole")
    files = sorted(path.relative_to(whole) for path in whole.rglob("*") if path.is_file())

    def case(rng):
        shutil.rmtree(store.folder)
        shutil.copytree(whole, store.folder)
        kind = rng.choice(sorted({file.parent for file in files}))
        path = store.folder / rng.choice([file for file in files if file.parent == kind])
        data = path.read_bytes() or b"."
        path.unlink()
        rng.choice(
            [
                *(path.mkdir, path.touch, lambda: os.mkfifo(path), lambda: path.symlink_to(path)),
                *(lambda: path.write_bytes(mangled_bytes(rng, data)), lambda: None),
            ]
        )()
        accepts("cache", *rng.choice(["ls", "stats", "why kernel.py", "prune"]).split())
        accepts("cache", "verify")
        found = build("kernel.py")
        assert found["elfs"] == right["elfs"]
        return found["cached"]

    fuzz(12, case)


def test_a_variant_of_the_wrong_shape_with_a_right_checksum(store):
    key = build("kernel.py")["key"]
    item, other = store.read("variants", key), "f" * len(key)
    commands = ["ls", "ls --sort headroom", "ls --sort bytes", "stats", "why kernel.py -D N=5"]
    commands = [f"cache {words}" for words in commands]

    def case(rng):
        store.put("variants", other, item._replace(record=mangled_json(rng, item.record)))
        as_json = rng.choice([(), ["--json"]])
        assert accepts(*rng.choice(commands).split(), *as_json)
        if rng.random() < 0.05:
            accepts("cache", "verify", "--rebuild")
        return accepts(*rng.choice(["cache show", "size --by core"]).split(), other, *as_json)

    fuzz(40, case)


@pytest.fixture
def metal_cache(project):
    install(compile_kernel(project.root / "cpp"), project.root / "cache/1/kernels/sdpa/1")
    project.write({"ttc.toml": "[gate]\nmax-growth = '1%'\n", "ops.csv": OPS})
    return "gate", "--metal", "cache", "--ops", "ops.csv", "--markdown", "report.md"


@needs_gcc
def test_a_saved_report_of_the_wrong_shape(metal_cache):
    report = ttc(*metal_cache, "--json").json

    def case(rng):
        changed = mangled_json(rng, report)
        if rng.random() < 0.6:
            row = rng.choice(report["rows"])
            read = {name: row[name] for name in ("kernel", "name", "used", "file")}
            changed = report | {"rows": [mangled_json(rng, read)]}
        Path("saved.json").write_text(json.dumps(changed))
        return accepts(*metal_cache, "--metal-base", "saved.json", *rng.choice([(), ["--json"]]))

    fuzz(50, case)


@needs_gcc
def test_a_damaged_op_csv(metal_cache):
    def case(rng):
        Path("ops.csv").write_text(mangled_text(rng, OPS), rng.choice(["utf-8", "utf-16"]))
        return accepts(*metal_cache, *rng.choice([(), ["--json"]]))

    fuzz(50, case)


def test_a_damaged_or_unusual_npy_file(project):
    project.write({"idle.py": COPY})
    np.save("a.npy", np.ones((2, 3)))
    run = "run", "idle.py", "--backend", "sim", "--arg"  # ttsim maps more memory than the cap
    assert accepts(*run, "a=a.npy")  # the simulator may have to compile
    types = ["<f4", ">f8", "<f2", "<f16", "<i8", ">u8", "?", "c8", "V2", "V0", "S3", "U1", "M8[s]"]
    types += ["m8[s]", "O", [("a", "<f4")], [("a", "V2")], ("<f4", (2,))]

    def case(rng):
        shape = rng.choices([1, 2, 3, 33] * 9 + NUMBERS, k=rng.choice([0, 1, 2, 2, 3, 9, 70]))
        fields = {"descr": rng.choice(types), "fortran_order": rng.random() < 0.3}
        header = io.BytesIO()
        np.lib.format.write_array_header_2_0(header, fields | {"shape": tuple(shape)})
        data = header.getvalue() + rng.randbytes(rng.choice([0, 1 << 16, 1 << 16]))
        Path("a.npy").write_bytes(mangled_bytes(rng, data, 0, 80) if rng.random() < 0.2 else data)
        return accepts(*run, f"{rng.choice('ab')}=a.npy")

    fuzz(30, case)
