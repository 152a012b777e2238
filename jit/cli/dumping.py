"""`ttc build --dump`: a folder for each variant, with every form that its code goes through."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ttc.diagnostics import Error
from ttc.link.map import link_map
from ttc.options.labels import label
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.dump import dump
from ttc.pipeline.products import Job
from ttc.pipeline.result import Variant
from ttc.pipeline.source import Target

Folders = dict[tuple[Target, str], str]
"""By a variant's target and label."""


def dump_code(root: str, files: Sequence[str], options: Options, builder: Builder) -> Folders:
    """This comes before the build, so that a crash of the compiler leaves what led up to it.

    Bad source is passed over here, since the build will report it.
    """
    jobs: list[Job] = []
    for target in dict.fromkeys(map(Target.parse, files)):
        with suppress(Error):
            jobs += builder.plan(target, options)
    namesakes, seen, folders = Counter(job.target.kernel for job in jobs), Counter[str](), {}
    for job in jobs:
        name = str(job.target.kernel)
        seen[name] += 1
        folder = os.path.join(root, f"{name}-{seen[name]}" if namesakes[name] > 1 else name)
        os.makedirs(folder, exist_ok=True)
        folders[job.target, label(name, job.options.consts)] = folder
        with suppress(Error):
            dump(job, folder)
    return folders


def dump_links(folders: Folders, variants: Sequence[Variant]) -> None:
    """Add the link maps. A variant that --fit has changed is dumped again, as it now is."""
    for variant in variants:
        folder = folders[variant.target, label(variant.kernel, variant.options.consts)]
        if variant.notes:
            dump(Job(variant.target, variant.options), folder)
        for risc, image in variant.cores.items():
            Path(folder, f"{risc}.map").write_text(link_map(image.binary), encoding="utf-8")
