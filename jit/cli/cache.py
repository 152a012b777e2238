"""`ttc cache`: inspect, explain, check and prune the build cache."""

import argparse
import os
import time
from collections.abc import Callable
from typing import Any

from ttc.cache import eviction
from ttc.cache.entries import entries, find
from ttc.cache.store import Store
from ttc.chips.chip import TENSIX_RISCS
from ttc.cli import cache_listing
from ttc.cli.options import add_build_options, options_from
from ttc.cli.terminal import SHORT_KEY, Terminal, counted, plain, print_json
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.options.labels import label
from ttc.options.table import RUNTIMES, read_arch
from ttc.pipeline import audit
from ttc.pipeline.source import Target
from ttc.support.quantities import parse_bytes, parse_seconds

_ORDERS: dict[str, Callable[[cache_listing.Listed], Any]] = {
    "used": lambda row: -row.used,
    "age": lambda row: row.written,
    "hits": lambda row: -(row.hits or 0),
    "bytes": lambda row: -sum(row.bytes.values()),
    "headroom": lambda row: row.tightest.free if row.tightest else float("inf"),
    "kernel": lambda row: row.kernel,
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add a subcommand for each action."""
    commands: Any = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(action: Callable[..., int], summary: str, example: str) -> argparse.ArgumentParser:
        name = action.__name__.lstrip("_")
        command_line = f"ttc cache {name} {example}".rstrip()
        sub: argparse.ArgumentParser = commands.add_parser(
            name, help=summary, summary=summary, example=command_line
        )
        sub.add_argument("--json", action="store_true", help="print one JSON object")
        sub.set_defaults(action=action)
        return sub

    folder = "a ttc or tt-metal cache folder (default: TTC_CACHE_DIR)"
    add = command(_ls, "list the cached variants", "--kernel 'sdpa*' --sort headroom").add_argument
    add("folder", nargs="?", metavar="DIR", help=folder)
    add("--kernel", metavar="GLOB", default="*", help="only the kernels of this name")
    add("--arch", metavar="A", help="only those for this chip")
    add("--runtime", choices=RUNTIMES, help="only those for this runtime")
    add("--over", action="store_true", help="only those over a limit")
    add("--sort", choices=_ORDERS, default="used", help="the order (default: last used first)")

    add = command(_show, "show one variant's inputs, sizes and files", "3fa1").add_argument
    add("key", metavar="KEY", help="a key, or the start of one")

    why = command(_why, "say why a build is a hit or a miss", "ttc.kernels.add -D DEPTH=4")
    why.add_argument("file", metavar="FILE[::KERNEL]", help="a kernel file, or a module")
    add_build_options(why, any_runtime=True)

    add = command(_verify, "check every item's checksums", "--rebuild").add_argument
    add("--rebuild", action="store_true", help="also build each variant afresh and compare bytes")
    add("--delete", action="store_true", help="delete what fails")

    add = command(_prune, "evict the least recently used", "--older-than 7d").add_argument
    add("--max-size", metavar="BYTES", help="the size to come down to (default: the cap)")
    add("--older-than", metavar="AGE", help="also evict what has not been used for 12h, 7d, ...")

    add = command(_stats, "say what fills the cache, and why", "").add_argument
    add("folder", nargs="?", metavar="DIR", help=folder)

    command(_clear, "delete all that ttc wrote there", "")


def run(args: argparse.Namespace) -> int:
    """Run the chosen action on the chosen store."""
    store = Store.default()
    if (folder := getattr(args, "folder", None)) is not None:
        if not os.path.isdir(folder):
            raise Error(Diagnostic("E0620", f"there is no folder `{folder}`"))
        store = Store(folder, store.cap)
    status: int = args.action(args, store, Terminal())
    return status


def _ls(args: argparse.Namespace, store: Store, terminal: Terminal) -> int:
    if args.arch is not None:
        read_arch(args.arch)
    rows = [
        row
        for row in cache_listing.listed(store, args.kernel)
        if args.arch in (None, row.arch)
        and args.runtime in (None, row.runtime)
        and (not args.over or (row.tightest and row.tightest.free < 0))
    ]
    rows.sort(key=_ORDERS[args.sort])
    if args.json:
        return _answer(entries=[_listed_as_json(row) for row in rows])

    riscs = list(dict.fromkeys(risc for row in rows for risc in row.bytes))
    riscs.sort(key=lambda risc: (risc not in TENSIX_RISCS, risc))
    table = [
        (
            label(row.kernel, row.consts),
            " ".join(filter(None, (row.arch, row.modes))),
            row.key if row.hits is None else row.key[:SHORT_KEY],
            *(row.bytes.get(risc, "") for risc in riscs),
            *_headroom(terminal, row),
            "" if row.hits is None else row.hits,
            _age(row.written),
        )
        for row in rows
    ]
    if table:
        header = ("variant", "for", "key", *riscs, "headroom", "", "hits", "age")
        headroom, limit, hits, age = range(len(header))[-4:]
        spare = range(3, headroom), {limit}, {hits}, {age}
        terminal.table(header, table, right={headroom, age}, spare=spare)
    terminal.print(f"{counted(len(rows), 'variant')} in {plain(store.root)}")
    return ExitStatus.OK


def _listed_as_json(row: cache_listing.Listed) -> dict[str, object]:
    name, free = (row.tightest.name, row.tightest.free) if row.tightest else (None, None)
    return row._asdict() | {"tightest": name, "headroom": free}


def _headroom(terminal: Terminal, row: cache_listing.Listed) -> tuple[str, str]:
    if row.problem or not row.tightest:
        return "", terminal.paint(row.problem or "", "red")
    free = f"{row.tightest.free:,}"
    return terminal.paint(free, "red") if row.tightest.free < 0 else free, row.tightest.name


def _show(args: argparse.Namespace, store: Store, terminal: Terminal) -> int:
    entry = find(store, args.key)
    summary = entry.summary
    if args.json:
        limits = [{"name": n, "used": u, "limit": most} for n, (u, most) in summary.limits.items()]
        fields = (
            entry._asdict() | summary._asdict() | {"limits": limits, "runtime": summary.runtime}
        )
        return _answer(**{name: value for name, value in fields.items() if name != "summary"})

    terminal.print(f"{terminal.paint(label(summary.kernel, summary.consts), 'bold')}  {entry.key}")
    terminal.print(f"built {_age(entry.written)} ago from {plain(summary.file)}")
    terminal.print(f"{counted(entry.hits, 'hit')}, {_size(entry.size)} on disk\n")
    terminal.table(("input", "value"), summary.inputs.items(), indent="  ")
    terminal.print()
    rows = [(name, used, most, most - used) for name, (used, most) in summary.limits.items()]
    terminal.table(("", "used", "limit", "free"), rows, indent="  ")
    terminal.print()
    terminal.table((), entry.elfs.items(), indent="  ")
    return ExitStatus.OK


def _why(args: argparse.Namespace, store: Store, terminal: Terminal) -> int:
    answers = list(audit.why(store, Target.parse(args.file), options_from(args)))
    if args.json:
        return _answer(variants=[_explanation_as_json(answer) for answer in answers])

    for answer in answers:
        state = terminal.paint(answer.state, "green" if answer.state == "hit" else "yellow")
        terminal.print(f"{terminal.paint(answer.label, 'bold')}: {state}, {answer.key[:SHORT_KEY]}")
        for line in _reasons(answer):
            terminal.print(f"  {plain(line)}")
    return ExitStatus.OK


def _reasons(answer: audit.Explanation) -> list[str]:
    if answer.eviction:
        return [f"it was evicted {_age(answer.eviction.time)} ago, {answer.eviction.reason}"]
    if answer.state == "damaged":
        return ["its entry fails a checksum; the next build repairs it"]
    if answer.nearest is None:
        return [f"the cache has no {'older ' * (answer.state == 'hit')}build of this kernel"]
    which = "the nearest older entry" if answer.state == "hit" else "the nearest entry"
    riscs = ", ".join(answer.recompiled)
    return [
        f"against {which}, {answer.nearest.key[:SHORT_KEY]} ({_age(answer.nearest.written)} old):",
        *(f"  {difference}" for difference in answer.differences),
        f"the code differs on {riscs}" if riscs else "the code is the same: only the link differs",
    ]


def _explanation_as_json(answer: audit.Explanation) -> dict[str, object]:
    return {
        "variant": answer.label,
        "key": answer.key,
        "state": answer.state,
        "eviction": answer.eviction._asdict() if answer.eviction else None,
        "nearest": answer.nearest.key if answer.nearest else None,
        "differences": [d._asdict() | {"text": str(d)} for d in answer.differences],
        "recompiled": answer.recompiled,
    }


def _verify(args: argparse.Namespace, store: Store, terminal: Terminal) -> int:
    held = {(item.kind, item.key): item for item in eviction.holdings(store)}
    faults = {name: why for name, item in held.items() if (why := eviction.damage(store, item))}
    rebuilt = skipped = 0
    whole = [e for e in entries(store) if ("variants", e.key) not in faults] if args.rebuild else []
    for entry, riscs in audit.rebuild(whole):
        rebuilt, skipped = rebuilt + (riscs is not None), skipped + (riscs is None)
        if riscs:
            faults["variants", entry.key] = f"a fresh build differs on {', '.join(riscs)}"
    for name in faults.keys() & held.keys() if args.delete else ():
        eviction.remove(held[name])

    if args.json:
        damaged = [{"kind": kind, "key": key, "problem": faults[kind, key]} for kind, key in faults]
        _answer(ok=not faults, checked=len(held), damaged=damaged, rebuilt=rebuilt, skipped=skipped)
    else:
        terminal.table((), [(kind, key, problem) for (kind, key), problem in faults.items()])
        summary = f"{counted(len(held), 'item')} checked, {len(faults)} damaged"
        if faults:
            summary += " and deleted" if args.delete else " (--delete removes them)"
        if args.rebuild:
            summary += f"; {rebuilt} rebuilt, {skipped} skipped because their inputs have changed"
        terminal.print(summary)
    return ExitStatus.BAD_INPUT if faults else ExitStatus.OK


def _prune(args: argparse.Namespace, store: Store, terminal: Terminal) -> int:
    size = store.cap if args.max_size is None else parse_bytes(args.max_size, "--max-size")
    age = None if args.older_than is None else parse_seconds(args.older_than, "--older-than")
    return _show_removed(args, terminal, eviction.prune(store, size, age))


def _clear(args: argparse.Namespace, store: Store, terminal: Terminal) -> int:
    return _show_removed(args, terminal, eviction.clear(store))


def _show_removed(args: argparse.Namespace, terminal: Terminal, removed: eviction.Removed) -> int:
    if args.json:
        return _answer(**removed._asdict())
    others = counted(removed.items - removed.variants, "other item")
    sizes = f"{_size(removed.bytes)} freed, {_size(removed.bytes_left)} left"
    terminal.print(f"removed {counted(removed.variants, 'variant')} and {others}: {sizes}")
    return ExitStatus.OK


def _stats(args: argparse.Namespace, store: Store, terminal: Terminal) -> int:
    kernels = cache_listing.stats(store)
    variants = sum(kernel.variants for kernel in kernels)
    metal = cache_listing.is_metal(store)
    size = sum(item.bytes for item in (kernels if metal else eviction.holdings(store)))
    if args.json:
        rows = [
            k._asdict() | {"multipliers": [m._asdict() for m in k.multipliers]} for k in kernels
        ]
        cap = None if metal else store.cap
        return _answer(folder=store.root, bytes=size, cap=cap, variants=variants, kernels=rows)

    used = f"{_size(size)} of ELFs" if metal else f"{_size(size)} of {_size(store.cap)}"
    terminal.print(f"{plain(store.root)}: {counted(variants, 'variant')}, {used}")
    table = [
        (
            *(kernel.kernel, kernel.variants, _size(kernel.bytes)),
            "" if kernel.hits is None else kernel.hits,
            ", ".join(f"{name} ({values} values)" for name, values in kernel.multipliers[:3]),
        )
        for kernel in kernels
    ]
    if table:
        terminal.table(("kernel", "variants", "size", "hits", "multiplied by"), table, right={2})
    return ExitStatus.OK


def _answer(**fields: object) -> int:
    print_json({"schema": 1, "ok": True, **fields})
    return ExitStatus.OK


def _age(since: float) -> str:
    seconds = max(0, time.time() - since)
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return f"{int(seconds)}s"


def _size(size: int) -> str:
    for unit, shift in (("G", 30), ("M", 20), ("K", 10)):
        if size >> shift:
            return f"{size / (1 << shift):.1f}{unit}"
    return f"{size} bytes"
