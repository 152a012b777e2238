"""The gate's settings and globs."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttc import Error
from ttc.gate.globs import matches
from ttc.gate.settings import Amount, Policy, Settings, load, parse

TEXT = """\
[gate]
kernels = ["kernels/*.py"]
archs = ["wormhole", "blackhole"]
max-growth = "2.5%"
min-headroom = "1K"
limits = { "trisc1.text" = "17K", program = 0x4400 }

[gate.overrides."kernels/sdpa.py::decode"]
max-growth = 512
limits.trisc0.text = 100
"""


def test_settings_and_overrides():
    read = parse(TEXT, "ttc.toml")
    limits = {"trisc1.text": 17408, "program": 17408}
    usual = Policy(
        ("wormhole", "blackhole"), ("off", "all"), Amount(2.5, True), Amount(1024), limits
    )
    assert read.for_kernel("kernels/sdpa.py", "prefill") == usual
    special = usual._replace(max_growth=Amount(512), limits=limits | {"trisc0.text": 100})
    assert read.for_kernel("kernels/sdpa.py", "decode") == special


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_either_file_as_any_editor_saves_it(tmp_path, encoding):
    text = "[project]\nname = 'x'\n" + TEXT.replace("[gate", "[tool.ttc.gate")
    text = text.replace("archs", "schema = 1\narchs")
    (tmp_path / "pyproject.toml").write_text(text, encoding, newline="\r\n")
    assert load(str(tmp_path)) == parse(TEXT, "ttc.toml")._replace(file="pyproject.toml")


def test_no_settings_are_the_defaults_and_two_are_an_error(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.ruff]\n")
    assert load(str(tmp_path)) == Settings()
    (tmp_path / "pyproject.toml").write_text("[tool.ttc.gate]\n")
    (tmp_path / "ttc.toml").write_text("[gate]\n")
    with pytest.raises(Error, match="both"):
        load(str(tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "line", "expected"),
    [
        ("max-growth = 512", "max_growth = 512", 9, "did you mean `max-growth`?"),
        ("[gate]", "[gate]\nnovelty = 1\nschema = 2", 3, "for a newer ttc"),
        ("[gate]", "[gate]\nschema = '1'", 2, "write 1"),
        ("[gate]", "[gates]", 1, "did you mean `gate`?"),
        ("max-growth = 512", "kernels = ['x']", 9, "no setting `kernels`"),
        ('"blackhole"', '"blackhol"', 3, "did you mean `blackhole`?"),
        ('["kernels/*.py"]', "[]", 2, "at least one"),
        ('"2.5%"', '"2,5%"', 4, "not a percentage"),
        ('"2.5%"', "0.05", 4, '"5%"'),
        ('"2.5%"', "2.5%", 4, "not valid TOML"),
        ("= 512", "= -1", 9, "number of bytes"),
        ('"1K"', "true", 5, "number of bytes"),
        ("max-growth = 512", "max-slowdown = 0.05", 9, '"2.5%"'),
        ("max-growth = 512", "max-l1-growth = 'much'", 9, "not a size"),
        ("max-growth = 512", "run = ['--grid', 2]", 9, "list of strings"),
        ("max-growth = 512", "run = ['x=64x64']", 9, '["--arg", "x=256x256"'),
        ("max-growth = 512", "run = ['--arg', 'x']", 9, "not NAME=VALUE"),
        ("max-growth = 512", "run = '--arg x=/etc/passwd'", 9, "a shape or a .npy file"),
        ("max-growth = 512", "run = '--arg \"x'", 9, "no closing quotation"),
        ('max-growth = "2.5%"', "run = []", 4, "goes in an override"),
        ("trisc0.text", "trisc0.txt", 10, "did you mean `trisc0.text`?"),
    ],
)
def test_a_mistake_is_an_error_at_its_line(old, new, line, expected):
    with pytest.raises(Error) as raised:
        parse(TEXT.replace(old, new), "ttc.toml")
    assert expected in str(raised.value) and raised.value.diagnostic.span.line == line


NAMES = "kernels archs profiles max-growth min-headroom max-slowdown limits overrides l1 ("
KEYS = st.sampled_from(NAMES.split()).map(json.dumps) | st.just("overrides.k.run")
VALUES = st.recursive(
    st.sampled_from(["1", "-1", "nan", "true", "1979-05-27", "0x" + "f" * 5000, "9" * 5000])
    | st.sampled_from(["", "5%", "%", "1K", "all", "wormhole", "a@b", "\0"]).map(json.dumps),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(KEYS, inner).map(lambda pair: f"{{ {' = '.join(pair)} }}")
    ),
    max_leaves=4,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(KEYS, VALUES, st.integers(0, len(TEXT)), st.text(max_size=3))
def test_any_settings_are_read_or_refused(key, value, cut, noise):
    for text in (f"[gate]\n{key} = {value}", TEXT[:cut] + noise + TEXT[cut + 1 :]):
        try:
            read = parse(text, "ttc.toml")
        except Error as error:
            assert "E0702" in str(error)
        else:
            assert read.for_kernel("kernels/sdpa.py", "decode").archs


def test_deep_nesting_is_refused():
    with pytest.raises(Error, match="too deeply"):
        parse("[gate]\nkernels = " + "[" * 100_000, "ttc.toml")


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("*.py", "a.py"),
        ("**/*.py", "a.py k/b.py k/deep/b.py"),
        ("k/*.py", "k/b.py"),
        ("./k/", "k/b.py k/deep/b.py"),
        ("k/**/b.py", "k/b.py k/deep/b.py"),
        ("k\\deep", "k/deep/b.py"),
        (".", "a.py k/b.py k/deep/b.py"),
        ("b.py", ""),
        ("**/" * 500 + "x", ""),
    ],
)
def test_globs(pattern, matched):
    paths = ["a.py", "k/b.py", "k/deep/b.py"]
    assert [path for path in paths if matches(pattern, path)] == matched.split()
