"""Building many variants: in this process, in a pool of processes, or on a Dask cluster."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeVar

from ttc.cache.store import Store
from ttc.diagnostics import Diagnostic, Error
from ttc.pipeline.builder import Builder
from ttc.pipeline.products import Job
from ttc.pipeline.result import Variant

Outcome = tuple[int, Variant | Error]
"""A job's position, and its variant or the reason that there is none."""

Task = list[tuple[int, Job]]
"""Jobs that differ only in how they are linked. One worker takes them all, and compiles once."""

_TASKS_WORTH_A_PROCESS = 4
T = TypeVar("T")
R = TypeVar("R")


class Workers(NamedTuple):
    """Where jobs are built, and who hears how that goes."""

    processes: int | None = 1
    """None for as many as there are processors, and work to keep busy."""
    scheduler: str | None = None
    progress: Callable[[int, int], None] | None = None
    """Told how many jobs are done, and of how many."""
    say: Callable[[str], None] | None = None
    """Told what a build is waiting for."""


def build_jobs(builder: Builder, jobs: Sequence[Job], workers: Workers) -> Iterator[Outcome]:
    """Outcomes as they come, so that a caller need not hold every binary at once."""
    for done, outcome in enumerate(_outcomes(builder, jobs, workers), 1):
        if workers.progress:
            workers.progress(done, len(jobs))
        yield outcome


def build_task(builder: Builder, task: Task) -> list[Outcome]:
    """Build in this process. An error is an outcome, and stops no other job."""
    outcomes: list[Outcome] = []
    for index, job in task:
        try:
            outcomes.append((index, builder.build(job)))
        except Error as error:
            outcomes.append((index, error.with_traceback(None)))
    return outcomes


def _outcomes(builder: Builder, jobs: Sequence[Job], workers: Workers) -> Iterator[Outcome]:
    misses: Task = []
    for index, job in enumerate(jobs):
        if variant := builder.cached(job):
            yield index, variant
        else:
            misses.append((index, job))
    tasks = [list(group) for _, group in groupby(misses, _what_is_compiled)]
    wanted = workers.processes or min(processors(), len(tasks) // _TASKS_WORTH_A_PROCESS)

    if tasks and workers.scheduler:
        from ttc.pipeline.cluster import build_on_cluster

        yield from build_on_cluster(builder, tasks, workers.scheduler, workers.say)
    else:
        for outcomes in map_in_processes(builder, build_task, tasks, wanted):
            yield from outcomes


def _what_is_compiled(numbered: tuple[int, Job]) -> object:
    target, options = numbered[1]
    return target, repr(options.consts), options.for_front_end()


def processors() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def map_in_processes(
    builder: Builder, work: Callable[[Builder, T], R], items: Sequence[T], processes: int
) -> Iterator[R]:
    """`work` on each item, in order. It, the items and the results must survive a pickle."""
    if processes < 2 or len(items) < 3:
        yield from map(partial(work, builder), items)
        return
    yield work(builder, items[0])  # so that the others start with the imports and the firmware

    import multiprocessing
    import threading
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    may_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if may_fork else "spawn")
    start = builder if may_fork else builder.cache.store
    pool = ProcessPoolExecutor(min(processes, len(items) - 1), context, _start_worker, (start,))
    try:
        yield from pool.map(partial(_work, work), items[1:])
    except BrokenExecutor:
        help = "it may have run out of memory: try again with -j 1; what was built is cached"
        raise Error(Diagnostic("E0609", "a worker process was killed", help=help)) from None
    finally:
        pool.shutdown(cancel_futures=True)


_builder_of_worker: Builder


def _start_worker(start: Builder | Store | None) -> None:
    import signal
    import threading

    global _builder_of_worker
    _builder_of_worker = start if isinstance(start, Builder) else Builder(start or False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker whose parent was killed would otherwise wait for work for ever."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(work: Callable[[Builder, T], R], item: T) -> R:
    return work(_builder_of_worker, item)
