"""SEL, and sizes as people type them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttc import Error
from ttc.options.model import Options
from ttc.options.selector import Selector
from ttc.support.quantities import parse_bytes

ZONES = [("qk", "trisc0"), ("qk", "trisc1"), ("softmax", "trisc1"), ("read", "ncrisc")]


@pytest.mark.parametrize(
    ("text", "chosen"),
    [
        ("off", ""),
        ("kernel", ""),
        ("all", "0123"),
        ("qk", "01"),
        ("all,-softmax@trisc1", "013"),
        ("-qk,all", "0123"),
        ("all,-qk,qk@trisc0", "023"),
        ("*@trisc?", "012"),
        ("all@ncrisc", "3"),
        (" soft* , read ", "23"),
        ("qk@TRISC1", "1"),
    ],
)
def test_patterns_are_read_left_to_right(text, chosen):
    selector = Selector(text)
    assert "".join(str(i) for i, zone in enumerate(ZONES) if selector.selects(*zone)) == chosen
    assert selector.timed == (text != "off")
    selector.check(ZONES)


@pytest.mark.parametrize("text", ["", "qk,", "-", "@trisc1", "qk@", "qk@trisc9", "a" * 20_000])
def test_a_malformed_selection_is_refused(text):
    with pytest.raises(Error, match="E0603"):
        Selector(text)


@pytest.mark.parametrize("text", ["sofmax", "all,-sofmax", "softmax@trisc0", "allot"])
def test_a_pattern_that_matches_nothing_lists_the_zones(text):
    with pytest.raises(Error, match=r"qk \(trisc0 trisc1\), read \(ncrisc\), softmax \(trisc1\)"):
        Selector(text).check(ZONES)


def test_all_is_true_of_a_kernel_with_no_zones():
    Selector("all").check([])
    with pytest.raises(Error, match="no zones"):
        Selector("*").check([])


PIECES = st.sampled_from(
    [*"-,@*?[]!^\\ \0&~|", "all", "off", "qk", "trisc1", "z-a", "é", "*a" * 30]
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(PIECES, max_size=12).map("".join))
def test_any_selection_works_or_is_a_diagnostic(text):
    try:
        selector = Selector(text)
        selector.check([*ZONES, ("a" * 200, "brisc")])
    except Error as error:
        assert error.diagnostic.code in ("E0603", "E0604")
    else:
        assert all(Selector(f"{text},all").selects(*zone) for zone in ZONES)


@pytest.mark.parametrize("text", ["17408", "17K", "0x4400", "17 KiB", "17kb", "17_408", "17.0K"])
def test_sizes(text):
    assert parse_bytes(text, "--limit") == 17408


@pytest.mark.parametrize("text", ["", "-1", "1.5", "17,408", "K", "1e3", "٣", "9" * 5000, "0x"])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(Error, match="is not a size"):
        parse_bytes(text, "--limit")


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"TT_METAL_DEVICE_PROFILER": "1"}, Options(profile="all")),
        ({"TT_METAL_DEVICE_PROFILER": "0"}, Options()),
        ({"TT_METAL_DEVICE_PROFILER": "1", "TTC_PROFILE": "qk"}, Options(profile="qk")),
        ({"TT_METAL_WATCHER": "120"}, Options(watcher=True)),
        ({"TT_METAL_DPRINT_CORES": "0,0"}, Options(dprint=True)),
    ],
)
def test_the_environment_decides_what_is_not_given(monkeypatch, environment, expected):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert Options.from_environment(profile=None) == expected
    assert Options.from_environment(profile="off", watcher=False, dprint=False) == Options()
