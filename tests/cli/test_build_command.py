"""`ttc build`."""

import re
from pathlib import Path

from support.command import ttc
from support.projects import KERNEL, build, used
from ttc.chips.chip import TENSIX_RISCS


def test_the_table_shows_the_figures_of_the_json(monkeypatch):
    monkeypatch.setenv("COLUMNS", "72")
    words = ("ttc.kernels.add", "--profile", "read")
    variant, shown = build(*words), ttc("build", *words).out
    for name in [*(f"{core}.text" for core in TENSIX_RISCS), "program", "l1"]:
        size, most = next((x["used"], x["limit"]) for x in variant["limits"] if x["name"] == name)
        assert re.search(rf"{name} +{size:,} +{most:,} +{most - size:,} +█", shown)
    assert re.search(r"read +on +8\n", shown) and re.search(r"write +off +\(8\)", shown)
    assert re.search(r"cb_out +cb +0x\w+ +4,096", shown)
    assert max(map(len, shown.splitlines())) <= 72


def test_used_equal_to_the_limit_fits(project):
    text = used(build("kernel.py"), "ncrisc.text")
    assert build("kernel.py", "--limit", f"ncrisc.text={text}")["ok"]
    over = ttc("build", "kernel.py", "--limit", f"ncrisc.text={text - 1}", "--json")
    assert (over.status, over.json["ok"], over.json["diagnostics"][0]["code"]) == (
        1,
        False,
        "E0610",
    )
    assert Path(over.json["variants"][0]["cores"]["ncrisc"]["elf"]).exists()


def test_of_a_repeated_option_the_last_wins(project):
    first = ("--arch", "blackhole", "-D", "N=5", "--profile", "all", "--limit", "program=1")
    last = ("--arch", "wormhole", "-D", "N=6", "--profile", "off", "--limit", "program=9K")
    assert build("kernel.py", *first, *last)["key"] == build("kernel.py", *last)["key"]


def test_a_sweep_builds_each_variant_unless_pinned(project):
    swept = ttc("build", "kernel.py", "--sweep", "--json").json["variants"]
    assert [variant["consts"] for variant in swept] == [{"N": 1}, {"N": 2}]
    assert build("kernel.py", "--sweep", "-D", "N=9")["consts"] == {"N": 9}
    assert "2 variants for wormhole: all fit" in ttc("build", "kernel.py", "--sweep").out


def test_an_infinite_constant_is_still_json(project):
    project.edit("kernel.py", "= 1):", "= 1, FLOOR: ttc.Const[float] = -1e999):")
    assert build("kernel.py")["consts"] == {"N": 1, "FLOOR": "-Infinity"}


def test_output_goes_by_kernel_and_key(project):
    variant = build("kernel.py", "-o", "out")
    for core in TENSIX_RISCS:
        path = project.root / "out" / "count" / variant["key"] / f"{core}.elf"
        assert variant["cores"][core]["elf"] == str(path)
    assert variant["elfs"] == build("kernel.py")["elfs"]


def test_one_bad_file_does_not_hide_the_others_and_the_higher_status_wins(project):
    project.write({"bad.py": KERNEL.replace("n * STEP", "n * STEPP")})
    outcome = ttc("build", "bad.py", "--limit", "brisc.text=0", "kernel.py", "--json")
    assert (outcome.status, [v["file"] for v in outcome.json["variants"]]) == (2, ["kernel.py"])
    first = outcome.json["diagnostics"][0]
    assert (first["file"], first["line"]) == ("bad.py", 23)


def test_a_glob_may_take_in_files_that_hold_no_kernel(project):
    assert build("helpers.py", "kernel.py")["kernel"] == "count"
    assert ttc("build", "helpers.py::scale", "kernel.py").status == 2


def test_a_pattern_need_only_match_in_one_kernel(project):
    outcome = ttc("build", "kernel.py", "ttc.kernels.add", "--profile", "fill", "--json")
    on = [z["name"] for v in outcome.json["variants"] for z in v["zones"] if z["on"]]
    assert (outcome.status, on) == (0, ["fill"])


def test_neither_a_module_nor_its_package_is_run(project):
    bomb = "open('ran', 'w')\n"
    project.write({"ops/__init__.py": bomb, "ops/count.py": KERNEL + bomb})
    project.git("init", "--quiet")
    assert build("ops.count")["kernel"] == "count"
    assert not (project.root / "ran").exists()


def test_a_dump_has_each_variants_code_and_link_map_also_on_a_hit(project):
    words = ("build", "kernel.py", "--sweep", "--profile", "fill")
    variants = ttc(*words, "--json").json["variants"]
    assert "dumped count[N=2] to seen/count-2" in ttc(*words, "--dump", "seen").out
    for number, variant in enumerate(variants, 1):
        folder = project.root / f"seen/count-{number}"
        assert all(len(list(folder.rglob(f"{core}*"))) > 1 for core in TENSIX_RISCS)
        link_map = (folder / "ncrisc.map").read_text()
        assert re.search(rf" {variant['cores']['ncrisc']['text']} +kernel_main\n", link_map)
        assert "mark begin fill" in link_map
    assert ttc("build", "kernel.py", "--dump", "kernel.py/seen").status == 2
