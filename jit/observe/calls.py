"""The script's Python calls, for the host's part of a timeline."""

import os
import sys
import sysconfig
import threading
from collections.abc import Callable
from functools import wraps
from time import perf_counter_ns
from types import FrameType
from typing import Any, ParamSpec, TypeVar

import ttc
from ttc.support.installation import package_folder

P = ParamSpec("P")
T = TypeVar("T")

SHORTEST_CALL_NS = 20_000  # shorter calls would bury the timeline, and launch nothing


class CallTracer:
    """Reports calls of the script's own functions, not of Python's, ttc's or a package's.

    A trace function is used, not a profile function: it can decline a frame, and hears nothing of
    built-ins.
    """

    def __init__(self, record: Callable[[str, str, int, str, int, int], None]) -> None:
        """`record` gets the function, its file and line, the thread, the start and the end."""
        self._record = record
        folders = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
        folders += [os.path.dirname(ttc.__file__), *map(package_folder, ("firmware", "kernels"))]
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
                name = getattr(code, "co_qualname", code.co_name)  # since Python 3.11
                name = os.path.basename(file) if name == "<module>" else name
                self._record(name, file, code.co_firstlineno, thread, start, end)
            return on_event

        return on_event


def untraced(function: Callable[P, T]) -> Callable[P, T]:
    """Run ttc's own work at full speed: under any trace function a build takes three times as
    long, and the timeline would show that. A debugger's or a coverage tool's is left alone.
    """

    @wraps(function)
    def at_full_speed(*arguments: P.args, **named: P.kwargs) -> T:
        tracer = sys.gettrace()
        if not isinstance(tracer, CallTracer):
            return function(*arguments, **named)
        sys.settrace(None)
        try:
            return function(*arguments, **named)
        finally:
            sys.settrace(tracer)

    return at_full_speed
