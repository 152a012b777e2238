"""`ttc build`: build kernels, and show what they use of each limit."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial

from ttc.chips.chip import KERNEL_RISCS
from ttc.cli.options import add_build_options, build_from, builder_from, options_from
from ttc.cli.terminal import SHORT_KEY, Terminal, counted, plain, print_json
from ttc.link.limits.model import Limit, override_of
from ttc.pipeline.command import on_disk
from ttc.pipeline.result import Result, Variant

_TABLE_WIDTH = 52  # of the limits, without their bars


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    what = "a kernel file, or a module such as ttc.kernels.add"
    parser.add_argument("files", nargs="+", metavar="FILE[::KERNEL]", help=what)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    forms = "write each core's IR after each pass, its LLVM IR and its link map beneath DIR"
    parser.add_argument("--dump", metavar="DIR", help=forms)
    add_build_options(parser, any_runtime=True)


def run(args: argparse.Namespace) -> int:
    """Build, then print a table or JSON, and explain any overflow."""
    builder = builder_from(args)
    build = partial(build_from, args, args.files, builder, find_fixes=args.json)
    result = build() if args.dump is None else _build_and_dump(args, build)
    if args.json:
        print_json(on_disk(result).to_json())
        return result.status

    terminal = Terminal()
    if len(result.variants) > 1:
        _show_many(terminal, result.variants)
    elif result.variants and result.variants[0].ok:
        _show_one(terminal, result.variants[0])
    for variant in result.variants:
        show_fitting(terminal, variant)
    if not all(variant.ok for variant in result.variants):
        from ttc.cli.overflow import report

        report(terminal, result.variants, lambda: build(find_fixes=True).variants)
    if args.output is not None and result.variants:
        only, *more = result.variants
        folder = args.output if more else os.path.join(args.output, only.kernel, only.key)
        terminal.print(f"wrote {plain(folder)}")
    sys.stdout.flush()
    for problem in result.problems:
        Terminal(sys.stderr).diagnostic(problem)
    return result.status


def _build_and_dump(args: argparse.Namespace, build: Callable[[], Result]) -> Result:
    from ttc.cli.dumping import dump_code, dump_links

    folders = dump_code(args.dump, args.files, options_from(args), builder_from(args))
    for (_, label), folder in () if args.json else folders.items():
        Terminal().print(plain(f"dumped {label} to {folder}"))
    result = build()
    dump_links(folders, result.variants)
    return result


def show_fitting(terminal: Terminal, variant: Variant) -> None:
    """What was done to make a variant fit."""
    for note in variant.notes:
        terminal.print(f"{terminal.paint('fit:', 'yellow')} {plain(variant.label)} {plain(note)}")


def _show_one(terminal: Terminal, variant: Variant) -> None:
    details = f"{variant.options.host}, {_origin(variant)}, key {variant.key[:SHORT_KEY]}"
    terminal.print(f"{terminal.paint(variant.label, 'bold')}  {terminal.paint(details, 'dim')}\n")
    width = max(5, min(24, terminal.width - _TABLE_WIDTH))
    rows = [
        (x.name, x.used, x.limit, x.free, terminal.bar(x.used, x.limit, width), _percent(x))
        for x in variant.limits
        if not _is_routine(x, variant)
    ]
    terminal.table(("", "used", "limit", "free", "", ""), rows, right={5}, indent="  ")
    if variant.runtime == "metal":
        images = variant.cores.values()
        own = ("kernel", *(image.text - image.wrapper for image in images))
        wrapper = ("wrapper", *(image.wrapper for image in images))
        terminal.print()
        terminal.table(("text", *variant.cores), (own, wrapper), indent="  ")
    _show_zones(terminal, variant)

    buffers = [
        (x.name, x.kind, f"{x.address:#x}", x.size, f"{x.file}:{x.line}")
        for x in (*variant.interface.buffers, *variant.interface.channels)
        if x.size
    ]
    if buffers:
        terminal.print()
        terminal.table(("L1 buffer", "kind", "address", "bytes", "from"), buffers, indent="  ")


def _is_routine(limit: Limit, variant: Variant) -> bool:
    """Rows that say nothing about this kernel, unless the user set their limit."""
    is_set = override_of(variant.options.limits, limit.risc, limit.part, -1) >= 0
    return (limit.of_firmware or not limit.used) and not is_set


def _show_zones(terminal: Terminal, variant: Variant) -> None:
    """Each zone's price on each RISC. The price of one that is off is in brackets."""
    riscs = [risc for risc in KERNEL_RISCS if any(zone.core == risc for zone in variant.zones)]
    rows = []
    for name in dict.fromkeys(zone.name for zone in variant.zones):
        by_risc = {zone.core: zone for zone in variant.zones if zone.name == name}
        on = [zone.on for zone in by_risc.values()]
        state = "on" if all(on) else "partly" if any(on) else "off"
        prices = {
            risc: f"{zone.bytes:,}" if zone.on else terminal.paint(f"({zone.bytes:,})", "dim")
            for risc, zone in by_risc.items()
        }
        rows.append((name, state, *(prices.get(risc, "") for risc in riscs)))
    if rows:
        terminal.print()
        terminal.table(("zone", "", *riscs), rows, right=range(2, 2 + len(riscs)), indent="  ")


def _show_many(terminal: Terminal, variants: Sequence[Variant]) -> None:
    """A line for each variant: the text of each RISC, and the limit that it comes closest to."""
    riscs = [risc for risc in KERNEL_RISCS if any(risc in x.cores for x in variants)]
    rows = []
    for variant in variants:
        limit = variant.tightest
        free = f"{limit.free:,}" if variant.ok else terminal.paint(f"{limit.free:,}", "red")
        texts = [variant.cores[risc].text if risc in variant.cores else "" for risc in riscs]
        bar = terminal.bar(limit.used, limit.limit, 10)
        rows.append((variant.label, *texts, limit.name, free, bar, _origin(variant)))
    header, end = ("", *riscs, "tightest", "free", "", ""), 1 + len(riscs)
    right = {*range(1, end), end + 1}
    terminal.table(header, rows, right=right, spare=({end + 2}, {end + 3}, range(1, end)))
    if variants[0].runtime == "metal":
        sizes = [image.wrapper for variant in variants for image in variant.cores.values()]
        terminal.print(f"of each text, the wrapper takes up to {max(sizes):,} bytes")
    over = sum(not variant.ok for variant in variants)
    verdict = f"{over} over a limit" if over else "all fit"
    terminal.print(f"{counted(len(variants), 'variant')} for {variants[0].options.host}: {verdict}")


def _origin(variant: Variant) -> str:
    return "cached" if variant.cached else "built"


def _percent(limit: Limit) -> str:
    share = limit.used / limit.limit if limit.limit else float(limit.used > 0)
    return "<1%" if 0 < share < 0.01 else f"{int(share * 100)}%"
