"""`ttc.build`: the `ttc build` command as a function."""

import os
from collections.abc import Mapping, Sequence

from ttc.diagnostics import Error
from ttc.options.model import Options
from ttc.options.table import OPTIONS
from ttc.pipeline.builder import Builder
from ttc.pipeline.command import build_all, on_disk
from ttc.pipeline.result import Result
from ttc.pipeline.source import Target
from ttc.pipeline.workers import Workers

PathName = str | os.PathLike[str]


def build(
    *files: PathName,
    source: str | None = None,
    arch: str = "wormhole",
    runtime: str = "native",
    consts: Mapping[str, object] | None = None,
    sweep: bool = False,
    profile: str | None = None,
    profile_sync: bool = False,
    watcher: bool | None = None,
    dprint: bool | None = None,
    fit: bool = False,
    roll: str | Sequence[str] = (),
    outline: str | Sequence[str] = (),
    limits: Mapping[str, int | str] | None = None,
    linker_script: PathName | None = None,
    output: PathName | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    cache: bool = True,
) -> Result:
    """Build each FILE[::KERNEL] of `files`, and the kernels in the text `source`.

    The keywords are the options of `ttc build`, and the result is its JSON, typed. Like the JSON,
    it reports bad input and overflows, in `ok` and `diagnostics`, and does not raise.
    """
    given = {name: value for name, value in locals().items() if name in OPTIONS}
    if not files and source is None:
        raise TypeError("ttc.build() needs a file, or source=")
    try:
        targets = [Target.parse(file) for file in files]
        targets += [] if source is None else [Target("<source>", None, source)]
        options = Options.from_environment(**given)
        builder = Builder.shared() if cache else Builder(cache=False)
        folder = None if output is None else os.fspath(output)
        return on_disk(build_all(targets, options, builder, Workers(jobs, scheduler), folder))
    except Error as error:
        return Result((), (error.diagnostic,), error.status)
