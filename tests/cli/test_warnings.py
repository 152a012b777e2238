"""A warning of the front end's reaches the user once, by every way of building, and fails none."""

import pytest

import ttc as package
from support.command import ttc

KERNEL = """\
import ttc
from hashing import mix


@ttc.sweep(N=[1, 2])
@ttc.kernel
def k(n: int, *, N: ttc.Const[int] = 1):
    @ttc.reader
    def load():
        ttc.Ptr[ttc.i32](0x80000)[N] = mix(ttc.u8(n))
"""
HASHING = """\
def mix(h):
    factor = 31
    for _ in range(3):
        h = h * factor + 7
    return h
"""


@pytest.mark.parametrize(
    "words", ["build --sweep", "size --sweep", "gate", "run --arg n=1", "tune --arg n=1 -j 1"]
)
def test_a_warning_is_shown_once_on_a_miss_and_on_a_hit(project, words):
    project.write({"ops/k.py": KERNEL, "ops/hashing.py": HASHING})
    command, *options = words.split()
    miss = ttc(command, "ops/k.py", *options)
    assert miss.status == 0
    assert miss.err.count("warning[E0217]") == 1 and "h = h * factor + 7" in miss.err
    hit = ttc(command, "ops/k.py", *options, "--json").json
    (warning,) = (each for each in hit["diagnostics"] if each["code"] == "E0217")
    assert (hit["ok"], warning["severity"], warning["line"]) == (True, "warning", 4)
    assert (project.root / warning["file"]).samefile("ops/hashing.py")


def test_a_warning_quotes_source_that_has_no_file(project):
    result = package.build(source=KERNEL.replace("from hashing import mix", HASHING))
    (warning,) = result.diagnostics
    assert result.ok and warning.span.source == "        h = h * factor + 7"
