"""Runs the examples on a page of the manual, and writes their real output into the page.

    python tests/support/transcripts.py [--write] [PAGE...]

Each page runs in a scratch folder with an empty cache, and with a copy of kernels/ and examples/
if it uses them. A `python` or `toml` block whose first line is `# name.py` or `# name.toml` is
saved as that file, and any other `python` block is run. In a `console` block each `$` line is run,
and the lines below it are all that it prints. A command that should fail ends in `# exit N`.

Sizes, cycles and keys move with every change to the compiler, so a comparison ignores them. What
a `python` command prints is a result and must match, unless the command ends in `# figures vary`.
"""

import argparse
import difflib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|toml|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# A key, an address, a number or an age. The digits of a name such as E0610 are not a figure.
_FIGURE = re.compile(
    r"\b[0-9a-f]{8,}\b|\b[0-9a-f]{4,}:|\b0x[0-9a-f]+|(?<![\w,])<?\d+([,.]\d+)*([sm] old)?"
)
_BARS_AND_RULES = re.compile(r"[\u2500-\u259f]+|[-^]{3,}")
# Whether these lines appear depends on the machine.
_PROGRESS = re.compile(r"^(ttc: compiling the simulator|running .* cores done).*\n", re.MULTILINE)


class WrongStatus(Exception):
    """A command failed, or one that should fail did not."""


def rewritten(text, folder):
    """The page's text, with what each command prints now."""
    scratch = _Scratch(folder)
    if _uses_the_checkout(text):
        for name in ("kernels", "examples"):
            unwanted = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, scratch.home / name, ignore=unwanted)

    def replace(block):
        language, body = block.groups()
        if language == "console":
            commands = re.findall(r"^\$ (.*)", body, re.MULTILINE)
            body = "".join(f"$ {command}\n{scratch.run(command)}" for command in commands)
        elif named := re.match(r"# ([\w/]+\.(py|toml))\n", body):
            (scratch.home / named[1]).write_text(body)
        elif language == "python":
            (scratch.home / "example.py").write_text(body)
            scratch.run("python example.py")
        return f"```{language}\n{body}```"

    return BLOCK.sub(replace, text)


def _uses_the_checkout(text):
    typed = [
        line
        for language, body in BLOCK.findall(text)
        for line in body.splitlines()
        if language == "python" or line.startswith("$ ")
    ]
    return any(re.search(r"(?<![.\w])(kernels/|examples\b)", line) for line in typed)


def differences(shown, real):
    """A diff of two texts of one page, which is empty if only figures and padding differ."""
    return "\n".join(
        difflib.unified_diff(_gist(shown), _gist(real), "shown", "real", lineterm="", n=2)
    )


def _gist(text):
    lines = []
    for language, body in BLOCK.findall(text):
        exact = False
        for line in body.splitlines() if language == "console" else ():
            if line.startswith("$ "):
                exact = (
                    bool(re.match(r"\$ (\w+=\S+ )*python ", line)) and "figures vary" not in line
                )
            elif not exact:
                line = _BARS_AND_RULES.sub("", _FIGURE.sub("#", line))
            lines.append(" ".join(line.split()))
    return lines


class _Scratch:
    """The folder and the environment of a reader who has just installed ttc."""

    def __init__(self, folder):
        self.home = folder.resolve() / "project"
        self.home.mkdir()
        outside = ("TT_METAL_", "TTC_", "TTSIM_", "GITHUB_", "FORCE_COLOR", "PRE_COMMIT")
        self.environment = {
            **{name: text for name, text in os.environ.items() if not name.startswith(outside)},
            "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"])),
            "COLUMNS": "100",
            "PYTHONUNBUFFERED": "1",  # keeps the order of stdout and stderr, as on a terminal
            "TTC_CACHE_DIR": str(folder.resolve() / "cache"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            **{f"GIT_{who}_NAME": "Reader" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "reader@example.com" for who in ("AUTHOR", "COMMITTER")},
        }
        self.short_names = {
            str(self.home): "~/project",
            self.environment["TTC_CACHE_DIR"]: "~/.cache/ttc",
            sysconfig.get_path("purelib"): "site-packages",
        }

    def run(self, command):
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.home,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        status = re.search(r"# exit (\d+)", command)
        expected = int(status[1]) if status else 0
        if done.returncode != expected:
            raise WrongStatus(f"$ {command}\n{done.stdout}exited with {done.returncode}")
        output = _PROGRESS.sub("", done.stdout)
        for long, short in self.short_names.items():
            output = output.replace(long, short)
        return "".join(f"{line.rstrip()}\n" for line in output.rstrip().splitlines())


def main():
    parser = argparse.ArgumentParser(description="Compares the manual's output with the real one.")
    parser.add_argument("--write", action="store_true", help="put the real output in the pages")
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, metavar="PAGE")
    arguments = parser.parse_args()
    stale = False
    for page in arguments.pages:
        shown = page.read_text()
        try:
            with tempfile.TemporaryDirectory() as folder:
                real = rewritten(shown, Path(folder))
        except WrongStatus as error:
            sys.exit(f"{page}\n{error}")
        if arguments.write:
            page.write_text(real)
        elif diff := differences(shown, real):
            print(f"{page}\n{diff}")
            stale = True
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
