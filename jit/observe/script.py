"""The process in which `ttc profile` runs a script: Python's own start-up, with a journal."""

import atexit
import json
import os
import runpy
import signal
import sys
import threading
import traceback
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ttc.diagnostics import Error
from ttc.observe import session
from ttc.observe.calls import CallTracer
from ttc.observe.report.journal import Journal, PythonCall
from ttc.options.selector import Selector

# The working folder stays off sys.path until ttc is imported.
_START = """\
import sys
sys.path = [folder for folder in sys.path if folder]
from runpy import run_module
run_module("ttc.observe.script", run_name="__main__")
"""


class Request(NamedTuple):
    """What to run, and how to profile it."""

    journal: str
    selector: str
    sync: bool
    calls: bool
    is_module: bool
    argv: list[str]

    def command(self) -> list[str]:
        """The command line that starts the process."""
        return [sys.executable, "-c", _START, json.dumps(self)]


def main(request: Request) -> int:
    """Run the script, and give its exit status."""
    journal = Journal(Path(request.journal))
    # Left open until the script's threads have ended and its own exit handlers have run.
    listening = ExitStack()
    atexit.register(listening.close)
    listening.enter_context(session.listen(journal))
    listening.enter_context(session.default_selector(Selector(request.selector), request.sync))
    if request.calls:
        tracer = CallTracer(lambda *call: journal.add(PythonCall(*call)))
        threading.settrace(tracer)
        sys.settrace(tracer)
    try:
        try:
            _run(request)
        finally:
            sys.settrace(None)
            if not isinstance(sys.exc_info()[1], KeyboardInterrupt | Error):
                session.synchronize()  # queued launches are recorded when they end
    except Error as error:
        print(error, file=sys.stderr)
        return error.status
    except (Exception, KeyboardInterrupt) as error:
        trace = error.__traceback__
        ours = (__file__, runpy.run_path.__code__.co_filename)
        while trace and trace.tb_frame.f_code.co_filename in ours:
            trace = trace.tb_next
        traceback.print_exception(type(error), error, trace)
        return 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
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
