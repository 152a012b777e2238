"""Whatever the gate was meant to check and would pass over. None of it may go unsaid."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product

from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.gate.baseline import Baseline
from ttc.gate.git import Git
from ttc.gate.globs import matches
from ttc.gate.measure import Measurement
from ttc.gate.pairing import pair_kernels
from ttc.gate.settings import FILES, Policy, Settings, names_kernel, parse
from ttc.gate.survey import Kernel, Survey
from ttc.gate.trees import Tree
from ttc.gate.verdict import CYCLES, Row, Subject, growth_budget
from ttc.options.labels import host_label
from ttc.options.table import has_runtime
from ttc.pipeline.source import decode, read
from ttc.support import environment

_NAMED = 20
_PROSE = (".md", ".rst", ".html", ".toml", ".patch", ".diff")
_NOTABLE_L1 = 0.05


def empty_globs(
    paths: Sequence[str], settings: Settings, earlier: tuple[str, ...], new: Survey
) -> list[Diagnostic]:
    """A gate that checks nothing must not pass. A PATH may name an `earlier` file, though."""
    if paths:
        globs, span, files = paths, None, new.files + earlier
    elif settings.kernels:
        globs, span, files = settings.kernels, Span(str(settings.file)), new.files
    elif new.files or earlier:
        return []
    else:
        help = "`git add` the kernel files, or name them"
        return [Diagnostic("E0701", "no tracked Python file holds a kernel", help=help)]
    help = "a glob counts from the root of the repository, and sees only tracked files"
    return [
        Diagnostic("E0701", f"`{glob}` matches no file that holds a kernel", span, help)
        for glob in globs
        if not any(matches(glob, file) for file in files)
    ]


def idle_overrides(settings: Settings, kernels: Collection[Kernel]) -> Iterator[Diagnostic]:
    """A bare name may be that of a C++ kernel, for `--metal`, so it is only a warning."""
    for pattern, _ in settings.overrides:
        if not any(names_kernel(pattern, *kernel) for kernel in kernels):
            yield Diagnostic(
                "E0701",
                f"the override for `{pattern}` matches no kernel",
                Span(str(settings.file)),
                suggest(pattern, [part for kernel in kernels for part in kernel]),
                severity="error" if any(x in pattern for x in ("/", ".py", "::")) else "warning",
            )


def lost_kernels(new: Survey, gone: Collection[Kernel]) -> Iterator[Diagnostic]:
    """Kernels of the base that are still written here. They were not removed, but broken."""
    for file, name, line, nested, _ in new.lookalikes:
        if not nested and (file, name) in gone:
            message = f"the decorator of `{name}` is `ttc.kernel` on the base, and no longer is"
            help = "is the module that it comes from still there, and tracked?"
            yield Diagnostic("E0701", message, Span(file, line, source=""), help)


def unchecked_notes(new: Survey, outside: Sequence[str], ethernet: Iterable[Kernel]) -> list[str]:
    """Name what looks like a kernel but was not built, and what cannot be seen."""
    causes = {True: "inside a function or a class", False: "not known to be under `ttc.kernel`"}
    found: dict[str, list[str]] = {}
    for file, name, line, nested, _ in new.lookalikes:
        found.setdefault(causes[nested], []).append(f"{name} ({file}:{line})")
    for path, cause in new.unseen.items():
        found.setdefault(cause, []).append(path)
    found["outside the `kernels` setting"] = list(outside)
    notes = [not_checked(cause, names) for cause, names in found.items() if names]
    if names := sorted(name for _, name in ethernet):
        notes.append(f"not checked under tt-metal, which has no Ethernet threads: {some(names)}")
    return notes


def foreign_baseline(baseline: Baseline | None, new: Survey) -> Iterator[Diagnostic]:
    """One that has none of the kernels would let them all grow."""
    if baseline and new.kernels and not pair_kernels(baseline.kernels, new.kernels, {}):
        message = f"{baseline.path} has none of the kernels of this repository"
        help = "save a new one with `ttc gate --json > FILE`"
        yield Diagnostic("E0708", message, Span(baseline.path), help)


def uncompared(rows: Iterable[Row], policies: Mapping[Kernel, Policy]) -> list[str]:
    """Notes on the builds that have a budget for growth, and no figure in the baseline."""
    lacking: dict[str, dict[str, None]] = {}
    for row in rows:
        _, budget = growth_budget(row.measured, policies[row.subject.home])
        if budget and row.base is None and row.name != CYCLES:
            lacking.setdefault(row.subject.setting, {})[row.subject.label] = None
    return [
        f"growth not checked for {setting}, since the baseline lacks them: {some(sorted(labels))}"
        for setting, labels in sorted(lacking.items())
    ]


def unbudgeted_l1(rows: Iterable[Row], policies: Mapping[Kernel, Policy]) -> list[str]:
    """A note for each kernel whose buffers take notably more of L1, with no budget for that."""
    grown = [x for x in rows if x.measured.part == "l1" and x.growth >= _NOTABLE_L1 * x.limit > 0]
    most = {row.subject.home: row for row in sorted(grown, key=lambda row: row.growth)}
    return [
        f"the buffers of {row.subject.label} grew from {(row.base or 0) / row.limit:.0%} of "
        f"{row.name} to {row.measured.used / row.limit:.0%}; `max-l1-growth` sets a budget"
        for kernel, row in most.items()
        if not policies[kernel].max_l1_growth
    ]


def not_checked(cause: str, names: Sequence[str]) -> str:
    """The note for all that was passed over for one cause."""
    return f"not checked, being {cause}: {some(names)}"


def some(names: Sequence[str]) -> str:
    """The first few, and a count of the rest."""
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + f" and {more:,} more" * (more > 0)


def is_unseen(file: str, new: Survey) -> bool:
    """Whether a file of the base may still be there, where the gate cannot look."""
    return any(f"{file}/".startswith(f"{path}/") for path in new.unseen)


def nothing_left(new: Survey, hidden: Collection[Kernel]) -> Iterator[Diagnostic]:
    """Removing the last kernel can merge, but moving it out of sight cannot."""
    for file, name in () if new.files else sorted(hidden)[:1]:
        message = f"nothing is left to check: `{name}` is now where the gate cannot read it"
        help = "keep the kernel in this repository, or gate it where it is and drop the gate here"
        yield Diagnostic("E0701", message, Span(file, source=""), help)


def untracked_imports(tree: Tree, built: Mapping[Subject, Measurement]) -> Iterator[Diagnostic]:
    """Such a kernel builds here and nowhere else, so the commit hook must stop it."""
    untracked = {os.path.join(tree.root, name): name for name in tree.untracked}
    users = {path: s for s, each in built.items() for path in each.sources if path in untracked}
    for path, subject in users.items():
        message = f"`{subject.kernel}` imports {untracked[path]}, which is not tracked"
        found = Diagnostic("E0701", message, Span(subject.file), "`git add` it")
        yield found if environment.PRE_COMMIT.is_on else found._replace(severity="warning")


def hostless(policies: Mapping[Kernel, Policy]) -> Iterator[Diagnostic]:
    """Kernels none of whose chips has any of their runtimes, so that nothing is built."""
    for (file, name), policy in policies.items():
        if not policy.hosts:
            message = f"`{name}` is not checked: {policy.archs[0]} has no runtime `metal`"
            help = 'add "native" to its `runtimes`, or another chip to its `archs`'
            yield Diagnostic("E0701", message, Span(file), help)


def skipped_hosts(policies: Mapping[Kernel, Policy]) -> list[str]:
    """Notes on the pairs of a chip and a runtime that the settings name, and that do not exist."""
    pairs = {pair for x in policies.values() for pair in product(x.archs, x.runtimes)}
    skipped = (host_label(*pair) for pair in sorted(pairs) if not has_runtime(*pair))
    return [f"not checked, since ttc cannot build for it: {host}" for host in skipped]


def misnamed_kernels(repository: Git) -> list[str]:
    """A note on the tracked scripts and notebooks that seem to hold a kernel."""
    signs = "-e", r"@([[:alnum:]_]+\.)*kernel", "-e", "(import|from) +ttc"
    found = repository.attempt("grep", "-lzIE", "--no-color", "--all-match", *signs).stdout
    names = [name for name in os.fsdecode(found).split("\0") if name]
    names = [name for name in names if not name.endswith((".py", *_PROSE))]
    return [not_checked("in a file whose name does not end in .py", names)] if names else []


def misplaced_settings(repository: Git | None) -> Iterator[Diagnostic]:
    """Only the root's settings count. Those of the folder that the gate runs in were meant to."""
    if repository is None:
        return
    here = os.path.relpath(os.getcwd(), repository.root).split(os.sep)
    folders = ("/".join(here[:depth]) for depth in range(1, len(here) + 1) if here != ["."])
    around = [f"{folder}/{file}" for folder in folders for file in FILES]
    names = dict.fromkeys([*around, *repository.names("ls-files", "-z")])
    for name in _with_settings(repository.root, names):
        message = f"the gate reads settings only at the root of the repository, not in {name}"
        help = "move them to the root's ttc.toml or pyproject.toml, with globs from there"
        found = Diagnostic("E0702", message, Span(name), help)
        yield found if name in around else found._replace(severity="warning")


def _with_settings(root: str, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        folder, _, file = name.rpartition("/")
        if folder and file in FILES:
            with suppress(Error):  # another project's business
                if parse(decode(read(os.path.join(root, name)) or b""), file):
                    yield name
