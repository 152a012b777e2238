"""`ttc.build`, and the builder that launches go through."""

import sys
import threading
from pathlib import Path

import pytest

import ttc
from support.projects import KERNEL, build
from ttc.options.compiling import CompileOptions
from ttc.options.model import Options
from ttc.options.table import OPTIONS
from ttc.pipeline.builder import Builder
from ttc.pipeline.source import Target


def test_the_result_is_the_json_typed(project):
    result = ttc.build("kernel.py", consts={"N": 7}, profile="fill", limits={"program": "8K"})
    command = build("kernel.py", "-D", "N=7", "--profile", "fill", "--limit", "program=8192")
    (variant,) = result.variants
    assert result.ok and variant.consts == {"N": 7}
    assert variant.to_json() | {"cached": True, "elfs": command["elfs"]} == command
    assert {core: image.binary for core, image in variant.cores.items()} == command["elfs"]


def test_bad_input_is_reported_and_not_raised(project):
    for result, code in (
        (ttc.build("absent.py"), "E0601"),
        (ttc.build("kernel.py", arch="grayskull"), "E0602"),
        (ttc.build("helpers.py"), "E0605"),
    ):
        assert (result.ok, result.status, result.diagnostics[0].code) == (False, 2, code)


@pytest.mark.parametrize(
    "option", [{"profile": True}, {"roll": 12}, {"consts": ["N"]}, {"limits": 17}, {"arch": []}]
)
def test_an_option_of_the_wrong_type_gets_an_example(project, option):
    (problem,), (name,) = ttc.build("kernel.py", **option).diagnostics, option
    assert problem.code == "E0602" and problem.help.startswith(f"write it as in `{name}=")


def test_options_take_the_forms_that_people_write():
    options = Options.from_environment(roll="k.py:3", limits={"l1": "17K"}, linker_script=Path("a"))
    assert (options.roll, options.limits, options.linker_script) == (
        ("k.py:3",),
        {"l1": 17408},
        "a",
    )


def test_one_colon_before_the_kernel_is_pointed_out(project):
    assert "`kernel.py::fill`" in ttc.build("kernel.py:fill").diagnostics[0].help


def test_source_text_needs_no_file(project):
    first = ttc.build(source=KERNEL).variants[0]
    edited = ttc.build(source=KERNEL.replace("STEP = 3", "STEP = 77")).variants[0]
    assert first.cores["brisc"].binary != edited.cores["brisc"].binary
    assert ttc.build(source=KERNEL).variants[0].cached


def test_without_the_cache_there_are_files_all_the_same(project):
    image = ttc.build("kernel.py", cache=False).variants[0].cores["ncrisc"]
    assert Path(image.elf).read_bytes() == image.binary
    assert Path(image.firmware_elf).read_bytes().startswith(b"\x7fELF")


def test_a_remembered_variant_follows_its_files(project, store):
    builder, target = Builder(), Target("kernel.py")
    first = builder.variant(target, Options())
    assert not first.cached
    assert builder.variant(target, Options()) is builder.variant(target, Options())
    project.edit("helpers.py", "BLOCK = 4", "BLOCK = 5")  # the same size, within the same tick
    assert builder.variant(target, Options()).cores["ncrisc"].text > first.cores["ncrisc"].text


def test_a_failure_in_llvms_thread_is_raised_and_leaves_nothing_behind(project, monkeypatch):
    before = sys.getswitchinterval(), threading.active_count()
    monkeypatch.setattr("ttc.codegen.llvm._optimise", lambda *_: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        Builder(cache=False).variant(Target("kernel.py"), Options())
    assert (sys.getswitchinterval(), threading.active_count()) == before


def test_one_variant_needs_one_kernel(project):
    project.write({"kernel.py": KERNEL + "\n\n@ttc.kernel\ndef other():\n    pass\n"})
    with pytest.raises(ttc.Error, match=r"kernel\.py::count, kernel\.py::other"):
        Builder().variant(Target("kernel.py"), Options())
    result = ttc.build("kernel.py", consts={"N": 2})
    assert [variant.label for variant in result.variants] == ["count[N=2]", "other"]


def test_the_table_has_every_option_and_the_front_end_sees_those_in_the_key_of_the_code():
    assert (*OPTIONS,) == Options._fields
    assert {x.name for x in OPTIONS.values() if x.key == "code"} == {*CompileOptions._fields}
