"""Runs the examples on a page of the manual, and writes their real output into the page.

    python tests/support/transcripts.py [--write] [PAGE...]

Each page runs in a scratch folder, with an empty cache and a copy of kernels/ and examples/. A
`python` block whose first line is `# name.py` is saved as that file, and any other is run. In a
`console` block each `$` line is run, and the lines below it are all that it prints. A command
that should fail ends in `# exit N`.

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
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# A bar of a chart, a key, an address or a number. The digits of a name such as E0610 are kept.
_FIGURE = re.compile(r"[█░]+|\b[0-9a-f]{8,}\b|\b0x[0-9a-f]+|(?<![\w,])<?\d+(?:[,.]\d+)*")
_FIRST_RUN = "ttc: compiling the simulator; later runs will reuse it\n"


def rewritten(text, folder):
    """The page's text, with what each command prints now."""
    scratch = _Scratch(folder)

    def replace(block):
        language, body = block.groups()
        if language == "console":
            commands = re.findall(r"^\$ (.*)", body, re.MULTILINE)
            body = "".join(f"$ {command}\n{scratch.run(command)}" for command in commands)
        elif named := re.match(r"# ([\w/]+\.py)\n", body):
            (scratch.home / named[1]).write_text(body)
        else:
            (scratch.home / "example.py").write_text(body)
            scratch.run("python example.py")
        return f"```{language}\n{body}```"

    return BLOCK.sub(replace, text)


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
                line = _FIGURE.sub("#", line)
                line = re.sub(r"([-^─])\1+", r"\1", line)
            lines.append(" ".join(line.split()))
    return lines


class _Scratch:
    """The folder and the environment of a reader who has just installed ttc."""

    def __init__(self, folder):
        self.home = folder.resolve() / "project"
        for name in ("kernels", "examples"):
            unwanted = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, self.home / name, ignore=unwanted)
        outside = ("TT_METAL_", "TTC_", "GITHUB_", "FORCE_COLOR", "PRE_COMMIT")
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
            _FIRST_RUN: "",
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
        assert done.returncode == expected, f"{command}\n{done.stdout}exit {done.returncode}"
        output = done.stdout
        for long, short in self.short_names.items():
            output = output.replace(long, short)
        return "".join(f"{line.rstrip()}\n" for line in output.splitlines())


def main():
    parser = argparse.ArgumentParser(description="Compares the manual's output with the real one.")
    parser.add_argument("--write", action="store_true", help="put the real output in the pages")
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, metavar="PAGE")
    arguments = parser.parse_args()
    stale = False
    for page in arguments.pages:
        shown = page.read_text()
        with tempfile.TemporaryDirectory() as folder:
            real = rewritten(shown, Path(folder))
        if arguments.write:
            page.write_text(real)
        elif diff := differences(shown, real):
            print(f"{page}\n{diff}")
            stale = True
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
