"""What every command shares: help, exit statuses, JSON on failure, pipes, colour."""

import io
import os
import re
import subprocess
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from support.command import ttc
from support.projects import TTC
from ttc.cli.explain import explanations
from ttc.cli.main import COMMANDS, main
from ttc.cli.terminal import Terminal

CACHE_COMMANDS = ["ls", "show", "why", "verify", "prune", "stats", "clear"]


@pytest.mark.parametrize("words", [*COMMANDS, *(f"cache {name}" for name in CACHE_COMMANDS)])
def test_every_help_has_an_example(words, capsys):
    with pytest.raises(SystemExit) as stop:
        main([*words.split(), "--help"])
    assert stop.value.code == 0
    assert f"example:\n  ttc {words}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("biuld kernel.py", "did you mean `build`?"),
        ("build", "FILE[::KERNEL]"),
        ("build kernel.py --profle all", "did you mean `--profile`?"),
        ("build kernl.py", "did you mean `kernel.py`?"),
        ("build ttc.kernels.matmull", "did you mean `ttc.kernels.matmul`?"),
        ("build .", "is a folder"),
        ("build kernel.py::cuont", "did you mean `count`?"),
        ("build kernel.py --arch wormhol", "did you mean `wormhole`?"),
        ("build kernel.py -D N", "-D DEPTH=4"),
        ("build kernel.py -D n=1", "did you mean `N`?"),
        ("build kernel.py --limit trisc1.txt=1", "did you mean `trisc1.text`?"),
        ("build kernel.py --limit program=big", "is not a size"),
        ("build kernel.py --profile fil", "did you mean `fill`?"),
        ("build kernel.py --roll kernel.py:3", "kernel.py:15"),
        ("build kernel.py --roll 3", "FILE:LINE"),
        ("build kernel.py --outline absent", "no helper called `absent`"),
        ("build kernel.py --linker-script absent.ld", "absent.ld"),
        ("build kernel.py -o helpers.py", "cannot write"),
        ("build kernel.py -j 0", "from 1 to"),
        ("gate kernel.py::count", "name the file alone"),
        ("build kernel.py N=4", "write `-D N=4`"),
        ("run kernel.py n=4", "write `--arg n=4` or `-D n=4`"),
        ("size kernel.py --by lines", "did you mean `line`?"),
        ("cache", "COMMAND"),
        ("cache stat", "did you mean `stats`?"),
        ("cache ls --arch wormhol", "did you mean `wormhole`?"),
        ("cache why kernel.py --profile fil", "did you mean `fill`?"),
        ("explain E9999", "no error code"),
    ],
)
def test_bad_usage_says_what_to_do_as_text_and_as_json(project, words, expected):
    text, as_json = ttc(*words.split()), ttc(*words.split(), "--json")
    assert (text.status, as_json.status, as_json.json["ok"]) == (2, 2, False)
    assert expected in text.err
    (diagnostic,) = as_json.json["diagnostics"]
    assert expected in f"{diagnostic['message']} {diagnostic['help']}"


def test_a_run_that_never_starts_has_the_lists_of_one_that_does(project):
    answer = ttc("run", "absent.py", "--json").json
    assert answer["variants"] == answer["runs"] == answer["prints"] == []


def test_our_own_bug_exits_70_and_still_prints_json(project, monkeypatch):
    monkeypatch.setattr("ttc.cli.build.build_from", lambda *_, **__: 1 // 0)
    outcome = ttc("build", "kernel.py", "--json")
    assert (outcome.status, outcome.json["diagnostics"][0]["code"]) == (70, "E0699")
    assert "Traceback" in outcome.err and "ZeroDivisionError" in outcome.err


def test_ctrl_c_is_quiet(project, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("ttc.cli.build.build_from", interrupt)
    assert ttc("build", "kernel.py") == (130, "", "")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*TTC, "explain"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
    done = subprocess.run(["sh", "-c", '"$@" >&-', "sh", *TTC, "explain"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "w") as full:
        done = subprocess.run([*TTC, "explain", "E0604"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)


def test_every_code_that_is_raised_is_explained():
    root = Path(__file__).parents[2]
    files = [*root.glob("jit/**/*.py"), *root.glob("firmware/**/*.py")]
    raised = {code for file in files for code in re.findall(r'"(E\d{4})"', file.read_text())}
    assert sorted(raised - explanations().keys()) == []
    assert "matches no zone" in ttc("explain", "e604").out


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "environment", "coloured"),
    [
        (Screen, {}, True),
        (Screen, {"NO_COLOR": "1"}, False),
        (Screen, {"TERM": "dumb"}, False),
        (io.StringIO, {}, False),
        (io.StringIO, {"FORCE_COLOR": "1"}, True),
    ],
)
def test_colour(monkeypatch, stream, environment, coloured):
    for name in ("NO_COLOR", "FORCE_COLOR", "TERM"):
        monkeypatch.setenv(name, environment.get(name, ""))
    assert ("\x1b" in Terminal(stream()).paint("text", "red")) == coloured


def test_a_table_too_wide_for_the_screen_folds_and_loses_nothing(monkeypatch):
    monkeypatch.setenv("COLUMNS", "16")
    monkeypatch.setenv("TERM", "xterm")
    rows = [("matmul[DEPTH=2]", 1234), ("add", 5)]
    for stream, expected in (
        (Screen(), "matmul[DEPTH=2]\n           1,234\nadd            5\n"),
        (io.StringIO(), "matmul[DEPTH=2]  1,234\nadd                  5\n"),
    ):
        Terminal(stream).table((), rows)
        assert stream.getvalue() == expected


@pytest.mark.parametrize("width", [60, 80])
@pytest.mark.parametrize(
    "words",
    [
        "build kernel.py --sweep",
        "size kernel.py --sweep",
        "cache ls --kernel count",  # another test's variant may have a name wider than the screen
        "explain E0904",
    ],
)
def test_output_fits_the_screen(project, monkeypatch, words, width):
    for name, value in {"COLUMNS": str(width), "TERM": "xterm", "NO_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)
    ttc("build", "kernel.py", "--watcher", "--dprint", "--profile", "all")
    with redirect_stdout(Screen()) as screen:
        assert main(words.split()) == 0
    *lines, _ = screen.getvalue().splitlines()  # the last may name a folder
    assert width / 2 < max(map(len, lines)) <= width


def test_a_table_aligns_wide_characters_and_disarms_control_ones():
    terminal = Terminal(io.StringIO())
    terminal.table(("name", "bytes"), [("加法器", 1234), ("\x1b[2J", 5)])
    assert terminal.stream.getvalue() == "name    bytes\n加法器  1,234\n\ufffd[2J        5\n"


def test_dashes_alone_do_not_make_options_alike():
    assert "did you mean" not in ttc("size", "kernel.py", "--save", "main").err
    assert "did you mean `--arch`" in ttc("size", "kernel.py", "-arch", "x").err
