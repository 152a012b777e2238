"""Damaged and extreme ELFs and tt-metal caches are reported on, or are refused."""

import json
import os
import shutil
import struct

import pytest

import ttc
from support import command
from support.cpp import compile_kernel, install, needs_gcc
from support.fuzzing import accepts, capped, fuzz, mangled_bytes, mangled_json
from ttc.link import elf
from ttc.size.attribution.ledger import ledger
from ttc.size.read import metal
from ttc.size.read.binary import parse_binary
from ttc.size.read.demangle import demangle
from ttc.size.report.views import LABELS, view

pytestmark = needs_gcc
OFFSET, SIZE = 4, 5  # fields of a section's header


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    (variant,) = ttc.build("ttc.kernels.add", profile="all", watcher=True).variants
    return {
        "ttc": variant.cores["brisc"].binary,
        "gcc": compile_kernel(tmp_path_factory.mktemp("gcc")).read_bytes(),
        "lto": compile_kernel(tmp_path_factory.mktemp("lto"), flags=["-g", "-flto"]).read_bytes(),
    }


def headers(data):
    """By name, where each section's header is, and its fields."""
    start = elf.FILE_HEADER.unpack_from(data)[6]
    places = (start + n * elf.SECTION_HEADER.size for n in range(len(data)))
    return {
        section.name: (at, list(elf.SECTION_HEADER.unpack_from(data, at)))
        for section, at in zip(elf.read_sections(data), places, strict=False)
    }


def with_section(data, name, contents):
    at, fields = headers(data)[name]
    fields[OFFSET], fields[SIZE] = len(data), len(contents)
    header = elf.SECTION_HEADER.pack(*fields)
    return data[:at] + header + data[at + len(header) :] + contents


def damaged(rng, data):
    """Each header and each section is as likely to suffer as any other, whatever its size."""
    parts = [(0, 150)]
    for at, fields in headers(data).values():
        start, end = fields[OFFSET], min(fields[OFFSET] + fields[SIZE], len(data))
        parts += [(at, at + 40), (start, end), (start, end), (start, min(end, start + 40))]
    return mangled_bytes(rng, data, *rng.choice([(a, b) for a, b in parts if a < b]))


def reports(rng, folder, data, whole):
    for name, contents in (("trisc1.elf", data), ("whole.elf", whole)):
        (folder / name).write_bytes(contents)
    by = ("--by", rng.choice(list(LABELS)))
    extras = [("--json",), ("--diff", folder / "whole.elf"), ("--html", folder / "a.html")]
    words = rng.choice([("disasm",), ("size", *by), ("size", *by, *rng.choice(extras))])
    return accepts(*words, folder / "trisc1.elf")


@pytest.mark.parametrize("maker", ["ttc", "gcc", "lto"])
def test_a_damaged_elf_is_refused_or_still_adds_up(samples, tmp_path, maker):
    def case(rng):
        data = damaged(rng, samples[maker])
        binary = parse_binary(data)
        entries = ledger(binary)
        for by in LABELS:
            assert sum(row.bytes for row in view(entries, by)) == binary.text + binary.data
        if rng.random() < 0.2:
            reports(rng, tmp_path, data, samples[maker])

    fuzz(50, case)


def test_notes_of_the_wrong_shape(samples, tmp_path):
    whole = samples["ttc"]
    notes = json.loads(next(s.data for s in elf.read_sections(whole) if s.name == ".ttc"))

    def case(rng):
        data = with_section(whole, ".ttc", json.dumps(mangled_json(rng, notes)).encode())
        return reports(rng, tmp_path, data, whole)

    fuzz(50, case)
    later = with_section(whole, ".ttc", json.dumps(notes | {"added later": 1}).encode())
    assert parse_binary(later).notes == parse_binary(whole).notes


def test_a_cache_folder_in_any_state(samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sample").write_bytes(samples["gcc"])
    root = tmp_path / "cache"
    names = ["brisc", "trisc1.elf", "kernels", "firmware", "7", "²", "<b>\n", os.fsdecode(b"\xff")]

    def case(rng):
        shutil.rmtree(root, ignore_errors=True)
        for build in ("1/kernels/a/1", "1/firmware")[: rng.randrange(1, 3)]:
            install(tmp_path / "sample", root / build)
        for _ in range(rng.randrange(1, 4)):
            path = rng.choice(sorted(root.rglob("*")))
            old = path.rename(path.with_name(f"{rng.choice(names)}{rng.random()}"))
            rng.choice(
                [
                    *(path.mkdir, path.touch, lambda p=path: os.mkfifo(p)),
                    lambda p=path: p.symlink_to(rng.choice([p, root, "absent"])),
                    lambda p=path, old=old: shutil.move(old, p.with_name(rng.choice(names))),
                ]
            )()
        words = rng.choice(["size", "size --by line", "cache ls", "cache stats", "gate --metal"])
        return accepts(*words.split(), root, *rng.choice([(), ["--json"]]))

    fuzz(40, case)


def size_of(folder, data, *words):
    (folder / "trisc1.elf").write_bytes(data)
    with capped():
        return command.ttc("size", folder / "trisc1.elf", *words)


def test_sections_that_all_claim_the_whole_file(samples, tmp_path):
    data = bytearray(samples["gcc"].ljust(1 << 20, b"\1"))
    header = elf.SECTION_HEADER.pack(
        0, elf.SHT_PROGBITS, elf.SHF_ALLOC, 0, 0, len(data), 0, 0, 1, 0
    )
    struct.pack_into("<I", data, 32, len(data))
    struct.pack_into("<HH", data, 48, 900, 1)
    data += bytes(40) + elf.SECTION_HEADER.pack(0, elf.SHT_STRTAB, *[0] * 8) + header * 898
    assert "loads more than" in size_of(tmp_path, data).err


def test_symbols_that_all_have_one_huge_name(samples, tmp_path):
    data = with_section(samples["gcc"], ".strtab", b"x" * (1 << 20) + b"\0")
    data = with_section(data, ".symtab", elf.SYMBOL.pack(1, 0x40, 4, elf.STT_FUNC, 0, 1) * 3000)
    assert "symbols overlap" in size_of(tmp_path, data).err


def with_dwarf(data, abbreviations, entries):
    info = struct.pack("<IHIB", len(entries) + 7, 4, 0, 4) + entries
    return with_section(with_section(data, ".debug_abbrev", abbreviations), ".debug_info", info)


UNIT = bytes([1, 0x11, 1, 0x11, 0x0B, 0, 0])  # compile_unit, with children and a low_pc


def test_debug_entries_in_a_circle_or_nested_without_end(samples, tmp_path):
    block = bytes([2, 0x0B, 1, 0x01, 0x11, 0, 0, 0])  # with children and a sibling
    circle = with_dwarf(samples["gcc"], UNIT + block, bytes([1, 0, 2, 13, 0, 0]))
    nest = with_dwarf(samples["gcc"], UNIT + block, bytes([1, 0] + [2, 13] * 50_000))
    for data in (circle, nest):
        assert "debug information is damaged" in size_of(tmp_path, data).err


@pytest.mark.parametrize("tables_before", [b"", b"\0\0"])
def test_billions_of_files_that_take_no_bytes(samples, tmp_path, tables_before):
    fixed = struct.pack("<IHBBI", 30, 5, 4, 0, 20) + bytes([1, 1, 1, 0, 1, 1])
    data = with_section(
        samples["gcc"], ".debug_line", fixed + tables_before + b"\0\xff\xff\xff\xff\x7f"
    )
    assert "debug information is damaged" in size_of(tmp_path, data).err


def test_a_chain_of_calls_deeper_than_pythons_stack(tmp_path):
    source = "volatile int v; void f0() { v = 0; }\n"
    source += "".join(f"void f{n + 1}() {{ f{n}(); v = 1; }}\n" for n in range(500))
    source = '#line 1 "tt_metal/hw/a.h"\n' + source + 'extern "C" void _start() { f500(); }'
    data = compile_kernel(tmp_path, source, flags=["-g", "-O0"], text=1 << 16).read_bytes()
    assert "shared: f0" in size_of(tmp_path, data, "--top", "0").out


def test_a_name_that_doubles_with_each_substitution_stays_mangled():
    name = "_Z1f1AIiiE" + "".join(f"S_IS{c}_S{c}_E" for c in "0123456789ABCDEFGHIJKLMNOPQRSTUV")
    with capped():
        assert demangle(name) == name


def test_a_pipe_or_a_bottomless_folder_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "brisc.elf")
    with capped():
        assert "not a regular file" in command.ttc("size", tmp_path).err
    folder = tmp_path
    for _ in range(1200):
        (folder := folder / "a").mkdir()
    try:
        assert metal.scan(tmp_path) == []
    finally:
        os.removedirs(folder)
