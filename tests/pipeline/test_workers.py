"""Pools and clusters give what one process gives."""

import json
import os
import subprocess
import sys
import time
from importlib.util import find_spec

import pytest

from support.command import ttc
from support.projects import elfs, in_new_process

WIDE = f"N={list(range(12))}"


def variants(outcome):
    return {variant["key"]: elfs(variant) for variant in json.loads(outcome)["variants"]}


def test_a_pool_gives_the_same_bytes_in_the_same_order(project, store):
    project.edit("kernel.py", "N=[1, 2]", WIDE)
    pooled = in_new_process("build", "kernel.py", "--sweep", "-j", "3", "--json")
    alone = ttc("build", "kernel.py", "--sweep", "-j", "1", "--no-cache", "--json")
    assert pooled.returncode == 0, pooled.stderr
    assert list(variants(pooled.stdout).items()) == list(variants(alone.out).items())
    assert all(v["cached"] for v in ttc("build", "kernel.py", "--sweep", "--json").json["variants"])


def test_an_error_in_a_worker_is_one_diagnostic(project):
    project.edit("kernel.py", "N=[1, 2]", "N=[1, 2, 3, 4]")
    project.edit("kernel.py", "n * STEP + N", "missing if N > 2 else N")
    done = in_new_process("build", "kernel.py", "--sweep", "-j", "2", "--json")
    report = json.loads(done.stdout)
    (diagnostic,) = report["diagnostics"]
    assert (done.returncode, len(report["variants"]), diagnostic["line"]) == (2, 2, 23)
    assert "in the variant count[N=3] and 1 more" in diagnostic["notes"]


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on loopback, each in a folder and a cache of its own."""
    if not find_spec("distributed"):
        pytest.skip("needs the dask extra")
    address_file, processes = tmp_path / "scheduler.json", []

    def start(name, *words):
        (tmp_path / name).mkdir()
        environment = os.environ | {"TTC_CACHE_DIR": str(tmp_path / name / "cache")}
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", address_file]
        with open(tmp_path / f"{name}.log", "w") as log:
            place = {"cwd": tmp_path / name, "env": environment, "stdout": log, "stderr": log}
            processes.append(subprocess.Popen(command, **place))

    try:
        start("scheduler", "scheduler", "--port", "0")
        for name in ("first", "second"):
            start(name, "worker", "--nthreads", "1", "--no-nanny")
        logs = [tmp_path / "first.log", tmp_path / "second.log"]
        wait_until(lambda: all("Registered to" in log.read_text() for log in logs))
        yield json.loads(address_file.read_text())["address"], processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_cluster_survives_the_loss_of_a_worker(project, store, cluster, tmp_path):
    address, first_worker = cluster
    project.git("init", "--quiet")
    project.edit("kernel.py", "N=[1, 2]", f"N={list(range(16))}")
    project.write({"ops/kernel.py": (project.root / "kernel.py").read_text()})  # imports the root's
    command = [sys.executable, "-m", "ttc", "build", "ops/kernel.py", "--sweep", "--json"]
    with subprocess.Popen([*command, "--scheduler", address], stdout=subprocess.PIPE) as client:
        wait_until(lambda: any(tmp_path.glob("first/cache/*/recipes/*.json")))
        assert client.poll() is None
        first_worker.kill()
        remote = variants(client.communicate(timeout=300)[0])

    assert client.returncode == 0
    assert not any(tmp_path.glob("cache/*/programs/*")), "this machine compiled something"
    assert remote == variants(ttc(*command[3:], "--no-cache", "-j", "1").out) and len(remote) == 16
    assert all(variant["cached"] for variant in ttc(*command[3:]).json["variants"])

    project.edit("helpers.py", "x * 5", "x * missing")
    broken = json.loads(in_new_process(*command[3:], "--scheduler", address).stdout)
    assert [(d["file"], d["line"]) for d in broken["diagnostics"]] == [("helpers.py", 5)]


def test_jobs_wait_on_a_scheduler_that_has_no_worker_yet(project, store):
    """An adaptive cluster starts its first worker only when it has tasks."""
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 0, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", threads_per_worker=1, **options) as cluster:
        cluster.adapt(minimum=0, maximum=1)
        outcome = ttc("build", "kernel.py", "--scheduler", cluster.scheduler_address)
    assert outcome.status == 0
    assert "waiting up to 60 s for the cluster" in outcome.err
