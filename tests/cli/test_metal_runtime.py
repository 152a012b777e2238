"""`--runtime metal`, in every command that has it. tests/ttnn_op holds the figures to ttnn's."""

import re
from pathlib import Path

import pytest

import ttc as package
from support.command import ttc
from support.overflowing import checked_fixes, squeezed
from support.projects import build, used
from ttc.size.report.views import LABELS

pytestmark = pytest.mark.usefixtures("project")
METAL = "kernel.py", "--runtime", "metal"


def test_the_runtime_and_its_address_are_in_the_key_and_the_cache_says_so(store):
    native, metal, moved = build("kernel.py"), build(*METAL), build(*METAL, "--l1-base", "0x20000")
    assert (native["runtime"], metal["runtime"]) == ("native", "metal")
    assert len({native["key"], metal["key"], moved["key"]}) == 3
    assert package.build("kernel.py", runtime="metal").variants[0].key == metal["key"]
    listed = ttc("cache", "ls", "--runtime", "metal", "--json").json["entries"]
    assert {entry["key"] for entry in listed} == {metal["key"], moved["key"]}
    assert re.search("--l1-base .*0x21000", ttc("cache", "why", *METAL, "--l1-base=0x21000").out)
    assert ttc("cache", "verify", "--rebuild", "--json").json["rebuilt"] == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("build --runtime metal --arch wormhole-2024", "has no runtime `metal`"),
        ("build --runtime ttnn", "there is no runtime called"),
        ("build --l1-base 0x20000", "add --runtime metal"),
        ("build --runtime metal --l1-base 0x20001", "no circular buffer can start"),
        ("build --runtime metal --l1-base 2M", "no circular buffer can start"),
        ("size --runtime metal --linker-script kernel.py", "has no effect under tt-metal"),
        ("run --runtime metal", "there is no option"),
    ],
)
def test_what_does_not_go_with_it_is_refused(words, cause):
    outcome = ttc(*words.split(), "kernel.py")
    assert outcome.status == 2 and cause in outcome.err


def test_the_wrapper_is_a_row_in_every_report_and_an_idle_risc_has_no_bytes():
    cores = build(*METAL)["cores"]
    wrapper = cores["ncrisc"]["wrapper"]
    assert 0 < wrapper < cores["ncrisc"]["text"] and cores["trisc1"]["text"] == 0
    assert re.search(rf"wrapper +[\d,]+ +{wrapper:,} +0 +0 +0\n", ttc("build", *METAL).out)
    for by in LABELS:
        rows = ttc("size", *METAL, "--core", "ncrisc", "--by", by, "--json").json["rows"]
        sizes = {row["label"]: row["bytes"] for row in rows}
        assert sizes["wrapper"] == wrapper + cores["ncrisc"]["data"]
        assert sum(sizes.values()) == cores["ncrisc"]["text"] + cores["ncrisc"]["data"]
    assert "bytes of room for what tt-metal compiles" in ttc("disasm", *METAL).out
    assert "is not counted" in ttc("size", *METAL, "--firmware").err
    assert f"+ wrapper {wrapper:,}" in ttc("build", *METAL, "--limit", "ncrisc.text=8").out
    assert "the firmware is" in ttc("build", *METAL, "--limit", "ncrisc.firmware=8").out


def test_output_has_the_cpp_of_each_thread_and_no_firmware():
    variant = build(*METAL, "-o", "out")
    folder = Path("out/count", variant["key"])
    others = {path.name for path in folder.iterdir() if path.suffix != ".elf"}
    assert others == {"count_reader.cpp", "count_writer.cpp"}
    assert '#line 16 "kernel.py"' in (folder / "count_reader.cpp").read_text()
    assert variant["cores"]["brisc"]["firmware_elf"] is None


@pytest.mark.parametrize(("limit", "fix"), [("ncrisc.text", "all,-fill"), ("program", "off")])
def test_fixes_count_the_part_of_the_wrapper_that_goes_with_the_zones(limit, fix):
    """No zone's own price is enough: its routines, or the taking of times, must go with it."""
    plain = used(build(*METAL, "--profile", fix), limit)
    command = [*METAL, "--profile", "all", "--limit", f"{limit}={plain}"]
    assert ["--profile", fix] in [each["args"] for each in checked_fixes(command)]
    assert used(build(*command, "--fit"), limit) <= plain


def test_code_is_shrunk_there_too(project):
    project.edit("helpers.py", "BLOCK = 4", "BLOCK = 40")
    fixes = checked_fixes(squeezed([*METAL], "ncrisc.text", 40))
    assert ["--roll", "kernel.py:15"] in [fix["args"] for fix in fixes]


def test_the_gate_checks_each_runtime_of_each_chip_that_has_it(project):
    text = used(build("kernel.py", "-D", "N=2"), "ncrisc.text")
    settings = '[gate]\narchs = ["wormhole", "wormhole-2024"]\nprofiles = "off"\n'
    project.write({"ttc.toml": settings + 'runtimes = ["native", "metal"]\n'})
    project.branch()
    report = ttc("gate", "--base", "main", "--json").json
    hosts = {(row["arch"], row["runtime"]) for row in report["rows"]}
    assert hosts == {("wormhole", "native"), ("wormhole", "metal"), ("wormhole-2024", "native")}
    assert report["ok"] and "wormhole-2024 under tt-metal" in report["notes"][0]
    assert all(row["base"] == row["used"] for row in report["rows"])

    over = ttc("gate", "--arch", "wormhole", "--limit", f"ncrisc.text={text}", "--json").json
    failed = [row for row in over["rows"] if row["verdict"] == "over"]
    assert {row["runtime"] for row in failed} == {"metal"}
    assert failed[0]["lines"][0]["label"] == "wrapper"
    assert ttc(*failed[0]["command"].split()[1:]).status == 1

    project.write({"ttc.toml": settings + 'runtimes = "metal"\n'})
    assert "is not checked" in ttc("gate", "--arch", "wormhole-2024").err
