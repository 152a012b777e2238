"""Whatever the gate was meant to check and would pass over. None of it may go unsaid."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product

from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.gate.git import Git
from ttc.gate.globs import matches
from ttc.gate.measure import Measurement
from ttc.gate.settings import FILES, Policy, Settings, names_kernel, parse
from ttc.gate.survey import Kernel, Survey
from ttc.gate.trees import Tree
from ttc.gate.verdict import Subject
from ttc.options.labels import host_label
from ttc.options.table import has_runtime
from ttc.pipeline.source import decode, read
from ttc.support import environment

_NAMED = 20


def empty_globs(
    paths: Sequence[str], settings: Settings, old: Survey, new: Survey
) -> list[Diagnostic]:
    """A gate that checks nothing must not pass. The base's globs may be left behind, though."""
    if paths:
        globs, span, files = paths, None, new.files + old.files
    elif settings.kernels:
        globs, span, files = settings.kernels, Span(str(settings.file)), new.files
    elif new.files or old.files:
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


def unchecked_notes(new: Survey) -> list[str]:
    """Name the functions that look like kernels but cannot be built, and what cannot be seen."""
    causes = {True: "inside a function or a class", False: "not known to be under `ttc.kernel`"}
    found: dict[str, list[str]] = {}
    for file, name, line, nested, _ in new.lookalikes:
        found.setdefault(causes[nested], []).append(f"{name} ({file}:{line})")
    for path, cause in new.unseen.items():
        found.setdefault(cause, []).append(path)
    return [not_checked(*pair) for pair in found.items()]


def not_checked(cause: str, names: Sequence[str]) -> str:
    """The note for all that was passed over for one cause."""
    more = len(names) - _NAMED
    named = ", ".join(names[:_NAMED]) + f" and {more:,} more" * (more > 0)
    return f"not checked, being {cause}: {named}"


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
    return [f"not checked, since there is no such thing: {host}" for host in skipped]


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
