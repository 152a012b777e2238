"""The process in which `ttc profile` runs a script: Python's own start-up, with a journal."""

import atexit
import json
import os
import runpy
import sys
import sysconfig
import threading
import traceback
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter_ns
from types import FrameType
from typing import Any, NamedTuple

import ttc
from ttc.diagnostics import Error
from ttc.observe import session
from ttc.observe.journal import Journal, PythonCall

SHORTEST_CALL_NS = 20_000  # shorter calls would bury the timeline, and launch nothing


class Request(NamedTuple):
    journal: str
    selector: str
    sync: bool
    calls: bool
    is_module: bool
    argv: list[str]

    def command(self) -> list[str]:
        # -P keeps the working folder off sys.path until ttc is imported.
        return [sys.executable, "-P", "-m", "ttc.observe.script", json.dumps(self)]


class CallTracer:
    """Journals calls of the script's own functions, not of Python's, ttc's or a package's.

    A trace function is used, not a profile function: it can decline a frame, and hears nothing of
    built-ins, which keeps it from inflating the host times that it stands among.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        folders = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
        folders.append(os.path.dirname(ttc.__file__))
        self._others = ("<", *(folder + os.sep for folder in folders))

    def __call__(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        file = code.co_filename
        if file.startswith(self._others) or "site-packages" in file:
            return None
        frame.f_trace_lines = False
        start = perf_counter_ns()

        def on_event(frame: FrameType, event: str, argument: object) -> Any:
            if event == "return" and (end := perf_counter_ns()) - start >= SHORTEST_CALL_NS:
                thread = threading.current_thread().name
                name = os.path.basename(file) if code.co_name == "<module>" else code.co_qualname
                self._journal.add(PythonCall(name, file, code.co_firstlineno, thread, start, end))
            return on_event

        return on_event


def main(request: Request) -> int:
    journal = Journal(Path(request.journal))
    # Left open until the script's threads have ended and its own exit handlers have run.
    listening = ExitStack()
    atexit.register(listening.close)
    listening.enter_context(session.listen(journal))
    listening.enter_context(session.default_selector(request.selector, request.sync))
    if request.calls:
        tracer = CallTracer(journal)
        threading.settrace(tracer)
        sys.settrace(tracer)
    try:
        try:
            _run(request)
        finally:
            sys.settrace(None)
            if not isinstance(sys.exception(), KeyboardInterrupt | Error):
                session.synchronize()  # queued launches are recorded when they end
    except Error as error:
        print(error, file=sys.stderr)
        return error.status
    except Exception as error:
        trace = error.__traceback__
        ours = (__file__, runpy.run_path.__code__.co_filename)
        while trace and trace.tb_frame.f_code.co_filename in ours:
            trace = trace.tb_next
        traceback.print_exception(type(error), error, trace)
        return 1
    return 0


def _run(request: Request) -> None:
    sys.argv = request.argv
    if request.is_module:
        sys.path.insert(0, os.getcwd())
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
        runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")


if __name__ == "__main__":
    sys.exit(main(Request(*json.loads(sys.argv[1]))))
