"""Size reports of ttc's own builds."""

import re
from collections import Counter

import pytest

import ttc as package
from support.browser import evaluate, needs_chromium
from support.command import ttc
from support.cpp import readelf_sizes
from support.linking import binutil, needs_binutils
from support.overflowing import KERNELS
from ttc.chips import isa, riscv
from ttc.link.unit import Frame
from ttc.size.attribution.ledger import ledger
from ttc.size.attribution.no_line import LEFT_OVER, infer_chains
from ttc.size.read.binary import parse_binary, read_binary
from ttc.size.read.sources import SourceMap
from ttc.size.report.disassembly import disassemble, tensix_text
from ttc.size.report.views import LABELS

SOURCE = """\
import ttc
from ttc import CB, Const, Tensor, bf16


def fetch(tensor, index, block):
    assert index < tensor.tiles, "</script><img src=x>"
    ttc.read(tensor, index, block)


@ttc.sweep(STEPS=[2, 3])
@ttc.kernel
def twice(a: Tensor, out: Tensor, *, STEPS: Const[int] = 3):
    cb_a = CB(bf16)
    cb_out = CB(bf16)

    @ttc.reader
    def load():
        seen = ttc.array(int, 5)
        for i in ttc.unroll(range(STEPS)):
            seen[a.tiles % 5] = i
            with cb_a.reserve() as x, ttc.zone("fetch"):
                fetch(a, seen[out.tiles % 5], x)
        print("loaded", a.tiles)

    @ttc.compute
    def double():
        for _ in range(STEPS):
            with cb_a.wait() as x, cb_out.reserve() as z:
                with ttc.zone("sum"):
                    z.store(x + x)

    @ttc.writer
    def save():
        for i in range(STEPS):
            with cb_out.wait() as z:
                ttc.write(z, out, i)
"""
EVERYTHING = ("--profile", "all", "--watcher", "--dprint")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("size") / "twice.py"
    path.write_text(SOURCE)
    return path


def line_of(text):
    return f"twice.py:{SOURCE[: SOURCE.index(text)].count(chr(10)) + 1}"


def report(*words):
    outcome = ttc("size", *words, "--json")
    assert outcome.status in (0, 1), outcome.out
    return outcome.json


def rows(*words):
    return {row["label"]: row for row in report(*words)["rows"]}


@needs_binutils
@pytest.mark.parametrize("options", [(), (*EVERYTHING, "--limit", "ncrisc.text=64")])
def test_every_view_adds_up_to_readelf_even_over_a_limit(file, options):
    (variant,) = ttc("build", file, *options, "--json").json["variants"]
    sizes = {core: sum(readelf_sizes(x["elf"]).values()) for core, x in variant["cores"].items()}
    assert ttc("size", file, *options).status == (1 if options else 0)
    for by in LABELS:
        found, totals = report(file, *options, "--by", by), Counter()
        for row in found["rows"]:
            assert row["bytes"] > 0
            totals[row["core"]] += row["bytes"]
        assert (totals, found["total"]) == (sizes, sum(sizes.values()))


@needs_binutils
def test_firmware_is_counted_on_request(file):
    (variant,) = ttc("build", file, "--json").json["variants"]
    firmware = variant["cores"]["brisc"]["firmware_elf"]
    words = (file, "--core", "brisc", "--by", "kind")
    added = report(*words, "--firmware")["total"] - report(*words)["total"]
    assert added == sum(readelf_sizes(firmware).values())
    assert "firmware" in rows(*words, "--firmware")
    assert "firmware" not in rows(*words)


def test_a_file_its_key_and_its_elfs_give_the_same_rows(file, tmp_path):
    (variant,) = ttc("build", file, "-o", tmp_path, "--json").json["variants"]

    def sizes(*words):
        return [(row["core"], row["label"], row["bytes"]) for row in report(*words)["rows"]]

    assert sizes(file) == sizes(variant["key"][:8]) == sizes(tmp_path)
    assert sizes(file, "--core", "trisc1") == sizes(variant["cores"]["trisc1"]["elf"])
    assert "z.store(x + x)" in ttc("size", variant["key"]).out


@pytest.mark.parametrize("kernel", [path.stem for path in KERNELS])
def test_under_two_percent_has_neither_a_line_nor_a_named_row(kernel):
    result = package.build(f"ttc.kernels.{kernel}")
    assert result.ok
    for variant in result.variants:
        entries = ledger(*(parse_binary(image.binary) for image in variant.cores.values()))
        left = sum(entry.size for entry in entries if entry.row == LEFT_OVER)
        assert left < 0.02 * sum(entry.size for entry in entries)


def test_library_code_is_charged_to_the_users_line_with_its_copies(file):
    lines = rows(file, "--core", "ncrisc")
    assert not any("firmware" in label for label in lines)
    assert lines[line_of("with cb_a.reserve")]["kind"] == "library"
    assert lines[line_of("with cb_a.reserve")]["copies"] == 3
    assert rows(file, *EVERYTHING, "--core", "ncrisc")[line_of("with cb_a.reserve")]["copies"] == 3
    assert (
        rows(file, "-D", "STEPS=2", "--core", "ncrisc")[line_of("with cb_a.reserve")]["copies"] == 2
    )
    assert any(label.startswith("load:21 > ") for label in rows(file, "--by", "inline"))
    assert rows(file, "--core", "ncrisc", "--by", "kind")["data"]["bytes"] == 20


def test_code_that_is_not_inlined_names_its_callers():
    shared = [
        row for label, row in rows("ttc.kernels.sdpa").items() if label.startswith("shared: ")
    ]
    assert shared
    assert all(row["callers"] for row in shared)
    callers = (name for row in shared for name in row["callers"])
    assert all(name.startswith(("sdpa.py:", "ttc/kernels/")) for name in callers)


def test_a_helper_that_is_called_is_outlined_code_and_names_its_callers(file):
    words = (file, "--core", "ncrisc", "--outline", "fetch")
    helper = rows(*words, "--by", "function")["fetch"]
    assert helper["callers"] == [line_of("fetch(a, ")]
    assert helper["bytes"] == rows(*words, "--by", "kind")["outlined code"]["bytes"]


def test_repeated_code_is_named_after_a_line(file):
    words = (file, "-D", "STEPS=6", "--outline", "repeated-code")
    assert any(label.startswith("repeated code after twice.py:") for label in rows(*words))
    for by in LABELS:
        assert "OUTLINED_FUNCTION" not in str(report(*words, "--by", by)["rows"])


def test_the_kinds_end_with_what_the_watcher_and_prints_would_add(file):
    text = ttc("size", file, "--by", "kind", "--core", "ncrisc").out
    for option in ("--watcher", "--dprint"):
        added = report(file, "--core", "ncrisc", option, "--diff", f"--no-{option[2:]}")["total"]
        assert added > 0
        assert re.search(rf"{option} +{added:,}\n", text)


def test_instruments_have_their_own_kinds_and_leave_nothing_when_off(file):
    instruments = {"zones", "asserts", "prints"}
    assert instruments <= set(rows(file, *EVERYTHING, "--by", "kind"))
    assert not instruments & set(rows(file, "--by", "kind"))
    assert "engine set-up" in rows("ttc.kernels.softmax", "--by", "kind")


def test_a_zones_marks_are_its_price_and_its_body_is_there_when_it_is_off(file):
    (variant,) = ttc("build", file, "--profile", "all", "--json").json["variants"]
    prices = {(zone["core"], f"{zone['name']} (marks)"): zone["bytes"] for zone in variant["zones"]}
    on, off = (
        {
            (row["core"], row["label"]): row["bytes"]
            for row in report(file, "--by", "zone", *more)["rows"]
        }
        for more in (("--profile", "all"), ())
    )
    assert on == off | prices
    assert off["trisc1", "sum"] > 0
    assert "price when on" in ttc("size", file, "--by", "zone").out


def test_a_diff_of_options_shows_only_what_they_add(file):
    changes = report(file, "--profile", "all", "--diff", "--profile off", "--by", "kind")
    assert {row["label"] for row in changes["rows"]} == {"zones"}
    assert changes["total"] == report(file, "--profile", "all")["total"] - report(file)["total"]
    assert report(file, "--diff", file)["rows"] == []


@pytest.mark.parametrize("other", ["STEPS=2", "-D STEPS=2", "{} -DSTEPS=2"])
def test_a_diff_of_variants_adds_up(file, other):
    growth = report(file)["total"] - report(file, "-D", "STEPS=2")["total"]
    assert report(file, "--diff", other.format(file))["total"] == growth > 0
    assert f"+{growth} bytes" in ttc("size", file, "--diff", other.format(file)).out


def test_a_copy_with_a_comment_above_does_not_differ(file, tmp_path):
    (tmp_path / "renamed.py").write_text("# a comment\n" + SOURCE)
    assert report(tmp_path / "renamed.py", "--diff", file)["rows"] == []


def test_a_sweep_is_a_table_of_its_variants(file):
    assert re.search(
        r"twice\[STEPS=2\].*\n.*twice|twice.*\n.*twice\[STEPS=2\]", ttc("size", file, "--sweep").out
    )
    builds = {row["build"] for row in report(file, "--sweep", "--by", "line")["rows"]}
    assert builds == {"twice[STEPS=2]", "twice[STEPS=3]"}


@pytest.mark.parametrize("columns", [60, 100])
@pytest.mark.parametrize("by", ["line", "inline"])
def test_rows_fit_the_terminal(file, monkeypatch, columns, by):
    monkeypatch.setenv("COLUMNS", str(columns))
    assert max(map(len, ttc("size", file, "--by", by).out.splitlines())) <= max(columns, 62)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--diff", "'"), "no closing quotation"),
        (("--diff", "--profil all"), "did you mean `--profile`"),
        (("--diff", "absent.py"), "no file or module"),
        (("--top", "-1"), "number of rows"),
        (("--html", "."), "cannot write the page"),
        (("-D", "NO_SUCH=1"), "NO_SUCH"),
    ],
)
def test_bad_arguments_are_explained(file, words, complaint):
    outcome = ttc("size", file, *words)
    assert (outcome.status, complaint in outcome.err) == (2, True), outcome.err


@needs_binutils
def test_chains_and_instructions_are_binutils(file):
    (variant,) = ttc("build", file, *EVERYTHING, "--json").json["variants"]
    for core in ("ncrisc", "trisc1"):
        elf = variant["cores"][core]["elf"]
        binary = read_binary(elf)
        sources, lines = SourceMap(binary), list(disassemble(binary, "wormhole"))
        listing = binutil("objdump", "-dz", "-M", "no-aliases", elf)
        theirs = dict(re.findall(r"(\w+):\t\w{8} +\t([^#<\n]*)", listing))
        answers = binutil("addr2line", "-aie", elf, *(hex(line.address) for line in lines))
        for line, answer in zip(lines, answers.split("\n0x"), strict=True):
            numbers = [frame.line for frame in reversed(sources.chain(line.address))]
            assert [int(n) for n in re.findall(r":([1-9]\d*)", answer)] == list(
                filter(None, numbers)
            )
            if not line.tensix:
                expected = theirs[f"{line.address:x}"]
                if expected.startswith(("slli", "srli", "srai")):
                    expected = re.sub(r"0x\w+", lambda amount: str(int(amount[0], 16)), expected)
                assert re.sub(r"\s|0x", "", line.text) == re.sub(r"\s|0x", "", expected)


def test_disassembly_interleaves_source_and_names_tensix_instructions(file):
    text = ttc("disasm", file, "--core", "trisc1", "--profile", "all").out
    assert f"{line_of('z.store')}  z.store(x + x)" in text
    assert "ELWADD" in text
    assert re.search(r"jalr tp, \d+\(zero\) +# begin sum", text)
    assert ".ttinsn" not in ttc("disasm", file).out


def test_damaged_notes_never_end_in_a_traceback(file, tmp_path):
    (variant,) = package.build(file, profile="all").variants
    whole, refused = variant.cores["trisc1"].binary, 0
    start = whole.index(b'{"schema"')
    for value in re.compile(rb'(?<=[:,\[])(\d+|"[^"]*"(?!:))').finditer(
        whole, start, whole.index(b"]}", whole.index(b'"wrapper"', start))
    ):
        wrong = (b"7" if len(value[0]) == 1 else b"[]").ljust(len(value[0]))
        (tmp_path / "x.elf").write_bytes(whole[: value.start()] + wrong + whole[value.end() :])
        status = ttc("size", tmp_path / "x.elf", "--by", "zone").status
        assert status in (0, 2)
        refused += status == 2
    assert refused > 15


def test_a_tensix_word_is_shown_whole():
    word = isa.ELWADD.encode("blackhole", dst=8, addr_mode=5)
    assert tensix_text(word, "blackhole") == "ELWADD dst=8, addr_mode=5"
    assert tensix_text(isa.NOP.encode("wormhole") | 3, "wormhole") == "NOP other=0x3"
    assert tensix_text(0xFE000001, "wormhole") == ".ttinsn 0xfe000001"


@needs_chromium
def test_the_page_adds_up_and_keeps_source_as_text(file, tmp_path):
    options = (*EVERYTHING, "--limit", "ncrisc.text=64")
    found = report(file, *options, "--diff", "STEPS=2", "--html", tmp_path / "new" / "size.html")
    total = report(file, *options)["total"]
    seen = evaluate(
        tmp_path / "new" / "size.html",
        """
        const number = (node) => Number(node.textContent.replaceAll(",", ""));
        const sum = (values) => values.reduce((a, b) => a + b, 0);
        const drawn = () => sum(all(".cell").map((cell) => Number(cell.dataset.bytes)));
        const margin = sum([...all(".bytes"), ...all(".named td.number")].map(number));
        all(".cell.linked")[0].click();
        const [big, next] = all(".cell").map((cell) => (
            (cell.offsetWidth + 2) * (cell.offsetHeight + 2) / cell.dataset.bytes));
        const views = all("[data-view]").map((button) => (button.click(), drawn()));
        all(".core")[0].click();
        return {
            margin, views, cores: all(".core").length, images: all("img").length,
            proportional: Math.abs(big / next - 1) < 0.1,
            target: document.getElementById(location.hash.slice(1)).tagName,
            over: all(".limit.over .name").map((name) => name.textContent),
            source: all(".code").some((code) => code.textContent.includes("/script><img src=x>")),
            growth: document.querySelector("#changes h2").textContent,
        };
        """,
    )
    assert seen == {
        "margin": total,
        "views": [total] * 5,
        "cores": 1,
        "images": 0,
        "proportional": True,
        "target": "TR",
        "over": ["ncrisc.text"],
        "source": True,
        "growth": f"{found['total']:+,} bytes against STEPS=2",
    }


def test_an_instruction_with_no_line_follows_its_result_across_a_jump():
    code = [
        riscv.encode("div", 16, 12, 11),
        riscv.encode("jal", riscv.ZERO, imm=8),
        riscv.encode("sub", 16, riscv.ZERO, 12),  # the other arm, which overwrites the result
        riscv.encode("add", 10, 10, 16),
    ]
    reader = (Frame("f", "k.py", 7, 0),)
    assert infer_chains(code, [(), (), (), reader]) == [reader] * 4
