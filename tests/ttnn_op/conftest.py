"""Here `device` is ttnn's, and a test that takes it runs in the process that has it open.

The compiler is a stand-in. By default the chip is ttsim, under slow dispatch; a test's marker
`setup` names others of SETUPS.
"""

import hashlib
import importlib.metadata
import inspect
import sys

import pytest

from support import stand_in
from support.backends import HAS_TTSIM, NO_TTSIM
from support.ttnn_process import Process
from ttc.abi.archs import ARCHS
from ttc.runtime.backends.ttsim import find_library

_SLOW = {"TT_METAL_SLOW_DISPATCH_MODE": "1"}
_MOCK = {"TT_METAL_DISABLE_MULTI_AERISC": "1"}  # that firmware needs a C library
SETUPS = {
    "ttsim-slow": _SLOW,
    "ttsim-fast": {},
    "ttsim-neighbours": _SLOW,  # a process in which no other test has run
    "ttsim-watcher": {"TT_METAL_WATCHER": "1"},  # under slow dispatch, it sleeps between clocks
    "ttsim-prints": _SLOW | {"TT_METAL_DPRINT_CORES": "all"},
    "mock": _MOCK,
    "mock-slow": _MOCK | _SLOW,
}


def pytest_generate_tests(metafunc):
    if "setup" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("setup")
        metafunc.parametrize("setup", marker.args if marker else ["ttsim-slow"])


@pytest.fixture(scope="session")
def processes():
    started = {}
    yield started
    for process in started.values():
        process.close()


@pytest.fixture
def ttnn_environment(arch, setup, pytestconfig, worker_id):
    """What tt-metal compiles is kept between runs, for as long as the stand-in is the same."""
    if missing := stand_in.what_is_missing():
        pytest.skip(missing)
    is_mock = setup.startswith("mock")
    if not is_mock and not HAS_TTSIM:
        pytest.skip(NO_TTSIM)
    sources = [
        path.read_bytes() for path in sorted(stand_in.HERE.rglob("*.*")) if path.suffix != ".pyc"
    ]
    identity = repr((sources, sys.executable, importlib.metadata.version("ttnn")))
    folder = pytestconfig.cache.mkdir(
        f"stand-in-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    )
    library = None if is_mock else find_library(ARCHS[arch].chip)
    # Tests read that cache, and must not find another worker's build half done.
    cache = {"TT_METAL_CACHE": f"{folder / arch}/cache-{worker_id}/"}
    return stand_in.prepare(folder, arch, library) | cache | SETUPS[setup]


@pytest.fixture
def device(arch, setup, ttnn_environment, processes):
    return processes.setdefault((arch, setup), Process(ttnn_environment))


def pytest_pyfunc_call(pyfuncitem):
    if process := pyfuncitem.funcargs.get("device"):
        names = set(inspect.signature(pyfuncitem.obj).parameters) - {"device"}
        process.call(pyfuncitem.obj, {name: pyfuncitem.funcargs[name] for name in names})
        return True
