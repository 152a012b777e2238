"""The gate on tt-metal's caches, filled by GCC."""

import pytest

from support.command import ttc
from support.cpp import KERNEL, compile_kernel, install, needs_gcc, readelf_sizes

pytestmark = [needs_gcc, pytest.mark.usefixtures("project")]

OPS = """\
OP CODE,COMPUTE KERNEL HASH,DATA MOVEMENT KERNEL HASH,TENSIX DM 0 MAX KERNEL SIZE [B],\
TENSIX COMPUTE 1 MAX KERNEL SIZE [B],IDLE ETH DM 0 MAX KERNEL SIZE [B]
Sdpa,['sdpa/1/'],['reader/7/'; 'reader/8/'],4,4,0
Ring,['ring/5/'],[],35000,35660.0,999
Signpost,,,,,
Total,,,35004,35664,999
"""


@pytest.fixture(scope="module")
def elfs(tmp_path_factory):
    longer = KERNEL.replace("step(*PORT);\n    }", "step(*PORT); step(*PORT); step(*PORT);\n    }")
    return {
        "small": compile_kernel(tmp_path_factory.mktemp("small")),
        "large": compile_kernel(tmp_path_factory.mktemp("large"), longer),
        "over": compile_kernel(tmp_path_factory.mktemp("over"), text=64),
    }


@pytest.fixture
def caches(project, elfs):
    project.write({"ttc.toml": "[gate]\nmax-growth = 16\n"})
    install(elfs["small"], project.root / "old/3072/kernels/sdpa/1")
    install(elfs["small"], project.root / "old/3072/kernels/gone/1")
    install(elfs["small"], project.root / "new/tt-metal-cache99/kernels/sdpa/1")
    return project.root / "new/tt-metal-cache99/kernels"


def gate(*words, status):
    outcome = ttc("gate", "--metal", *words, "--json")
    assert outcome.status == status, outcome.out
    return outcome.json


def row(report, kernel, name):
    return next(r for r in report["rows"] if (r["kernel"], r["name"]) == (kernel, name))


@pytest.mark.parametrize("base", ["old", "saved.json"])
def test_the_largest_variant_is_compared_with_a_cache_or_a_report(project, caches, elfs, base):
    project.write({"saved.json": ttc("gate", "--metal", "old", "--json").out})
    assert gate("new", "--metal-base", base, status=0)["removed"] == ["gone"]
    install(elfs["large"], caches / "sdpa/2")
    found = row(gate("new", "--metal-base", base, status=1), "sdpa", "trisc1.text")
    sizes = [readelf_sizes(elfs[name])[".text"] for name in ("small", "large")]
    assert [found[key] for key in ("base", "used", "limit", "verdict")] == [*sizes, 1024, "grew"]
    assert found["lines"][0]["label"].startswith("kernel.cpp:")


def test_the_bases_settings_and_the_branchs_waiver_apply(project, caches, elfs):
    project.branch()
    install(elfs["large"], caches / "sdpa/2")
    project.write({"ttc.toml": "[gate]\n"})
    gate("new", "--metal-base", "old", "--base", "main", status=1)
    project.commit("Grow\n\nSize-Waiver: needed")
    gate("new", "--metal-base", "old", "--base", "main", status=0)


def test_a_smaller_variant_over_its_own_limit_is_not_hidden(caches, elfs):
    install(elfs["large"], caches / "sdpa/2")
    install(elfs["over"], caches / "sdpa/3")
    assert row(gate("new", status=1), "sdpa", "trisc1.text")["verdict"] == "over"


def test_it_fails_closed(project, caches):
    for words in (["absent"], ["new", "--metal-base", "kernel.py"], ["new", "--ops", "kernel.py"]):
        assert gate(*words, status=2)["diagnostics"]
    for option in ("--ops", "--metal-base"):
        gate("new", option, "absent", "--markdown", "report.md", status=2)
        assert "cannot read absent" in (project.root / "report.md").read_text()
        (project.root / "report.md").unlink()
    (project.root / "empty").mkdir()
    assert "holds no tt-metal build" in gate("empty", status=2)["diagnostics"][0]["message"]
    (warning,) = gate("new", "--metal-base", "empty", status=0)["diagnostics"]
    assert "growth is not checked" in warning["message"]
    project.write({"newer.json": '{"schema": 2}', "own.json": ttc("gate", "--json").out})
    for base, cause in (("newer.json", "a newer ttc"), ("own.json", "not a report on a tt-metal")):
        assert cause in gate("new", "--metal-base", base, status=2)["diagnostics"][0]["message"]
    (caches / "sdpa/1/trisc0").mkdir()
    assert "no ELF for trisc0" in gate("new", status=2)["diagnostics"][0]["message"]


def test_program_is_checked_from_the_op_csv_or_shown_as_not_checked(project, caches, elfs):
    assert gate("new", status=0)["rows"][-1]["verdict"] == "not checked"
    assert "not checked" in ttc("gate", "--metal", "new").out
    install(elfs["small"], caches / "reader/7", ["ncrisc"])
    install(elfs["large"], caches / "reader/8", ["ncrisc"])
    project.write({"ops.csv": OPS})
    report = gate("new", "--ops", "ops.csv", status=1)
    stored = [readelf_sizes(elfs[name]) for name in ("small", "large")]
    assert row(report, "Sdpa", "program")["used"] == sum(s[".text"] + s[".data"] for s in stored)
    assert "Total" not in {r["kernel"] for r in report["rows"]}
    ring = row(report, "Ring", "program")
    assert (ring["used"], ring["limit"], ring["verdict"]) == (35008 + 35664, 70656, "over")
    assert "upper bound" not in ring["reason"]


def test_program_follows_the_devices_l1_base_and_says_when_it_is_only_a_bound(project, caches):
    project.write({"ops.csv": OPS.replace("['ring/5/']", "['ring/5/'; 'ring/6/']")})
    assert (
        "upper bound" in row(gate("new", "--ops", "ops.csv", status=1), "Ring", "program")["reason"]
    )
    roomier = gate("new", "--ops", "ops.csv", "--l1-base", 35168 + 71680, status=0)
    assert row(roomier, "Ring", "program")["limit"] == 71680
    overridden = "[gate]\nmax-slowdown = '1%'\n[gate.overrides.Ring]\nlimits.program = '70K'\n"
    project.write({"ttc.toml": overridden})
    assert "cycles are not checked" in gate("new", "--ops", "ops.csv", status=0)["notes"][1]


def inline(elf, folder, source):
    install(elf, folder)
    (folder / "chlkc_math.cpp").write_text(f"#define TRISC_MATH\nvoid kernel_main();\n{source}")


def test_inline_sources_are_told_apart_and_followed_by_the_name_they_give(project, caches, elfs):
    old, new = (x / "Kernel_Source_Code" for x in (project.root / "old/3072/kernels", caches))
    inline(elfs["small"], old / "1", "// one")
    inline(elfs["small"], new / "2", "// one")
    inline(elfs["large"], new / "3", "// another")
    report = gate("new", "--metal-base", "old", status=0)
    texts = [r for r in report["rows"] if r["name"] == "trisc1.text" and r["kernel"] != "sdpa"]
    assert sorted(r["base"] is None for r in texts) == [False, True]
    assert "#line" in report["notes"][-1]
    stats = ttc("cache", "stats", "new", "--json").json["kernels"]
    assert [kernel["variants"] for kernel in stats] == [1, 1, 1]

    inline(elfs["small"], old / "4", '#line 1 "ops/mine.cpp"\n')
    inline(elfs["large"], new / "5", '#line 1 "ops/mine.cpp"\n// edited')
    project.write({"ops.csv": "OP CODE,COMPUTE KERNEL HASH\nMine,Kernel_Source_Code/5/\n"})
    report = gate("new", "--metal-base", "old", "--ops", "ops.csv", status=1)
    assert row(report, "mine", "trisc1.text")["verdict"] == "grew"
    assert row(report, "Mine", "program")["used"] > 0


def test_dispatch_kernels_are_not_the_users(project, caches, elfs):
    install(elfs["small"], project.root / "old/3072/kernels/cq_dispatch/1")
    install(elfs["large"], caches / "cq_dispatch/1")
    source = caches / "cq_dispatch/1/kernel_includes.hpp"
    source.write_text('#include "/opt/tt_metal/impl/dispatch/kernels/cq_dispatch.cpp"')
    words = "new", "--metal-base", "old"
    report = gate(*words, status=0)
    assert "cq_dispatch" not in {r["kernel"] for r in report["rows"]} | {*report["removed"]}
    assert "tt-metal's own: cq_dispatch" in report["notes"][-1]
    assert row(gate(*words, "--limit", "trisc1.text=8", status=1), "cq_dispatch", "trisc1.text")

    project.write({"ttc.toml": '[gate.overrides."cq_*"]\nmax-growth = 16\n'})
    gate(*words, status=1)
    project.write({"ttc.toml": "[gate]\nmax-growth = 16\n"})
    source.write_text('#include "/home/ops/cq_dispatch.cpp"')
    gate(*words, status=1)
