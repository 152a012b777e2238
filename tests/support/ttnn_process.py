"""ttnn picks its chip once, from the environment. So each set-up gets a process of its own."""

import importlib.util
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

_PATIENCE = 300  # seconds; a device that hangs would keep ttnn waiting for ever


class Process:
    def __init__(self, variables):
        self._variables = variables
        self._pool = None

    def call(self, function, arguments):
        """Run a test's function there, with the open device as its argument `device`."""
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(1, context, _enter, (self._variables,))
        done = self._pool.submit(_call, function.__code__.co_filename, function.__name__, arguments)
        try:
            return done.result(_PATIENCE)
        except BaseException:
            self.close()  # whatever the test left must not fail the next one
            raise

    def close(self):
        if self._pool:
            for process in list(self._pool._processes.values()):
                process.kill()
            self._pool.shutdown()
        self._pool = None


def _enter(variables):
    os.environ.pop("TT_METAL_SIMULATOR", None)
    os.environ.update(variables)


@cache
def _device():
    import ttnn

    return ttnn.open_device(device_id=0, trace_region_size=1 << 20)


@cache
def _module(file):
    spec = importlib.util.spec_from_file_location(Path(file).stem, file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _call(file, name, arguments):
    return getattr(_module(file), name)(device=_device(), **arguments)
