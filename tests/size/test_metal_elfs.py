"""Size reports of C++ builds, against binutils."""

import re
import struct
import subprocess
import sys

import pytest

from support.command import ttc
from support.cpp import KERNEL, compile_kernel, install, needs_gcc, readelf_sizes
from support.linking import binutil
from ttc.chips import sfpu_isa
from ttc.size.attribution.ledger import ledger
from ttc.size.read import metal
from ttc.size.read.binary import parse_binary, read_binary
from ttc.size.read.demangle import demangle, short_name
from ttc.size.read.sources import SourceMap
from ttc.size.report.disassembly import disassemble, tensix_text
from ttc.size.report.views import LABELS, view

pytestmark = needs_gcc


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return compile_kernel(tmp_path_factory.mktemp("cpp"))


def rows(elf, by):
    return {row.label: row for row in view(ledger(read_binary(elf)), by)}


def line_of(text):
    return f"kernel.cpp:{KERNEL[: KERNEL.index(text)].count(chr(10)) + 1}"


@pytest.mark.parametrize(
    "flags",
    ["-g", "-gdwarf-4", "-gdwarf-3", "-g -flto", "-g -O0", "-g -Os -gz", "-g -Wl,-q", "-g0", "-s"],
)
def test_every_view_adds_up_to_readelf(tmp_path, flags):
    elf = compile_kernel(tmp_path, flags=flags.split())
    sizes = readelf_sizes(elf)
    assert {label: row.bytes for label, row in rows(elf, "core").items()} == sizes
    for by in LABELS:
        assert sum(row.bytes for row in rows(elf, by).values()) == sum(sizes.values())
    assert (line_of("add_tiles(table") in rows(elf, "line")) == (flags not in ("-g0", "-s"))


@pytest.mark.parametrize("flags", ["-g", "-gdwarf-4", "-g -flto"])
def test_chains_are_addr2lines(tmp_path, flags):
    # Without the discarded function, whose lines addr2line lays over the code at low addresses.
    source = re.sub("void never_called.*", "", KERNEL)
    binary = read_binary(elf := compile_kernel(tmp_path, source, flags=flags.split()))
    sources, text = SourceMap(binary), binary.sections[0]
    addresses = [at for at in range(text.address, text.end, 4) if text.word(at)]
    answers = binutil("addr2line", "-aie", elf, *map(hex, addresses)).split("\n0x")
    for address, answer in zip(addresses, answers, strict=True):
        places = [re.sub(r" \(disc.*", "", place) for place in answer.splitlines()[1:]]
        chain = [f"{frame.file}:{frame.line}" for frame in reversed(sources.chain(address))]
        assert [place.split(":")[1] for place in places] == [p.split(":")[1] for p in chain]
        assert places[1:] == chain[1:]


def test_a_discarded_function_owns_nothing(elf):
    assert not {line_of("void never_called"), "never_called()"} & {
        *rows(elf, "line"),
        *rows(elf, "function"),
    }


def test_inlined_library_code_is_charged_to_the_line_that_called_it(elf):
    lines = rows(elf, "line")
    assert not any("ops.h" in label for label in lines)
    assert lines[line_of("add_tiles_init")].kind == "engine set-up"
    assert lines[line_of("add_tiles(table")].copies == 3
    assert rows(elf, "function")["step(unsigned int)"].copies == 3
    assert "_start:16 > step:8 > add_tiles" in rows(elf, "inline")


def test_shared_code_has_its_own_row_and_names_its_callers(elf):
    row = rows(elf, "line")["shared: ckernel::wait_front"]
    size = re.search(r"(\w+) T _ZN7ckernel10wait_front", binutil("nm", "-S", elf))[1]
    assert (row.bytes, row.callers) == (int(size, 16), ("kernel.cpp:13", "kernel.cpp:21"))


def test_zones_asserts_data_and_padding_are_told_apart(elf):
    kinds, zones = rows(elf, "kind"), rows(elf, "zone")
    assert zones["inner loop (marks)"].bytes == kinds["zones"].bytes >= 16
    assert zones["inner loop"].bytes >= rows(elf, "function")["step(unsigned int)"].bytes
    assert rows(elf, "line")["shared: hang"].kind == "asserts"
    assert kinds["data"].bytes == 8 * 4 + 1
    assert kinds["padding"].bytes >= 3
    assert rows(elf, "line")[f"{line_of('volatile unsigned table')} table"].bytes == 32


def test_a_function_of_the_profilers_own_is_no_zone(tmp_path):
    source = KERNEL.replace(
        "volatile char flag;",
        '''volatile char flag;
        #line 1 "tt_metal/hw/inc/internal/profiler/kernel_profiler_streaming.hpp"
        inline __attribute__((always_inline)) void push() { PORT[5] = 1; }
        __attribute__((noinline)) void flush() { push(); }
        #line 7 "kernel.cpp"''',
    )
    elf = compile_kernel(tmp_path, source.replace("check(flag)", "flush()"))
    marks = {label for label, row in rows(elf, "zone").items() if row.kind == "zones"}
    assert marks == {line_of("DeviceZone") + " (marks)", "profiler support"}


def test_only_compute_kernels_set_engines_up_and_a_kernel_under_usr_is_the_users(tmp_path):
    file = "/usr/local/lib/python3.10/dist-packages/ttnn/kernels/reader.cpp"
    elf = compile_kernel(
        tmp_path, KERNEL.replace("volatile unsigned t", f'#line 5 "{file}"\nvolatile unsigned t')
    )
    brisc = elf.rename(tmp_path / "brisc.elf")
    assert rows(brisc, "line")["reader.cpp:12"].kind == "library"
    assert rows(brisc, "function")["step(unsigned int)"].copies == 3


@pytest.mark.parametrize("form", ["segments", "phdrs"])
def test_limits_come_from_the_elf(tmp_path, form):
    elf = compile_kernel(tmp_path, limits=form, words=64, text=4000, data=256)
    report = ttc("size", elf, "--json")
    limits = [(x["name"], x["used"], x["limit"]) for x in report.json["limits"]]
    assert limits == [("trisc1.text", readelf_sizes(elf)[".text"], 4000), ("trisc1.data", 260, 256)]
    assert (report.status, report.json["total"]) == (1, sum(readelf_sizes(elf).values()))
    assert "4 over" in ttc("size", elf).out
    assert ttc("size", elf, "--limit", "trisc1.data=260").status == 0


def test_what_the_loader_trims_from_a_segment_does_not_count(elf, tmp_path):
    (tmp_path / "rows").write_bytes(struct.pack("<III", 0x40, 0x50, 4000))
    trimmed = tmp_path / "trisc1.elf"
    binutil("objcopy", f"--update-section=.segments={tmp_path / 'rows'}", elf, trimmed)
    assert read_binary(trimmed).limits[0].used == readelf_sizes(elf)[".text"] - 16


def test_an_elf_of_2024_has_only_the_limits_that_are_given(tmp_path):
    elf = compile_kernel(tmp_path, limits=None)
    assert ttc("size", elf, "--json").json["limits"] == []
    assert ttc("size", elf, "--limit", "trisc1.text=16").status == 1


@pytest.mark.parametrize(
    ("tree", "firmware"),
    [
        ("built/3072", "firmware"),
        ("0123456789/3072", "firmware/99"),
        ("tt-metal-cache/3072", "firmware"),
        ("tt-metal-cache3072", "firmware"),
    ],
)
def test_every_cache_layout_is_read(elf, tmp_path, tree, firmware):
    install(elf, tmp_path / tree / "kernels/sdpa/123", ["trisc0", "trisc1"])
    install(elf, tmp_path / tree / "kernels/firmware/45", ["ncrisc"])
    install(elf, tmp_path / tree / firmware, ["brisc"])
    found = [(b.build_key, b.name, b.firmware, list(b.elfs)) for b in metal.scan(tmp_path)]
    assert found == [
        ("3072", "firmware", True, ["brisc"]),
        ("3072", "firmware", False, ["ncrisc"]),
        ("3072", "sdpa", False, ["trisc0", "trisc1"]),
    ]
    one, report = sum(readelf_sizes(elf).values()), ttc("size", tmp_path, "--json").json
    assert report["total"] == 4 * one
    assert {"brisc.firmware", "ncrisc.text"} <= {limit["name"] for limit in report["limits"]}
    for below, count in (("sdpa", 2), ("sdpa/123", 2), ("sdpa/123/trisc1", 1)):
        assert (
            ttc("size", tmp_path / tree / "kernels" / below, "--json").json["total"] == count * one
        )
    assert "3 builds" in ttc("size", tmp_path).out


def test_precompiled_firmware_is_found_through_the_kernel_or_missed_aloud(elf, tmp_path):
    build, firmware = tmp_path / "cache/7/kernels/k/1", tmp_path / "wheel/pre-compiled/7"
    install(elf, build)
    words = "size", tmp_path / "cache", "--firmware", "--by", "core", "--json"
    alone = ttc(*words).json
    assert "firmware of build key 7 is not here" in alone["diagnostics"][0]["message"]

    install(elf, firmware)
    linked_with = f'"/x/kernel.ld"\t1\n"{firmware}/trisc1/trisc1_weakened.elf"\t2\n'
    (build / "trisc1/trisc1.elf.dephash").write_text(linked_with)
    both = ttc(*words).json
    assert (both["total"], both["diagnostics"]) == (2 * alone["total"], [])
    assert "trisc1.firmware" in {limit["name"] for limit in both["limits"]}


def test_a_failed_or_damaged_build_is_named_and_the_rest_reported(elf, tmp_path):
    install(elf, tmp_path / "1/kernels/good/1")
    install(elf, tmp_path / "1/kernels/cut/2")
    (tmp_path / "1/kernels/cut/2/trisc1/trisc1.elf").write_bytes(elf.read_bytes()[:500])
    (tmp_path / "1/kernels/failed/3/trisc2").mkdir(parents=True)
    report = ttc("size", tmp_path)
    assert report.status == 0
    assert "good/1" in report.out
    assert "truncated" in report.err
    assert "failed/3 has no ELF for trisc2" in report.err
    assert ttc("size", tmp_path / "1/kernels/failed").status == 2


def test_a_diff_follows_lines_that_moved(elf, tmp_path):
    edited = "// a comment\n\n" + KERNEL.replace("    check(", "    PORT[9] = *PORT;\n    check(")
    new = compile_kernel(tmp_path, edited)
    report = ttc("size", new, "--diff", elf, "--json").json
    assert report["total"] == sum(readelf_sizes(new).values()) - sum(readelf_sizes(elf).values())
    grown = {row["label"]: row["bytes"] for row in report["rows"] if row["line"]}
    assert grown == {"kernel.cpp:22": 8}
    assert "kernel.cpp:22 (removed)" in ttc("size", elf, "--diff", new).out


def test_two_caches_are_matched_by_name_and_largest_variant(elf, tmp_path):
    larger = compile_kernel(tmp_path / "source", words=18)
    for place, file in (
        ("a/1/kernels/k/1", elf),
        ("b/2/kernels/k/7", elf),
        ("b/2/kernels/k/8", larger),
    ):
        install(file, tmp_path / place)
    report = ttc(
        "size", tmp_path / "b", "--diff", tmp_path / "a", "--by", "function", "--json"
    ).json
    assert [(row["build"], row["label"], row["bytes"]) for row in report["rows"]] == [
        ("k", "table", 40)
    ]


def test_stripping_makes_the_report_coarser_and_says_so(elf, tmp_path):
    total, stripped = sum(readelf_sizes(elf).values()), tmp_path / "trisc1.elf"
    for option, unit, label in (
        ("-g", "symbols", "ckernel::wait_front(unsigned int)"),
        ("-s", "sections", ".text with no symbol"),
    ):
        binutil("strip", option, elf, "-o", stripped)
        report = ttc("size", stripped, "--json").json
        assert report["total"] == total
        assert label in {row["label"] for row in report["rows"]}
        assert f"charged to {unit}" in report["diagnostics"][0]["message"]
    headless = bytearray(stripped.read_bytes())
    struct.pack_into("<I", headless, 32, 0)
    struct.pack_into("<HH", headless, 48, 0, 0)
    assert sum(entry.size for entry in ledger(parse_binary(bytes(headless)))) == total


def test_a_file_that_is_no_tensix_program_is_refused(elf, tmp_path):
    whole = elf.read_bytes()
    cases = {
        b"": "empty",
        b"#!/bin/sh\n": "not an ELF",
        whole[:30]: "truncated",
        whole[:-1]: "truncated",
        whole[:16] + b"\1" + whole[17:]: "not a linked program",
        whole[:18] + b"\x28" + whole[19:]: "32-bit ARM",
    }
    for contents, complaint in cases.items():
        (tmp_path / "x.elf").write_bytes(contents)
        for command in ("size", "disasm"):
            report = ttc(command, tmp_path / "x.elf")
            assert (report.status, complaint in report.err) == (2, True)
    assert "a Tensix core is 32-bit RISC-V" in ttc("size", sys.executable).err
    assert "holds no builds" in ttc("size", elf.parent / "tt_metal").err
    assert "no file" in ttc("size", tmp_path / "absent.elf").err
    assert "did you mean `trisc1`" in ttc("size", elf, "--core", "trisc").err


def test_disassembly_is_objdumps(elf):
    listing = binutil("objdump", "-dz", "-M", "no-aliases", elf)
    theirs = dict(re.findall(r"(\w+):\t\w{8} +\t([^#<\n]*)", listing))
    lines = [line for line in disassemble(read_binary(elf), "wormhole") if line.word & 3 == 3]
    assert len(lines) > 40
    for line in lines:
        ours, expected = (
            re.sub(r"\s|0x", "", text) for text in (line.text, theirs[f"{line.address:x}"])
        )
        assert ours == expected
    text = ttc("disasm", elf).out
    assert re.search(r"kernel.cpp:20  check\(flag\);\n.*  lui ", text)
    assert "08000000  NOP\n" in text
    assert "# ckernel::wait_front(unsigned int)" in text


@pytest.mark.parametrize(
    ("symbol", "full", "short"),
    [
        ("_Z4waitj.part.0", "wait(unsigned int)", "wait"),
        ("_ZN2ns1fILb1EEEvPKc.constprop.0.isra.0", "void ns::f<true>(char const*)", "ns::f"),
        ("_ZNK12_GLOBAL__N_11A3getEv", "(anonymous namespace)::A::get() const", "A::get"),
        ("_Znonsense", "_Znonsense", "_Znonsense"),
        ("main", "main", "main"),
    ],
)
def test_names_are_demangled(symbol, full, short):
    assert (demangle(symbol), short_name(demangle(symbol))) == (full, short)


def test_compressed_instructions_are_not_taken_for_tensix_words(tmp_path):
    source, elf = tmp_path / "c.c", tmp_path / "c.elf"
    source.write_text("int g; void _start(void) { for (int i = 0; i < 99; i++) g = g * 3 + i; }")
    flags = ["-O1", "-g", "-march=rv32imac", "-mabi=ilp32", "-nostdlib"]
    subprocess.run(["riscv64-unknown-elf-gcc", *flags, source, "-o", elf], check=True)
    listed = re.findall(r"(?m)^ +([0-9a-f]+):\t([0-9a-f]+) ", binutil("objdump", "-d", elf))
    lines = list(disassemble(read_binary(elf), "wormhole"))
    assert [(x.address, x.word) for x in lines] == [(int(a, 16), int(w, 16)) for a, w in listed]
    assert any(x.text.startswith(".half") for x in lines) and not any(x.tensix for x in lines)
    for command in ("disasm", "size"):
        outcome = ttc(command, elf)
        assert (outcome.status, outcome.err.count("warning[E0508]")) == (0, 1)


def test_an_instruction_of_the_other_chip_is_shown_as_a_word():
    word = sfpu_isa.SFPARECIP.encode("blackhole")
    assert tensix_text(word, "wormhole") == f".ttinsn {word:#010x}"
