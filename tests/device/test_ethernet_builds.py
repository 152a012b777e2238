"""What a build says of Ethernet threads: errors at the user's line, limits, and prices."""

import textwrap
from itertools import pairwise

import pytest

import ttc
from support.command import ttc as command
from ttc.abi.archs import ARCHS
from ttc.chips.chip import ETHERNET_RISCS, Region
from ttc.chips.ethernet import ETHERNET
from ttc.link.reader import read_executable

TEMPLATE = """\
import ttc
from ttc import CB, Channel, Const, Semaphore, Tensor, bf16, fp32

@ttc.kernel
def linked(t: Tensor, n: int, *, TILES: Const[int] = 1):
    link, cb, flag = Channel(bf16, shape=(1, TILES)), CB(bf16), Semaphore()
{}
"""
SENDS = "@ttc.sender\ndef send():\n    with ttc.zone('out'), link.reserve() as x:\n        "
RECEIVES = "@ttc.receiver\ndef receive():\n    with ttc.zone('in'), link.wait() as x:\n        "
BOTH = f"{RECEIVES}ttc.write(x, t, n)\n{SENDS}ttc.read(t, n, x)"
READER = "@ttc.reader\ndef read():\n    with cb.reserve() as x:\n        "


@pytest.fixture
def kernel(tmp_path):
    def write(threads=BOTH):
        (path := tmp_path / "linked.py").write_text(
            TEMPLATE.format(textwrap.indent(threads, "    "))
        )
        return path

    return write


def variant_of(path, **options):
    (variant,) = ttc.build(path, **options).variants
    return variant


@pytest.mark.parametrize(
    ("threads", "code", "words"),
    [
        (READER + "link.reserve()", "E0331", "only the sender can `reserve()`"),
        (SENDS + "link.wait()", "E0331", "only the receiver can `wait()`"),
        ("link.wait()", "E0331", "move this into a `@ttc.receiver`"),
        (SENDS + "cb.reserve_back(1)", "E0331", "`cb` is on the workers"),
        (RECEIVES + "print(ttc.core())", "E0331", "not in the grid"),
        (RECEIVES + "ttc.send(x, x, (0, 0))", "E0331", "`link` is on the Ethernet cores"),
        (READER + "ttc.send(x, link.slot(0), (0, 0))", "E0331", "this sends to workers"),
        (READER + "ttc.send(x, x, ttc.SENDER)", "E0331", "a channel's `slot(n)`"),
        (READER + "ttc.send(x, link.slot(0), ttc.RECEIVER)", "E0331", "only the link fills"),
        (SENDS + "x.store(x + x)", "E0", "compute thread"),
        (SENDS + "ttc.metal.exp_tile(0)", "E0", "compute thread"),
        (SENDS + "ttc.read(t, 0, x, noc=1)", "E0301", "has only NoC 0"),
        (SENDS + "ttc.read(t, 0, cb.slot(0))", "E0315", "a tensor and a block"),
        (SENDS + "link.reserve(count=0)", "E0306", "held already"),
        (SENDS + "pass\n    x.clear()", "E0307", "when its `with` ended"),
        ("@ttc.sender\ndef send():\n    link.reserve(count=2)", "E0310", "2 tiles of a block"),
        ("@ttc.sender\ndef send():\n    with link.reserve(): pass", "E0332", "no receiver does"),
        ("@ttc.receiver\ndef take():\n    with link.wait(): pass", "E0332", "no sender does"),
        (READER + "flag.inc(cores=ttc.RECEIVER)", "E0332", "has no receiver"),
        ("more = [Channel(fp32) for _ in range(8)]", "E0303", "at most 8 channels"),
        ("other = Channel(bf16, depth=0)", "E0302", "at least 1"),
    ],
)
def test_misuse_is_refused_at_its_line(kernel, threads, code, words):
    outcome = command("build", kernel(threads), "--dprint", "--json")
    (error,) = outcome.json["diagnostics"]
    assert error["code"].startswith(code) and words in f"{error['message']} {error['help']}"
    assert error["line"] == 7 + threads.count("\n")


def test_arguments_must_fit_an_ethernet_core(tmp_path):
    parameters = ", ".join(f"t{n}: ttc.Tensor" for n in range(60))
    text = f"import ttc\n@ttc.kernel\ndef k({parameters}):\n  @ttc.sender\n  def s(): pass\n"
    (path := tmp_path / "k.py").write_text(text)
    assert "an Ethernet core has room for 3,584" in command("build", path).err


@pytest.mark.parametrize("body", ["c = ttc.Channel(ttc.bf16)", "@ttc.sender\n  def s(): pass"])
def test_an_op_of_ttnn_has_no_ethernet_threads(tmp_path, body):
    (path := tmp_path / "k.py").write_text(f"import ttc\n@ttc.kernel\ndef k():\n  {body}\n")
    error = command("build", path, "--runtime", "metal").err
    assert "E0330" in error and "Ethernet thread" in error


def test_only_the_threads_that_a_kernel_has_get_a_binary(kernel):
    assert [*variant_of(kernel(READER + "pass")).cores][5:] == []
    assert [*variant_of(kernel("@ttc.receiver\ndef take(): pass")).cores][5:] == ["erisc_rx"]
    path = kernel()
    assert [*variant_of(path).cores][5:] == ["erisc_tx", "erisc_rx"]
    assert ttc.build(path, cache=True).variants[0].cached


@pytest.mark.parametrize(
    ("arch", "firmware", "text", "l1"),
    [("wormhole", 6144, 17_312, 154_624), ("blackhole", 24_576, 24_576, 360_448)],
)
def test_the_limits_are_a_linked_cores(kernel, arch, firmware, text, l1):
    variant = variant_of(kernel(), arch=arch)
    limits = {limit.name: limit.limit for limit in variant.limits}
    names = "erisc.firmware", "erisc_tx.text", "erisc_rx.text", "erisc.l1"
    assert variant.ok and [limits[name] for name in names] == [firmware, text, text, l1]


@pytest.mark.parametrize("arch", ARCHS)
def test_nothing_of_ours_lies_on_the_base_firmware_or_on_anything_else(arch):
    abi = ARCHS[arch]
    memory, facts = abi.riscs["erisc"], ETHERNET[abi.chip.family]
    text = Region(memory.firmware.end, memory.text_limit)
    ours = memory.firmware, text, abi.ethernet.mailbox, abi.ethernet.channels, memory.data
    regions = sorted((*ours, *facts.reserved))
    assert all(one.end <= other.start for one, other in pairwise(regions))
    assert abi.ethernet.channels.end <= facts.l1_size


def test_one_name_sets_the_limit_of_both_threads(kernel):
    over = variant_of(kernel(), limits={"erisc.text": 100, "erisc_rx.text": "4K"}).overflows
    assert [(limit.name, limit.limit) for limit in over] == [("erisc_tx.text", 100)]


def test_an_overflow_of_l1_names_the_channel(kernel):
    outcome = command("build", kernel(), "-D", "TILES=40")
    assert outcome.status == 1
    assert "over erisc.l1" in outcome.out and "`link` (linked.py:6)" in outcome.out


def test_a_table_counts_against_the_text_that_it_follows(kernel):
    plain = variant_of(kernel(BOTH + "\n        ttc.read(t, (1, 5, 7)[n], x)"))
    (text,) = (limit for limit in plain.limits if limit.name == "erisc_tx.text")
    assert text.used == plain.cores["erisc_tx"].text + plain.cores["erisc_tx"].data > 0
    assert [term.label for term in text.terms] == ["kernel text", "data image"]


@pytest.mark.parametrize("arch", ["wormhole", "blackhole"])
def test_a_mark_costs_four_bytes(kernel, arch):
    off, on, one = (variant_of(kernel(), arch=arch, profile=x) for x in ("off", "all@erisc", "in"))
    for variant, prices in (on, [8, 8]), (one, [0, 8]):
        assert [variant.cores[r].text - off.cores[r].text for r in ETHERNET_RISCS] == prices


def test_the_fixes_for_an_ethernet_thread_are_tried(kernel):
    loop = "for i in ttc.unroll(range(40)):\n            flag.wait(n + i)"
    path = kernel(f"{BOTH}\n        {loop}")
    limit = f"erisc.text={variant_of(path).cores['erisc_tx'].text - 200}"
    (variant,) = command("build", path, "--limit", limit, "--json").json["variants"]
    fix = variant["fixes"][0]["args"]
    assert fix[0] == "--roll" and command("build", path, "--limit", limit, *fix).status == 0


def test_size_and_disasm_show_both_threads(kernel):
    shown = command("size", kernel(), "--core", "erisc").out
    assert "ttc.read(t, n, x)" in shown and "ttc.write(x, t, n)" in shown and "brisc" not in shown
    listing = command("disasm", kernel(), "--core", "erisc_rx", "--profile", "all").out
    assert listing.count("jal tp,") == 2


def test_a_users_linker_script_places_them_too(kernel, tmp_path):
    def built(origin):
        (script := tmp_path / "own.ld").write_text(
            "{% if core.name == 'erisc_tx' %} x = " + origin + "; {% else %} x = __text_origin;"
            "{% endif %} SECTIONS { .text x : { *(.text.kernel_main) *(.text.*) } }"
        )
        return command("build", kernel(), "--linker-script", script, "--json").json

    elf = built("__text_origin + 64")["variants"][0]["cores"]["erisc_tx"]["elf"]
    with open(elf, "rb") as file:
        assert read_executable(file.read()).entry == 0xA840 + 64
    assert "outside the room for it" in built("0x11000")["diagnostics"][0]["message"]
