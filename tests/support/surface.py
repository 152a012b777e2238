"""What ttc offers today, in the form of tests/compatibility/surface.txt.

`PYTHONPATH=tests python -m support.surface PREFIX` prints the lines that start so. They include
internal attributes: pin only those that the manual names.
"""

import argparse
import inspect
import pkgutil
import re
import sys
import tempfile
import textwrap
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import pytest

import ttc
from support import command
from support.projects import HELPERS, KERNEL, enter_project
from ttc import kernels
from ttc.abi.archs import ARCHS
from ttc.cli.main import COMMANDS, Parser
from ttc.kernels.add import add
from ttc.link.script.templates import template_chip

# The keys of these JSON objects are data, such as the names of constants, and not fields.
_MAPPINGS = {"bytes", "consts", "elfs", "inputs", "options", "stack_used", "best", "busy"}
_MAPPINGS |= {"spent"}
_GATE_SETTINGS = """
[gate]
max-growth = 8
max-slowdown = "1%"
profiles = "off"
overrides.count.run = "--arg n=1"
"""


def surface(project):
    """The words of each subject. One that ends in `()` is a signature."""
    found = {"codes": [entry["code"] for entry in command.ttc("explain", "--json").json["codes"]]}
    for subject, words in (*_python(), *_options(), *_json(project)):
        found[subject] = list(dict.fromkeys([*found.get(subject, ()), *words]))
    return found


def parse(text):
    found = {}
    for line in text.splitlines():
        if line and not line.startswith("#"):
            subject, _, words = line.partition(":")
            found.setdefault(subject, []).extend(words.split())
    return found


def lines(subject, words):
    start = f"{subject}: "
    parts = textwrap.wrap(" ".join(words), 100 - len(start), break_on_hyphens=False)
    return [(start + part).rstrip() for part in parts or [""]]


def broken_promises(pinned, today):
    broken = []
    for subject, words in pinned.items():
        if subject not in today:
            broken.append(f"{subject} is gone")
        elif lost := [word for word in words if word not in today[subject]]:
            broken.append(f"{subject} has lost {' '.join(lost)}")
        elif subject.endswith("()") and not _takes_the_same_calls(words, today[subject]):
            broken.append(f"{subject} now takes {' '.join(today[subject])}")
    return broken


def _takes_the_same_calls(then, today):
    old, new = (list(takewhile(lambda word: word[0] != "*", each)) for each in (then, today))
    added = [word for word in today if word not in then]
    return new[: len(old)] == old and all("=" in word or word[0] == "*" for word in added)


def _python():
    for module in (ttc, ttc.math, ttc.metal, ttc.ops):
        yield from _members(module.__name__, module)
        for name in _public(module):
            if inspect.isclass(member := getattr(module, name)):
                yield from _members(f"{module.__name__}.{name}", member)
    for _, name, is_package in pkgutil.iter_modules(kernels.__path__):
        if not is_package:
            kernel = getattr(import_module(f"ttc.kernels.{name}"), name)
            yield f"ttc.kernels.{name}.{name}()", _parameters(kernel.function)
    for name, value in _objects().items():
        yield from _members(name, value)


def _objects():
    """What a program or a linker script's template is handed."""
    text = ttc.build("ttc.kernels.add").variants[0].cores["trisc1"].text
    result = ttc.build("ttc.kernels.add", profile="all", limits={"trisc1.text": text})
    (variant,) = result.variants
    with ttc.open_device(backend="sim") as device, ttc.profile("all") as ops:
        tensor = device.empty((32, 32))
        add(tensor, tensor, tensor)
        with device.capture() as trace:
            add(tensor, tensor, tensor)
        with pytest.raises(ttc.Error) as caught:
            device.empty((-1,))
        queue = device.queue()
        event = queue.record()
    with ttc.open_mesh(backend="sim") as mesh:
        pieces = mesh.empty((32, 32))
    run = next(run for run in ops[0].runs if run.visits)
    return {
        "result": result,
        "variant": variant,
        "variant.cores[]": variant.cores["brisc"],
        "variant.limits[]": variant.limits[0],
        "variant.zones[]": variant.zones[0],
        "variant.fixes[]": variant.fixes[0],
        "template chip": template_chip(ARCHS["wormhole"]),
        "template core": ARCHS["wormhole"].riscs["brisc"],
        "template core.data": ARCHS["wormhole"].riscs["brisc"].data,
        "device": device,
        "tensor": tensor,
        "mesh": mesh,
        "mesh tensor": pieces,
        "queue": queue,
        "event": event,
        "trace": trace,
        "op": ops[0],
        "op.call": ops[0].call,
        "run": run,
        "visit": run.visits[0],
        "error": caught.value,
        "diagnostic": caught.value.diagnostic,
    }


def _members(subject, owner):
    yield subject, _public(owner)
    for name in _public(owner):
        member = inspect.getattr_static(owner, name, None)
        if inspect.isfunction(member) or inspect.ismodule(owner):
            member = getattr(owner, name)
            is_made = inspect.isclass(member) and inspect.isfunction(member.__init__)
            if inspect.isroutine(member) or is_made:
                yield f"{subject}.{name}()", _parameters(member)


def _public(owner):
    declared = inspect.get_annotations(owner) if inspect.isclass(owner) else ()
    return sorted(name for name in {*dir(owner), *declared} if not name.startswith("_"))


def _parameters(function):
    signature = inspect.signature(function)
    bare = [  # a format or a layout goes by its name, since its repr is internal
        each.replace(annotation=each.empty, default=getattr(each.default, "name", each.default))
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    words = re.split(r", (?![^()]*\))", str(inspect.Signature(bare))[1:-1])
    return [word.replace(" ", "") for word in words if word]


def _options():
    def walk(parser):
        words = []
        for action in parser._actions:
            words += action.option_strings
            for choice in action.choices or ():
                words.append("=".join([*action.option_strings[:1], choice]))
                if isinstance(action, argparse._SubParsersAction):
                    yield from walk(action.choices[choice])
        yield parser.prog, [word for word in words if word not in ("-h", "--help")]

    for name in COMMANDS:
        parser = Parser(prog=f"ttc {name}")
        import_module(f"ttc.cli.{name}").configure(parser)
        yield from walk(parser)


def _json(project):
    """Runs each command so that its lists have something in them."""

    def fields(name, *words):
        return _fields(f"json {name}", command.ttc(*name.split(), *words, "--json").json)

    project.write({"ttc.toml": _GATE_SETTINGS})
    project.branch()
    project.git("mv", "kernel.py", "count.py")
    project.write({"helpers.py": HELPERS.replace("BLOCK = 4", "BLOCK = 12")})
    project.commit("Grow\n\nSize-Waiver: a reason")
    yield from fields("gate", "--base", "main", "-j", "1")

    project.write({"count.py": KERNEL.replace("flag =", "cb = ttc.CB(ttc.bf16)\n    flag =")})
    (variant,) = ttc.build("count.py").variants
    limit = f"ncrisc.text={variant.cores['ncrisc'].text}"
    yield from fields("build", "count.py", "--profile", "all", "--limit", limit)
    yield from fields("size", "count.py")
    yield from fields("size", "count.py", "--diff", "--profile all")
    yield from fields("run", "count.py", "--arg", "n=1", "--profile", "all", "--backend", "sim")
    yield from fields("tune", "count.py", "--arg", "n=1", "-j", "1")
    yield from fields("explain")
    yield from fields("cache show", variant.key)
    yield from fields("cache why", "count.py", "-D", "N=3")
    yield from fields("cache ls")
    yield from fields("cache stats")
    Path(variant.cores["brisc"].elf).write_bytes(b"damaged")
    yield from fields("cache verify")
    yield from fields("cache prune", "--max-size", "0")
    yield from fields("cache why", "count.py")
    yield from fields("cache clear")


def _fields(subject, value):
    if isinstance(value, list):
        for item in value:
            yield from _fields(subject, item)
    elif isinstance(value, dict):
        yield subject, value
        for name in value.keys() - _MAPPINGS:
            yield from _fields(f"{subject} {name}", value[name])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TTC_CACHE_DIR", f"{folder}/cache")
        patch.setenv("TT_METAL_LOGS_PATH", folder)
        today = surface(enter_project(Path(folder), patch))
    for subject in sorted(today):
        if subject.startswith(tuple(sys.argv[1:]) or ""):
            print(*lines(subject, today[subject]), sep="\n")
