"""Small kernels to push over a limit, and the limit to push them over."""

import textwrap
from importlib.resources import files
from pathlib import Path

from support.command import ttc

EXAMPLE = Path(__file__).parents[2] / "examples" / "overflow.py"
KERNELS = sorted(
    Path(str(path))
    for path in files("ttc.kernels").iterdir()
    if path.name.endswith(".py") and "@ttc.kernel" in path.read_text()
)


def write_kernel(folder, body, helpers="", *, threads=("writer",), name="small", sweep=""):
    """A kernel whose `threads` all run `body`, with `n` an argument and `out` a pointer into L1."""
    text = f"import ttc\nfrom ttc import Const, Ptr, u32\n\n{textwrap.dedent(helpers)}\n"
    text += (
        f"@ttc.sweep(N={sweep or [8]})\n@ttc.kernel\ndef {name}(n: int, *, N: Const[int] = 8):\n"
    )
    for thread in threads:
        text += f"    @ttc.{thread}\n    def {thread}():\n        out = Ptr[ttc.i32](0x80000)\n"
        text += textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8) + "\n"
    path = folder / f"{name}.py"
    path.write_text(text)
    return path


def line_of(path, text):
    return next(n for n, line in enumerate(path.read_text().split("\n"), 1) if text in line)


def variants(*words):
    outcome = ttc("build", *words, "--json")
    assert outcome.status < 2, outcome
    return outcome.json["variants"]


def limits(variant):
    return {limit["name"]: limit for limit in variant["limits"]}


def squeezed(command, name, by):
    """The command, with the limit `name` set `by` bytes below the most that any variant uses."""
    used = max(limits(variant)[name]["used"] for variant in variants(*command))
    return [*command, "--limit", f"{name}={used - by}"]


def name_of(variant):
    return variant["kernel"], variant["consts"]


def checked_fixes(command):
    """The fixes of the first variant that overflows, once each has been run as it is printed."""
    before = variants(*command)
    report = ttc("build", *command)
    assert report.status == 1
    for screen in report.out.split("error[")[1:]:
        assert len(screen.rstrip().splitlines()) <= 24
    for variant in before:
        over = [name for name, limit in limits(variant).items() if limit["used"] > limit["limit"]]
        for fix in variant["fixes"]:
            outcome = ttc("build", *command, *fix["args"], "--json")
            assert outcome.status == 0
            (after,) = (
                limits(v) for v in outcome.json["variants"] if name_of(v) == name_of(variant)
            )
            assert min(after[name]["limit"] - after[name]["used"] for name in over) == fix["free"]
    return next(variant["fixes"] for variant in before if not variant["ok"])
