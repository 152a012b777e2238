"""The gate on ttc's own kernels: which trees are compared, and whose settings judge."""

import os
from tempfile import TemporaryDirectory

from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.gate import coverage, git, merging, trees
from ttc.gate.comparison import Comparison, Request
from ttc.gate.settings import SettingsError, load
from ttc.gate.survey import survey
from ttc.gate.verdict import Report


def check(request: Request) -> Report:
    """Run the gate on the repository around the working folder."""
    repository = git.repository(os.getcwd())
    report = _check(request, repository)
    return report._replace(problems=(*report.problems, *coverage.misplaced_settings(repository)))


def _check(request: Request, repository: git.Git | None) -> Report:
    root = repository.root if repository else os.getcwd()
    paths = tuple(_from_root(path, root) for path in request.paths)
    request = request._replace(paths=paths, root=os.path.realpath(root))
    if repository is None and request.base is not None:
        message = f"--base needs git and a repository, and {root} is not in one"
        raise Error(Diagnostic("E0703", message, help="leave --base out to check the limits alone"))
    on_disk = tree = trees.work_tree(repository, root, request.paths)
    pushed = merging.pushed_commit(repository) if repository else None
    notes: list[str] = []
    with TemporaryDirectory(prefix="ttc-gate-") as folder:
        scratch = os.path.realpath(folder)
        if repository and request.base is not None:
            merge = merging.merge(repository, request.base, pushed, request.paths, scratch)
            report, tree = _check_merge(request, merge), merge.merged
        else:
            if repository and (pushed or trees.is_sparse(repository)):
                tree = merging.snapshot(repository, pushed, request.paths, scratch)
            settings = load(tree.root)
            report = Comparison(request, tree, None, settings, settings).report()
        if pushed:
            notes = [f"this is the commit that is being pushed, {pushed:.10}"]
        elif repository and not paths:
            notes = _untracked_kernels(request, on_disk, tree)
            notes += coverage.misnamed_kernels(repository)
    return report._replace(notes=(*report.notes, *notes))


def _untracked_kernels(request: Request, on_disk: trees.Tree, gated: trees.Tree) -> list[str]:
    if not on_disk.untracked:
        return []
    others = trees.Tree(on_disk.root, on_disk.untracked, untracked=on_disk.files)
    found = survey(others, load(gated.root).kernels, request.options, request.builder)
    files = dict.fromkeys([*found.files, *(each.file for each in found.lookalikes)])
    return [coverage.not_checked("untracked", list(files))] if files else []


def _check_merge(request: Request, merge: merging.Merge) -> Report:
    """The base's settings judge, except where that would make them impossible to change."""
    proposed = load(merge.merged.root)
    try:
        standing = load(merge.base.root)
        comparison = Comparison(request, merge.merged, merge, standing, proposed)
        report = comparison.report()
        if comparison.judging == proposed:
            return report
        if report.status == ExitStatus.OK or merge.changes_code:
            note = "this merge is judged by the base's settings; its own apply once it has merged"
            return report._replace(notes=(*report.notes, note))
    except Error as error:
        if merge.changes_code:
            raise _on_base(error) from None
    report = Comparison(request, merge.merged, merge, proposed, proposed).report()
    return report._replace(
        notes=(
            *report.notes,
            "this merge changes only the settings, so it is judged by the new ones",
        )
    )


def _from_root(path: str, root: str) -> str:
    if "::" in path and not os.path.exists(path):
        help = f"name the file alone: {path.rpartition('::')[0]}"
        raise Error(Diagnostic("E0600", "the gate checks every kernel of a file", help=help))
    folder, name = os.path.split(os.path.abspath(path))
    relative = os.path.relpath(os.path.join(os.path.realpath(folder), name), root)
    if relative.split(os.sep)[0] == "..":
        help = "run the gate in the repository that holds it"
        raise Error(Diagnostic("E0701", f"`{path}` is outside {root}", help=help))
    return relative.replace(os.sep, "/")


def _on_base(error: Error) -> Error:
    if not isinstance(error, SettingsError):
        return error
    note = "this is on the base, whose settings judge: mend them in a change of their own"
    return Error(error.diagnostic._replace(notes=(*error.diagnostic.notes, note)))
