"""Every fix that is printed works as promised, and `--fit` loses least."""

import random
import sys
from itertools import combinations

import numpy as np
import pytest

import ttc as host
from support.command import ttc
from support.overflowing import (
    EXAMPLE,
    checked_fixes,
    limits,
    line_of,
    squeezed,
    variants,
    write_kernel,
)
from ttc.pipeline import fixes
from ttc.pipeline.builder import Builder
from ttc.pipeline.fixes import drop_zones

UNROLLED = """
for i in ttc.unroll(range(N)):
    with ttc.zone("step"):
        out[i] = out[i + 40] * n + i
"""
HELPER = """
@ttc.func(inline=True)
def mix(p, k: int):
    p[k] = (p[k + 1] * k) ^ (p[k + 2] - k) // (p[3] | 1)
"""


def zones(counts):
    """A body with `count` places for each zone name: 8 bytes each."""
    places = [name for name, count in counts.items() for _ in range(count)]
    return "".join(f"with ttc.zone({z!r}):\n    out[{n}] = n\n" for n, z in enumerate(places))


def arguments(fixes):
    return [" ".join(fix["args"]) for fix in fixes]


def test_the_example_overflows_in_one_variant_once_its_zones_are_on():
    plain = [EXAMPLE, "--arch", "wormhole-2024", "--sweep"]
    tight = squeezed(plain, "trisc1.text", -8)
    assert ttc("build", *tight).status == 0
    command = [*tight, "--profile", "all"]
    assert [variant["ok"] for variant in variants(*command)] == [True, True, True, False]
    offered = arguments(checked_fixes(command))
    assert offered[0] == f"--roll overflow.py:{line_of(EXAMPLE, 'ttc.unroll')}"
    assert offered[-1].startswith("--profile all,-")


def test_fit_does_not_change_the_examples_results(open_device, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    from overflow import orthogonalise

    matrix = np.random.default_rng(0).normal(size=(32, 32)) / 24 + np.eye(32) / 2
    device = open_device("wormhole-2024")
    x, plain = (device.tensor(matrix, host.bf16) for _ in range(2))
    used = limits(variants(EXAMPLE, "--arch", "wormhole-2024")[0])["trisc1.text"]["used"]
    orthogonalise(x, plain)
    tight = open_device("wormhole-2024", fit=True, limits={"trisc1.text": used - 4})
    x, rolled = (tight.tensor(matrix, host.bf16) for _ in range(2))
    orthogonalise(x, rolled)
    assert np.array_equal(plain.numpy(), rolled.numpy())
    q = plain.numpy().astype(float)
    assert np.abs(q @ q.T - np.eye(32)).max() < 0.2


def test_fit_prefers_smaller_code_to_fewer_zones_and_says_so(tmp_path):
    file = write_kernel(tmp_path, UNROLLED)
    command = squeezed([file, "--profile", "all"], "brisc.text", 4)
    roll, drop = checked_fixes(command)
    assert drop["args"] == ["--profile", "all,-step"]
    (fitted,) = variants(*command, "--fit")
    assert [zone["on"] for zone in fitted["zones"]] == [True]
    assert fitted["key"] == variants(*command, *roll["args"])[0]["key"]
    said = ttc("build", *command, "--fit")
    assert said.status == 0
    assert f"rolled the loop at {roll['args'][1]}, which leaves {roll['free']} free" in said.out


def test_a_helper_is_outlined(tmp_path):
    file = write_kernel(tmp_path, "\n".join(f"mix(out, n + {k * 3})" for k in range(12)), HELPER)
    assert arguments(checked_fixes(squeezed([file], "brisc.text", 20))) == [
        "--outline mix",
        "--outline repeated-code",
    ]


def test_steps_are_combined_and_zones_go_only_when_code_is_not_enough(tmp_path):
    loops = [
        UNROLLED.replace("i + 40", f"i + {k}").replace("* n", op)
        for k, op in ((9, "^ n"), (70, "- n"))
    ]
    file = write_kernel(tmp_path, "".join(loops) + zones({"tail": 1}))
    places = [f"small.py:{line_of(file, text) - 2}" for text in ("^ n", "- n")]
    rolls = [word for place in places for word in ("--roll", place)]
    command = [file, "--profile", "all"]
    least = limits(variants(*command, *rolls)[0])["brisc.text"]["used"]

    (fix,) = checked_fixes([*command, "--limit", f"brisc.text={least}"])
    assert (sorted(fix["args"]), fix["free"]) == (sorted(rolls), 0)
    (fix,) = checked_fixes([*command, "--limit", f"brisc.text={least - 12}"])
    assert (sorted(fix["args"][:4]), fix["args"][4:]) == (sorted(rolls), ["--profile", "all,-step"])


def test_more_loops_than_are_tried_alone(tmp_path):
    loops = [UNROLLED.replace("i + 40", f"i + {20 * k}") for k in range(11)]
    file = write_kernel(tmp_path, "".join(loops))
    lines = [n for n, line in enumerate(file.read_text().split("\n"), 1) if "unroll" in line]
    rolled = variants(file, *(f"--roll=small.py:{line}" for line in lines))[0]
    assert checked_fixes([file, "--limit", f"brisc.text={rolled['cores']['brisc']['text']}"])


def test_a_loop_that_needs_its_index_as_a_constant_is_not_offered(tmp_path):
    file = write_kernel(tmp_path, "for i in ttc.unroll(range(N)):\n    out[i] = len('x' * i)")
    command = squeezed([file], "brisc.text", 4)
    assert checked_fixes(command) == []
    assert "no fix found, even by rolling 1 loop" in ttc("build", *command).out
    assert ttc("build", *command, "--fit").status == 1


def test_a_fix_makes_the_whole_command_fit(tmp_path):
    first = write_kernel(tmp_path, UNROLLED, name="first", sweep=[2, 12, 16])
    second = write_kernel(tmp_path, "\n\n" + UNROLLED, name="second", sweep=[16])
    command = squeezed([first, second, "--sweep"], "brisc.text", 120)
    assert [variant["ok"] for variant in variants(*command)] == [True, False, False, False]
    for fix in checked_fixes(command):
        assert fix["args"].count("--roll") == 2


def test_a_fix_that_cannot_serve_the_whole_sweep_pins_its_variant(tmp_path):
    stubborn = "for i in ttc.unroll(range(N)):\n        out[i] = len('x' * i) * 70001"
    body = f"if N == 20:\n    {stubborn}\nelse:" + UNROLLED.replace("\n", "\n    ")
    command = [write_kernel(tmp_path, body, sweep=[2, 30, 20]), "--sweep"]
    command += ["--limit", "brisc.text=200"]
    assert arguments(checked_fixes(command))[0].startswith("-D N=30 --roll small.py:")
    assert variants(*command)[2]["fixes"] == []
    assert "no one fix serves the sweep" in ttc("build", *command).out


@pytest.mark.parametrize("other", ["out[0] = missing", "out[0] = n\n" * 60])
def test_no_fix_is_printed_if_another_kernel_would_still_fail_the_command(tmp_path, other):
    first = write_kernel(tmp_path, UNROLLED, sweep=[30])
    other = "".join(line.replace("0", str(n)) + "\n" for n, line in enumerate(other.splitlines()))
    options = ["--sweep", "--limit", "brisc.text=200"]
    outcome = ttc("build", first, write_kernel(tmp_path, other, name="other"), *options, "--json")
    assert not any(variant["fixes"] for variant in outcome.json["variants"])
    assert "build this variant alone" in ttc("build", first, tmp_path / "other.py", *options).out
    assert checked_fixes([first, *options])


def test_switching_an_instrument_off_is_offered_but_fit_never_does_it(tmp_path):
    file = write_kernel(tmp_path, "assert n < 9\nprint(n)\nout[0] = n")
    command = [file, "--watcher", "--dprint"]
    assert arguments(checked_fixes(squeezed(command, "brisc.text", 4))) == [
        "--no-dprint",
        "--no-watcher",
    ]
    command += ["--limit", f"brisc.text={variants(file)[0]['cores']['brisc']['text']}"]
    assert arguments(checked_fixes(command)) == ["--no-dprint --no-watcher"]
    assert "prints take" in ttc("build", *command).out
    assert "--fit" not in ttc("build", *command).out
    assert ttc("build", *command, "--fit").status == 1


@pytest.mark.parametrize("seed", range(6))
def test_no_smaller_set_of_zones_is_enough(tmp_path, seed):
    rng = random.Random(seed)
    counts = [{name: rng.randrange(4) for name in "abcdef"} for _ in range(2)]
    body = "".join(
        f"if current_thread() == {thread!r}:\n    " + zones(each).replace("\n", "\n    ") + "pass\n"
        for thread, each in zip(("reader", "writer"), counts, strict=True)
    )
    helper = "from ttc.lang.intrinsics import current_thread"
    file = write_kernel(tmp_path, body, helper, threads=("reader", "writer"))
    command, over = [file, "--profile", "all"], {}
    for core, each in zip(("ncrisc", "brisc"), counts, strict=True):
        over[core] = rng.randrange(1, 6 * sum(each.values()))
        command = squeezed(command, f"{core}.text", over[core])
    prices = {
        (zone["name"], zone["core"]): zone["bytes"] for zone in variants(*command)[0]["zones"]
    }

    def enough(names):
        return all(sum(prices.get((z, core), 0) for z in names) >= over[core] for core in over)

    fewest = next(k for k in range(7) if any(map(enough, combinations("abcdef", k))))
    (fix,) = checked_fixes(command)
    assert len({word.partition("@")[0] for word in fix["args"][1].split(",")[1:]}) == fewest


def test_a_zone_goes_only_from_the_core_that_is_over(tmp_path):
    file = write_kernel(tmp_path, zones({"big": 3, "small": 1}), threads=("reader", "writer"))
    command = squeezed([file, "--profile", "all"], "ncrisc.text", 12)
    assert arguments(checked_fixes(command)) == ["--profile all,-big@ncrisc"]


def test_zones_are_dropped_for_the_program_limit_with_its_rounding(tmp_path):
    file = write_kernel(tmp_path, zones({"a": 5, "b": 2, "c": 1}), threads=("reader", "writer"))
    for by in (1, 17, 48, 80):
        assert checked_fixes(squeezed([file, "--profile", "all"], "program", by))


@pytest.mark.parametrize("name", ["two words", "$(é)"])
def test_a_zone_may_have_an_awkward_name(tmp_path, name):
    file = write_kernel(tmp_path, zones({name: 2, "q0": 1}))
    command = squeezed([file, "--profile", "all"], "brisc.text", 12)
    (fix,) = checked_fixes(command)
    on = [zone["name"] for zone in variants(*command, *fix["args"])[0]["zones"] if zone["on"]]
    assert on == ["q0"]


def test_a_launch_drops_zones_but_never_changes_code(tmp_path):
    file = write_kernel(tmp_path, UNROLLED + zones({"tail": 1}))
    (roomy,) = host.build(file, profile="all").variants

    def after_dropping(by):
        tight = {"brisc.text": roomy.cores["brisc"].text - by}
        variant = Builder.shared().variant(roomy.target, roomy.options._replace(limits=tight))
        return drop_zones(Builder.shared(), variant)

    dropped = after_dropping(12)
    assert {zone.name: zone.on for zone in dropped.zones} == {"step": False, "tail": True}
    assert dropped.ok and "dropped zone step" in dropped.notes[0]
    assert not after_dropping(sum(zone.bytes for zone in roomy.zones) + 4).ok


def test_a_roll_that_would_change_a_type_is_neither_offered_nor_applied(tmp_path):
    body = "b = ttc.u8(n)\nfor i in ttc.unroll(range(N)):\n    out[i] = (b if i < 99 else n) * 2"
    path = write_kernel(tmp_path, body, sweep=[40])
    roll = f"small.py:{line_of(path, 'unroll')}"
    command = squeezed([path, "--sweep"], "brisc.text", 8)
    by_hand = ttc("build", *command, "--roll", roll)
    assert by_hand.status == 0 and "warning[E0216]" in by_hand.err
    for words in ((), ("--fit",)):
        report = ttc("build", *command, *words)
        assert report.status == 1
        assert f"not used, since it could change a result: --roll {roll}" in report.out


def test_the_report_is_shown_before_the_search_which_says_when_its_budget_ran_out(
    tmp_path, monkeypatch
):
    path = write_kernel(tmp_path, "for i in ttc.unroll(range(40)):\n    out[i] = n * i + 1")
    command = squeezed([path], "brisc.text", by=8)
    shown_first, search = [], fixes.with_fixes

    def searching(*arguments):
        shown_first.append(sys.stdout.getvalue())
        return search(*arguments)

    monkeypatch.setattr(fixes, "with_fixes", searching)
    whole = ttc("build", *command).out
    assert "heaviest lines" in shown_first[0] and "--roll" in whole and "budget" not in whole
    monkeypatch.setattr("ttc.pipeline.fixes.search.SMALLEST_BUDGET", 0)
    monkeypatch.setattr("ttc.pipeline.fixes.search.BUDGET_IN_BUILDS", 1)
    cut_short = ttc("build", *command).out
    assert "--roll" in cut_short and "used up its budget, so there may be others" in cut_short
    monkeypatch.setattr("ttc.pipeline.fixes.search.BUDGET_IN_BUILDS", 0)
    assert "no fix found before the search used up its budget" in ttc("build", *command).out
    assert "budget" in ttc("build", *command, "--json").json["diagnostics"][0]["notes"][0]


def test_zones_whose_names_are_too_long_to_list_go_together(tmp_path):
    body = "\n".join(f'with ttc.zone("{"z" * 60}{i}"): out[{i}] = n' for i in range(200))
    command = squeezed([write_kernel(tmp_path, body), "--profile=all"], "brisc.text", by=1500)
    assert ["--profile", "all,-all@brisc"] in [fix["args"] for fix in checked_fixes(command)]
