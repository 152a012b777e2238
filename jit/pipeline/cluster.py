"""Building on a Dask cluster whose workers share no disk with this machine.

A task carries the kernel's file. Which others it imports is known only to the front end, so a
worker answers with the files that it looked for. If one of them exists here and was not sent, the
task goes out again with it. What comes back is kept in this machine's cache.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ttc.cache.keys import Inputs, toolchain
from ttc.diagnostics import Diagnostic, Error
from ttc.pipeline.builder import Builder
from ttc.pipeline.products import Binaries, Job, Manifest
from ttc.pipeline.source import Dependencies, Target, read
from ttc.pipeline.workers import Outcome, Task, build_task

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_POLL_SECONDS = 0.02
_ONE_AT_A_TIME = threading.Lock()  # a worker's threads share one builder


class RemoteJob(NamedTuple):
    """All that a worker needs for one task."""

    toolchain: Inputs
    jobs: Sequence[Job]
    folder: str
    """The kernel's folder, from the root of its repository."""
    files: Mapping[str, bytes]
    """By their names from that folder."""
    script: bytes | None


class Reply(NamedTuple):
    """What a worker sends back."""

    dependencies: Dependencies
    built: Sequence[tuple[Manifest, Binaries]]
    """Empty if the source was refused."""


def build_on_cluster(
    builder: Builder, tasks: Sequence[Task], address: str, say: Callable[[str], None] | None = None
) -> Iterator[Outcome]:
    """Outcomes as the workers of the scheduler at `address` finish them."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        help = "in ttc's checkout: pip install '.[dask]'"
        raise _failure("--scheduler needs Dask", help) from None

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        help = "give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
        raise _failure(f"cannot reach the scheduler at {address}: {error}", help) from None

    needed: dict[str, dict[str, bytes]] = {}  # for each kernel file, what it is known to import
    pending = as_completed(loop=client.loop)
    sent: dict[object, tuple[Task, RemoteJob]] = {}

    def send(task: Task) -> None:
        remote = _pack(task, needed.setdefault(task[0][1].target.path, {}))
        future = client.submit(build_remotely, remote, pure=False)
        sent[future.key] = task, remote
        pending.add(future)

    # One task of each file goes first, to learn its imports for the rest.
    waiting: dict[str, list[Task]] = {}
    for task in tasks:
        waiting.setdefault(task[0][1].target.path, []).append(task)
    with client:  # an adaptive cluster starts workers only once it has tasks
        for same_file in waiting.values():
            send(same_file.pop(0))
        while sent:
            if not pending.has_ready():
                _await_workers(client, address, say)
                time.sleep(_POLL_SECONDS)
                continue
            future = next(pending)
            task, remote = sent.pop(future.key)
            reply, target = _result(future), task[0][1].target
            if missing := _missing(target, remote, reply):
                needed[target.path] |= missing
                send(task)
                continue
            for other in waiting.pop(target.path, ()):
                send(other)
            yield from _unpack(builder, task, reply)


def build_remotely(remote: RemoteJob) -> Reply:
    """What a worker runs. The files live in a folder of their own for as long as the task."""
    if remote.toolchain != toolchain():
        differing = [x for x, ours in toolchain().items() if remote.toolchain.get(x) != ours]
        help = "install the same ttc and llvmlite on every worker"
        raise _failure(f"a worker has another {', '.join(differing)} than this machine", help)
    with _ONE_AT_A_TIME, TemporaryDirectory(prefix="ttc-worker-") as scratch:
        root, script = os.path.join(scratch, "root"), os.path.join(scratch, "script.ld")
        os.makedirs(os.path.join(root, ".git"))
        for name, data in remote.files.items():
            _write(os.path.normpath(os.path.join(root, remote.folder, name)), data)
        if remote.script is not None:
            _write(script, remote.script)
        builder, built = Builder.shared(), []
        try:
            for target, options in remote.jobs:
                job = Job(
                    target._replace(path=os.path.join(root, remote.folder, target.name)),
                    options._replace(linker_script=None if remote.script is None else script),
                )
                built.append(builder.link(job, builder.manifest(job)))
        except Error as error:
            return Reply(error.dependencies, [])
    return Reply(built[0][0].dependencies, built)


def _pack(task: Task, imported: Mapping[str, bytes]) -> RemoteJob:
    target, options = task[0][1]
    folder = os.path.relpath(target.folder, target.repository() or target.folder)
    files = {**imported, target.name: target.content() or b""}
    script = read(options.linker_script) if options.linker_script else None
    return RemoteJob(toolchain(), [job for _, job in task], folder, files, script)


def _missing(target: Target, remote: RemoteJob, reply: Reply) -> dict[str, bytes]:
    """Files that the worker looked for in vain, and that are here, within the repository."""
    absent = (name for name in reply.dependencies if name not in remote.files)
    inside = (n for n in absent if not os.path.normpath(f"{remote.folder}/{n}").startswith(".."))
    return {name: data for name in inside if (data := read(target.path_of(name))) is not None}


def _unpack(builder: Builder, task: Task, reply: Reply) -> list[Outcome]:
    """What a worker refused is built here, so that the error names this machine's files."""
    if not reply.built or not task[0][1].target.still_has(reply.dependencies):
        return build_task(builder, task)
    pairs = zip(task, reply.built, strict=True)
    return [(index, builder.store(job, *built)) for (index, job), built in pairs]


def _result(future: Any) -> Reply:
    try:
        reply: Reply = future.result()
    except Error:
        raise
    except Exception as error:  # Dask's, or whatever a worker that lacks ttc raised
        message = f"the cluster could not build: {type(error).__name__}: {error}"
        raise _failure(message, "is ttc installed on the scheduler, and on every worker?") from None
    return reply


def _await_workers(client: Any, address: str, say: Callable[[str], None] | None) -> None:
    """Dask itself would wait for ever, and in silence."""
    try:
        if say and not client.nthreads():
            say(f"waiting up to {_WORKER_SECONDS} s for the cluster at {address} to have a worker")
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except Exception as error:  # a timeout, or any of the ways in which a scheduler goes away
        message = f"the cluster at {address} has no worker, or went away: {error}"
        raise _failure(message, f"start one with `dask worker {address}`") from None


def _write(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as stream:
        stream.write(data)


def _failure(message: str, help: str) -> Error:
    return Error(Diagnostic("E0609", message, help=help))
