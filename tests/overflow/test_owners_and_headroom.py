"""What a build says of the limit that it is nearest to, or over, and how soon."""

import pytest

import ttc
from support.command import ttc as command
from support.overflowing import line_of, squeezed, write_kernel
from ttc.cli import overflow
from ttc.pipeline import fixes
from ttc.pipeline.fixes import search

BUFFERS = """\
import ttc

@ttc.kernel
def k(n: int):
    small = ttc.CB(ttc.bf16)
    large = {declaration}
    @ttc.reader
    def load():
        counts = ttc.array(int, 64)
        counts[n] = n
        ttc.Ptr[int](0x80000)[0] = counts[3]
"""
BULK = "for i in ttc.unroll(range(N * 5)):\n    out[i] = n * i + 70001\n"


def build(declaration="ttc.CB(ttc.bf16, depth=8)", **options):
    return ttc.build(source=BUFFERS.format(declaration=declaration), **options)


def test_the_tightest_limit_is_the_fullest():
    assert build("ttc.CB(ttc.bf16, depth=660)").variants[0].tightest.name == "l1"
    assert build().variants[0].tightest.name == "ncrisc.data"


@pytest.mark.parametrize("name", ["trisc2.firmware", "ncrisc.text", "ncrisc.data", "l1"])
def test_a_build_that_only_just_fits_is_warned_of(name):
    (used,) = (limit.used for limit in build().variants[0].limits if limit.name == name)
    assert build(limits={name: used + 32}).diagnostics == ()
    result = build(limits={name: used + 4})
    (warning,) = result.diagnostics
    assert result.ok and (warning.code, warning.severity) == ("E0611", "warning")
    assert f"only 4 bytes of `{name}`" in warning.message


@pytest.mark.parametrize(
    ("declaration", "limit", "says"),
    [
        (
            "ttc.CB(ttc.bf16, depth=8)",
            "l1",
            "`large` (<source>:6) takes 16,384 bytes: make a buffer",
        ),
        ("ttc.Local(ttc.fp32, (2, 2))", "l1", "`large` (<source>:6) takes 16,384 bytes: give it a"),
        ("0", "ncrisc.data", "`counts` (<source>:9) takes 256 bytes: make an array"),
        ("0", "ncrisc.text", "<source>:"),
        ("0", "ncrisc.firmware", "not the kernel"),
    ],
)
def test_an_overflow_names_its_owner_and_line(declaration, limit, says):
    (error,) = build(declaration, limits={limit: 16}).diagnostics
    assert says in error.help


def test_the_report_is_out_before_the_search_for_fixes_starts(tmp_path, monkeypatch):
    path = write_kernel(tmp_path, BULK)
    words = squeezed([path], "brisc.text", 40)
    events, heaviest, with_fixes = [], overflow._Part.heaviest, fixes.with_fixes
    monkeypatch.setattr(overflow._Part, "heaviest", lambda *a: events.append(1) or heaviest(*a))
    monkeypatch.setattr(fixes, "with_fixes", lambda *a: events.append(2) or with_fixes(*a))
    assert f"--roll small.py:{line_of(path, 'unroll')}" in command("build", *words).out
    assert events == [1, 2]


@pytest.mark.parametrize(
    ("builds", "says"),
    [(0, "no fix found before the search used up its budget"), (1, "there may be others")],
)
def test_the_search_says_when_its_budget_has_run_out(tmp_path, monkeypatch, builds, says):
    words = squeezed([write_kernel(tmp_path, BULK)], "brisc.text", 40)
    monkeypatch.setattr(search, "SMALLEST_BUDGET", 0)
    monkeypatch.setattr(search, "BUDGET_IN_BUILDS", builds)
    assert says in command("build", *words).out
