"""Kernel files as people write and save them: imports, host code, encodings, sweeps."""

import runpy

import pytest

import ttc
from support.command import ttc as command
from ttc.frontend.consts import variants
from ttc.frontend.kernels import find_kernels
from ttc.frontend.sources import Sources

KERNEL = """\
import ttc
from ttc import Const, Ptr, u32
@ttc.sweep(
    N=[1, 2],
)
@ttc.kernel
def k(n: int, *, N: Const[int] = 1):
    @ttc.reader
    def load():
# a comment in column 0, with an é
        for i in range(n):
            Ptr[u32](0x40000)[i] = N
"""
SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "coding line": lambda text: text.replace("# -", "# coding: latin-1").encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
    "form feed": lambda text: text.replace("column 0", "column\f0\u2028").encode(),
}


def binaries(folder, data):
    folder.mkdir()
    (folder / "k.py").write_bytes(data)
    (variant,) = ttc.build(folder / "k.py").variants
    return {core: image.binary for core, image in variant.cores.items()}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_gives_the_same_elfs_and_lines(tmp_path, way):
    text = "# -\n" + KERNEL
    assert binaries(tmp_path / "saved", SAVED[way](text)) == binaries(
        tmp_path / "clean", text.encode()
    )
    (tmp_path / "k.py").write_bytes(SAVED[way](text.replace("= N\n", "= M\n")))
    (problem,) = command("build", tmp_path / "k.py", "--json").json["diagnostics"]
    assert (problem["code"], problem["line"]) == ("E0201", 13)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (KERNEL.encode("utf-16"), "UTF-16"),
        (KERNEL.encode("latin-1"), "not valid utf-8"),
        (b"x = 1\n\0", "zero byte"),
        (b"# coding: klingon\n", "klingon"),
        (b"x = 1\n" * 200_000, "limit"),
        (b"x = " + b"(" * 500 + b")" * 500, "nested"),
        (b"x = 1" + b"+1" * 100_000, "limit"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_file_that_cannot_be_parsed_gets_a_plain_error(tmp_path, data, says):
    (tmp_path / "k.py").write_bytes(data)
    status, _, err = command("build", tmp_path / "k.py")
    assert (status, says in err, "k.py" in err) == (2, True, True), err


def test_building_never_runs_the_file_or_what_it_imports(tmp_path):
    touch = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    (tmp_path / "helpers.py").write_text(f"{touch}BASE = 0x40000\n")
    host = f"import numpy, pytest\n{touch}@pytest.mark.skip\ndef test_it():\n    raise SystemExit\n"
    kernel = KERNEL.replace("0x40000", "BASE")
    (tmp_path / "k.py").write_text(f"from helpers import BASE\n{kernel}{host}")
    assert ttc.build(tmp_path / "k.py").ok
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("from near import BASE", "BASE"),
        ("from near import *", "BASE"),
        ("import near as n2", "n2.BASE"),
        ("from .near import BASE", "BASE"),
        ("from . import near", "near.BASE"),
        ("from ..common.where import BASE as B", "B"),
        ("import common.where", "common.where.BASE"),
        ("from common import where", "where.BASE"),
        ("from package import BASE", "BASE"),
        ("from package import inner", "inner.BASE"),
    ],
)
def test_imports_resolve_from_the_files_folder_and_then_the_root(tmp_path, statement, name):
    for path in ("ops/near.py", "common/where.py", "package/inner.py", "near.py", ".git/HEAD"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(
            "BASE = 0x50000\n" if path == "near.py" else "BASE = 0x40000\n"
        )
    (tmp_path / "package/__init__.py").write_text("from . import inner\nfrom .inner import BASE\n")
    path = tmp_path / "ops/k.py"
    path.write_text(f"{statement}\n{KERNEL.replace('0x40000', name)}")
    (variant,) = ttc.build(path).variants
    assert (
        variant.cores["ncrisc"].binary
        == binaries(tmp_path / "plain", f"\n{KERNEL}".encode())["ncrisc"]
    )


def test_a_callback_sees_a_module_as_far_as_it_has_run(tmp_path):
    (tmp_path / "helpers.py").write_text("def call(function):\n    return function()\n")
    (tmp_path / "k.py").write_text(
        "import helpers, ttc\nN = 1\nEARLY = helpers.call(lambda: N)\nN = 2\n"
        "@ttc.kernel\ndef k():\n    assert (EARLY, helpers.call(lambda: N)) == (1, 2)\n"
    )
    assert ttc.build(tmp_path / "k.py").ok


def test_a_module_that_host_code_patches_is_refused(tmp_path):
    (tmp_path / "helpers.py").write_text("BASE = 0x40000\n")
    kernel = KERNEL.replace("0x40000", "helpers.BASE")
    (tmp_path / "k.py").write_text(f"import helpers\nhelpers.BASE += 64\n{kernel}")
    (problem,) = ttc.build(tmp_path / "k.py").diagnostics
    assert (problem.code, problem.span.line) == ("E0106", 2)


def test_marking_a_library_function_leaves_the_next_build_alone(tmp_path):
    def text(share):
        kernel = KERNEL.replace("range(n)", "(len(share(n)), len(share(n + 1)))")
        (tmp_path / "k.py").write_text(f"{kernel}share = {share}\n")
        return ttc.build(tmp_path / "k.py").variants[0].cores["ncrisc"].text

    before = text("ttc.my_share")
    assert text("ttc.func(ttc.my_share, inline=False)") != before
    assert text("(ttc.my_share)") == before


@pytest.fixture
def swept(tmp_path):
    (tmp_path / "k.py").write_text(
        "import ttc\nfrom ttc import Const, Format, bf16\n"
        "@ttc.sweep(A=[1, 2], F=[bf16, ttc.i32])\n@ttc.sweep(A=[2, 9])\n@ttc.kernel\n"
        "def k(*, A: Const[int] = 0, F: Const[Format] = bf16, S: Const[float] = 1,\n"
        "      B: Const[bool] = False, T: Const[tuple] = (1, 2)): pass\n"
    )
    return find_kernels(Sources(tmp_path / "k.py"))[0]


def test_a_sweep_is_a_product_and_stacked_sweeps_add(swept):
    def points(pinned, sweep=True):
        return [(each["A"], each["F"]) for each in variants(swept, pinned, sweep)]

    assert points({}) == [(1, "bf16"), (1, "i32"), (2, "bf16"), (2, "i32"), (9, "bf16")]
    assert points({"A": "0x10"}) == [(16, "bf16"), (16, "i32")]
    assert points({"F": ttc.fp32}, sweep=False) == [(0, "fp32")]


def test_defines_are_read_as_their_types(swept):
    (consts,) = variants(swept, {"F": "ttc.BFP8", "S": "1e-3", "B": "true", "T": "3, 4"}, False)
    assert consts == {"A": 0, "F": "bfp8", "S": 0.001, "B": True, "T": (3, 4)}
    assert variants(swept, consts, False) == (consts,)


@pytest.mark.parametrize(
    "pinned", [{"A": "two"}, {"A": 1.5}, {"A": "2**9"}, {"F": "fp8"}, {"B": 2}, {"a": 1}]
)
def test_a_wrong_define_is_refused(swept, pinned):
    with pytest.raises(ttc.Error, match="E0112"):
        variants(swept, pinned, False)


def test_buffers_are_named_after_their_variables(tmp_path):
    (tmp_path / "k.py").write_text(
        "import ttc\nfrom ttc import CB, bf16\n"
        "def make():\n    return CB(bf16)\n"
        "@ttc.kernel\ndef k():\n"
        "    a, b = CB(bf16), CB(bf16)\n"
        "    ring = [CB(bf16) for _ in range(2)]\n"
        "    made = make()\n"
    )
    (variant,) = ttc.build(tmp_path / "k.py").variants
    assert [buffer.name for buffer in variant.interface.buffers] == [
        "a",
        "b",
        "ring",
        "ring[1]",
        "made",
    ]


def test_constants_keep_their_types_and_a_star_import_works_on_the_host_too(tmp_path):
    source = (
        "from ttc import *\n"
        "@kernel\ndef k(*, N: Const[u8] = 1, F: Const[Format] = bf16):\n"
        "    assert N + 1 == 0 and F is i32 and F == i32\n"
    )
    (tmp_path / "k.py").write_text(source)
    assert ttc.build(tmp_path / "k.py", consts={"N": 255, "F": ttc.i32}).ok
    assert not ttc.build(tmp_path / "k.py", consts={"N": 254, "F": ttc.i32}).ok
    assert runpy.run_path(tmp_path / "k.py")["k"].__name__ == "k"
