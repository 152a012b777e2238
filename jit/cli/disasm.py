"""`ttc disasm`: a build's instructions, under the source lines that they come from."""

import argparse
import sys
from functools import cache

from ttc.cli import targets
from ttc.cli.options import add_build_options, options_from
from ttc.cli.terminal import Terminal, plain
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.size.attribution.ledger import Entry
from ttc.size.read.binary import Binary
from ttc.size.read.conventions import PURPOSE_FRAMES, Kind
from ttc.size.read.demangle import short_name
from ttc.size.read.files import line_text, location, source_lines
from ttc.size.read.wrapper import ROOM_FOR_CPP
from ttc.size.report.build import Build
from ttc.size.report.disassembly import disassemble

_TEXT_WIDTH = 30


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    add = parser.add_argument
    add("target", metavar="TARGET", help=targets.HELP)
    add("--core", metavar="C", help="only this core")
    add("--firmware", action="store_true", help="also the firmware that the kernel runs under")
    add_build_options(parser, any_runtime=True)


def run(args: argparse.Namespace) -> int:
    """Print each binary of the target."""
    terminal, printed = Terminal(), False
    for build in targets.builds_of(args.target, args):
        for warning in build.warnings:
            Terminal(sys.stderr).diagnostic(warning)
        for binary in (binary for binary in build.binaries if binary.sections):
            _print_binary(terminal, build, binary, options_from(args).arch)
            printed = True
    if not printed:
        raise Error(Diagnostic("E0501", f"`{args.target}` has no ELF that can be read"))
    return ExitStatus.OK


def _print_binary(terminal: Terminal, build: Build, binary: Binary, arch: str) -> None:
    role = " firmware" if binary.firmware else ""
    terminal.print(
        terminal.paint(f"{build.label}, {binary.risc}{role}: {binary.text:,} bytes", "bold")
    )
    lines_of = cache(lambda file: source_lines(build.read, file))
    symbols = (symbol for section in binary.sections for symbol in section.symbols)
    room = {each.name: each.size for each in symbols if each.name == ROOM_FOR_CPP}
    symbol, heading, helper = None, "", ""
    for line in disassemble(binary, arch):
        entry = line.entry
        if entry.symbol != symbol:
            symbol, heading = entry.symbol, ""
            name = f"{symbol or entry.section}{' (wrapper)' * (entry.kind is Kind.WRAPPER)}:"
            terminal.print("\n" + terminal.paint(name, "bold"))
            if symbol in room:
                terminal.print(f"  {room[symbol]:,} bytes of room for what tt-metal compiles")
        if symbol in room:
            continue
        frame = entry.owner or (entry.chain[0] if entry.chain and entry.chain[0].line else None)
        title = f"({entry.row})" if entry.row and entry.row != symbol else ""
        if frame:
            code = line_text(lines_of(frame.file), frame.line).expandtabs(1)
            title = f"{location(frame.file, frame.line)}  {code}".rstrip()
        if title and title != heading:
            heading, helper = title, ""
            terminal.print(f"  {terminal.paint(title, 'cyan')}")
        inside = _helper(entry)
        remark = line.remark or (f"in {inside}" if inside and inside != helper else "")
        helper = helper if line.remark else inside
        text = line.text.ljust(_TEXT_WIDTH if remark else 0)
        address_and_word = terminal.paint(f"{line.address:8x}:  {line.word:08x}", "dim")
        instruction = terminal.paint(text, "yellow") if line.tensix else plain(text)
        comment = terminal.paint(f"  # {remark}" if remark else "", "dim")
        terminal.print(f"  {address_and_word}  {instruction}{comment}")
    terminal.print()


def _helper(entry: Entry) -> str:
    """The library function that the user's line called, and the innermost one."""
    frames = entry.chain[entry.depth or 1 :]
    names = [short_name(frame.function) for frame in frames if frame.function not in PURPOSE_FRAMES]
    return " > ".join(dict.fromkeys(filter(None, names[:1] + names[-1:])))
