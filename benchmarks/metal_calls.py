"""How many of ttnn's op kernels call nothing of tt-metal's kernel API that `ttc.metal` lacks.

    python benchmarks/metal_calls.py [FOLDER]

FOLDER is the `ttnn` package of the wheel; by default, the one that is installed. A kernel is a .cpp
file of its operations that defines `kernel_main`. Its calls are those of that file, and of every
function in ttnn's own headers that they reach. Every branch of the preprocessor counts, but those
for Quasar. A call is lacking if tt-metal's device headers define its name, and neither the kernel's
own files nor `ttc.metal` do, as a function, a class or a method. Only names are compared.
"""

import inspect
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ttc import metal

TARGET = 0.5
# What the language says in its own words, as docs/porting.md shows.
SPELT_OTHERWISE = {"ASSERT", "DPRINT", "DEVICE_PRINT", "DeviceZoneScopedN", "WAYPOINT"}
_CPP = re.compile(
    r"if|for|while|switch|constexpr|return|sizeof|decltype|alignas|defined|operator|static_assert"
    r"|__\w+|u?int\d*(_t)?|float|bool|void|min|max|[A-Z]"
)
_NOT_CODE = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_INCLUDE = re.compile(r'#\s*include\s*["<]([^">]+)[">]')
_CONDITION = re.compile(r"\s*#\s*(if|el|endif)(.*)")
_QUASAR = re.compile(
    r"(?:def\s+|\s*defined\s*\(?|(ndef\s+|\s*!defined\s*\(?))ARCH_QUASAR\b\)?\s*(&&.*)?"
)
_NAMED = re.compile(r"(?:#\s*define|\bclass|\bstruct)\s+(\w+)|\b(\w+)\s*=\s*\[")
_TEMPLATE = r"(?:\s*<[^;(){}]{0,200}>)?"
_TOKEN = re.compile(
    rf"\b(?P<kind>[A-Z]\w*[a-z]\w*){_TEMPLATE}\s+\w+\s*(?=[;({{=])"
    rf"|\b(?P<name>[A-Za-z_]\w*){_TEMPLATE}\s*\(|(?P<store>\.fifo_\w+\s*[-+]?=[^=])|[(){{}};]"
)


def for_our_chips(text: str) -> Iterator[str]:
    """The lines that are not under a test for Quasar."""
    skips: list[bool | None] = []  # for each open `#if`; None if it tests something else
    for line in text.splitlines():
        if not (found := _CONDITION.match(line)):
            yield "" if any(skips) else line
        elif found[1] == "if":
            test = _QUASAR.fullmatch(found[2].rstrip())
            skips.append(not test[1] if test and not (test[1] and test[2]) else None)
        elif found[1] == "el" and skips and skips[-1] is not None:
            skips[-1] = not skips[-1]
        elif found[1] == "endif" and skips:
            skips.pop()


@cache
def functions(path: Path) -> dict[str, set[str]]:
    """What each function, class and macro of a file calls. Under "" is all that the file does."""
    code = "\n".join(for_our_chips(_NOT_CODE.sub(" ", path.read_text(errors="replace"))))
    calls = defaultdict(set, {first or second: set() for first, second in _NAMED.findall(code)})
    head, depth, inside, parentheses = "", 0, (0, ""), 0
    for token in _TOKEN.finditer(code):
        name = token["kind"] or token["name"] or (token["store"] and "a store to fifo_*")
        if name:
            calls[""].add(name)
            calls[inside[1]].add(name)
        if token["name"] and not (head or parentheses or _CPP.fullmatch(name)):
            head = name  # a function's, if a brace comes before a semicolon
        parentheses += token[0].endswith("(") - (token[0] == ")")
        if token[0] == "{" and not parentheses:
            depth += 1
            if head and not inside[1]:
                inside = depth, head
                calls[head] |= set()
        elif token[0] == "}" and not parentheses:
            inside = (0, "") if inside[0] == depth else inside
            depth -= 1
        head = "" if token[0] in "{};" and not parentheses else head
    return dict(calls)


@cache
def included(path: Path, root: Path) -> list[Path]:
    """Those of ttnn's own headers that a file names."""
    folders = path.parent, root, root / "ttnn", root / "ttnn/cpp"
    names = _INCLUDE.findall(path.read_text(errors="replace"))
    found = [(folder / name).resolve() for name in names for folder in folders]
    return [header for header in found if header.is_file() and root / "ttnn" in header.parents]


def outside_calls(kernel: Path, root: Path) -> set[str]:
    """What a kernel calls that its own files do not define."""
    files, reached, outside = [kernel], list(functions(kernel)[""]), set()
    for file in files:
        files += [header for header in included(file, root) if header not in files]
    for name in reached:
        bodies = [functions(file)[name] for file in files if name in functions(file)]
        reached += set().union(*bodies).difference(reached)
        outside |= set() if bodies else {name}
    return outside


def offered() -> set[str]:
    """The names of `ttc.metal`, and the members of the objects that it makes."""
    names = {name: each for name, each in vars(metal).items() if not name.startswith("_")}
    made = [getattr(each, "__annotations__", {}).get("return") for each in names.values()]
    classes = [each for each in (*names.values(), *made) if inspect.isclass(each)]
    ours = [each for each in classes if each.__module__.startswith("ttc.")]
    return {*names, *(name for each in ours for name in dir(each)), *SPELT_OTHERWISE}


def main() -> int:
    """Print the count, and fail if it is below the target."""
    spec = find_spec("ttnn")
    if len(sys.argv) < 2 and not (spec and spec.origin):
        sys.exit("give the folder of the ttnn package, or install it")
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(spec.origin).parent).resolve()
    headers = [
        p for p in (root / "tt_metal").rglob("*.h") if not re.search("quasar|tt-2xx", str(p))
    ]
    api = {name for path in headers for name in functions(path) if not _CPP.fullmatch(name)}
    lacking = api - offered() | {"a store to fifo_*"}
    sources = (root / "ttnn").rglob("*.cpp")
    kernels = [
        p for p in sources if b"kernel_main" in p.read_bytes() and "kernel_main" in functions(p)
    ]
    missing = [outside_calls(kernel, root) & lacking for kernel in kernels]
    covered = missing.count(set())
    print(f"{covered:,} of {len(kernels):,} kernels ({covered / len(kernels):.0%}) lack no call")
    for name, count in Counter(name for names in missing for name in names).most_common(12):
        print(f"{count:5} lack {name}")
    return covered < TARGET * len(kernels)


if __name__ == "__main__":
    sys.exit(main())
