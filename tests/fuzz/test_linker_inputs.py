"""Damaged and extreme linker scripts and assembly link, or are refused."""

from importlib.resources import files

import pytest

from support.fuzzing import accepts, capped, fuzz, mangled_text
from support.linking import PROGRAM, SIMPLE, TOUR, link
from support.overflowing import write_kernel
from ttc.abi.archs import ARCHS
from ttc.abi.native.mailbox import assembly_symbols
from ttc.diagnostics import Error
from ttc.link.assembly.assembler import assemble
from ttc.link.script.templates import load_script

VALUES = [".", "-1", "3", "1 << 32", "-.", "end", "x", "ALIGN(-1)", "SIZEOF(.data)", "~0 / -1"]
STATEMENTS = [
    form.format(value)
    for value in VALUES
    for form in (
        ". = {};",
        ". += {};",
        "x = {};",
        "QUAD({})",
        "BYTE({})",
        ".new {} : {{ LONG(x) }}",
    )
]
TEMPLATES = ["{{ core }}", "{{ '\\ud800' }}", "{% if chip.cores[1] %}", "{% endif %}", "{# #}"]
ASSEMBLY = "".join(
    files("ttc.firmware").joinpath(f"native/{name}.S").read_text() for name in ("start", "worker")
)


def with_statements(rng, script):
    """Whole statements get past the parser, where most damage to the text does not."""
    for _ in range(rng.randrange(4)):
        at = rng.choice([n for n, character in enumerate(script) if character in "{}"])
        script = f"{script[: at + 1]} {rng.choice(STATEMENTS)} {script[at + 1 :]}"
    return script


def test_damaged_scripts():
    program = assemble(PROGRAM, "a.S")

    def case(rng):
        script = with_statements(rng, SIMPLE)
        link([program], mangled_text(rng, script, VALUES) if rng.random() < 0.5 else script)

    fuzz(500, case)


def test_damaged_templates_under_a_real_kernel(tmp_path):
    file = write_kernel(tmp_path, "table = (3, 1, 4)\nseen = ttc.array(int, 8)\nseen[n] = table[n]")
    template = files("ttc.linker_scripts").joinpath("kernel.ld.j2").read_text().partition("*/")[2]
    assert accepts("size", file)  # the firmware may have to be built

    def case(rng):
        text = mangled_text(rng, template, [*STATEMENTS, *TEMPLATES])
        (tmp_path / "a.ld").write_text(text)
        return accepts("size", file, "--linker-script", tmp_path / "a.ld")

    fuzz(30, case)


@pytest.mark.parametrize(
    "text",
    [
        "SECTIONS { .a : { " + "a/" * 30_000 + " } }",
        "SECTIONS { .a : { " + "a" * 60_000 + " } }",
        "x = " + "(" * 5000 + "1" + ")" * 5000 + ";",
        "/*" * 30_000,
        "SECTIONS {" + "".join(f"s{n}:{{}}" for n in range(2000)) + "} x = y + 1; y = x;",
        'ASSERT(0,"")\n' * 1000 + "\n" * 50_000 + "x = y + 1; y = x;",
        "{{ '%2000000000d' is odd }}",
        "{{ " + "chip ~ " * 9000 + "1 }}",
        "{{ core.stack" + " | hex" * 300 + " }}",
        "{% if 1 %}" * 3000 + "{% endif %}" * 3000,
    ],
    ids=range(10),
)
def test_extreme_scripts(text):
    with capped(), pytest.raises(Error) as caught:
        script = load_script(ARCHS["wormhole"], "brisc", "kernel", ("a.ld", text))
        link([], script["text"])
    assert "nested too deeply" not in str(caught.value) or "endif" in text


def test_damaged_assembly():
    words = [*ASSEMBLY.split(), *TOUR.split()]

    def case(rng):
        text = rng.choice([".globl _start\n_start:" + TOUR, PROGRAM, ASSEMBLY])
        link([assemble(mangled_text(rng, text, words), "a.S", assembly_symbols("trisc0"))])

    fuzz(200, case)


@pytest.mark.parametrize(
    "text",
    [
        "/* " * 20_000,
        "a:" * 30_000,
        ".equ a, 1\n.rept 20000\n.equ a, a + a\n.endr\n.zero a - 1",
        "".join(f".section s{n}\n.zero 1 << 20\n" for n in range(2000)),
        "".join(f".section s{n}\nl{n}:\n" for n in range(3000)),
        ".if 1\n" * 4000 + ".endif\n" * 4000,
    ],
    ids=range(6),
)
def test_extreme_assembly(text):
    with capped(), pytest.raises(Error):
        assemble(text, "a.S")
