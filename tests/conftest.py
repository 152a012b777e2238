"""Fixtures that every area shares: a private environment, and devices on each back end."""

import gc
import os
import re
import signal
from contextlib import ExitStack

import pytest

import ttc
from support.backends import ARCHES, BACKENDS, backend_named
from support.projects import enter_project, own_cache

gc.set_threshold(50_000)  # with thousands of tests in memory, each collection is slow

QUICK = (
    "cache/test_cache_command.py",
    "cli/test_build_command.py",
    "compatibility/test_s",
    "docs/test_packaging.py",
    "gate/test_settings.py",
    "kernels/test_basic_kernels.py",
    "language/test_meaning.py",
    "language/test_source_errors.py",
    "link/test_linked_kernels.py",
    "observe/test_profile_command.py",
    "runtime/test_launching.py",
    "runtime/test_tensor_storage.py",
    "size/test_metal_elfs.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(QUICK):
            item.add_marker("quick")


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """One build cache for the session, logs out of the checkout, and no switches from outside."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("TT_METAL_", "TTC_")) and name != "TT_METAL_SIMULATOR":
                patch.delenv(name)
        patch.delenv("PYTHONDONTWRITEBYTECODE", False)  # or each new process compiles ttc again
        patch.setenv("TTC_CACHE_DIR", str(shared / "ttc-cache"))
        patch.setenv("TT_METAL_LOGS_PATH", str(tmp_path_factory.mktemp("logs")))
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A shell starts background jobs with Ctrl-C ignored, and some tests press it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=ARCHES)
def arch(request):
    return request.param


@pytest.fixture(params=BACKENDS)
def backend(request):
    """`sim`, and `ttsim` too when TT_METAL_SIMULATOR is set. Parametrize it to pick others."""
    return request.param


@pytest.fixture
def opened():
    """Calls `ttc.open_device` or `ttc.open_mesh`, and closes what it gives after the test."""
    with ExitStack() as stack:

        def call(function, arch, backend, **options):
            options.setdefault("timeout", 120)
            options.setdefault("strict", backend == "sim")  # hold every test to silicon's rules
            return stack.enter_context(function(arch, backend=backend_named(backend), **options))

        yield call


@pytest.fixture
def open_device(opened):
    """It defaults to `sim`, and also knows "wolfpine"."""

    def opener(arch="wormhole", backend="sim", **options):
        return opened(ttc.open_device, arch, backend, **options)

    return opener


@pytest.fixture
def open_mesh(opened):
    def opener(arch="wormhole", chips=2, backend="sim", **options):
        return opened(ttc.open_mesh, arch, backend, chips=chips, **options)

    return opener


@pytest.fixture
def device(open_device, arch, backend):
    """A fresh device of each chip on each back end."""
    return open_device(arch, backend)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder is a new one, with kernel.py and the helpers.py that it imports."""
    return enter_project(tmp_path, monkeypatch)


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A cache of the test's own, in which no kernel has been built."""
    return own_cache(tmp_path / "cache", monkeypatch)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every outside program but Tenstorrent's, so any other skip there is a failure."""
    report = yield
    if (
        report.skipped
        and os.environ.get("CI")
        and not re.search("ttsim|umd", str(report.longrepr[2]))
    ):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[2]}"
    return report
