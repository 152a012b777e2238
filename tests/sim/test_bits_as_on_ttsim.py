"""`sim` gives the bits that were recorded on ttsim; where ttsim is at hand, so does ttsim."""

import pkgutil

import pytest

import ttc.kernels
from support.backends import ARCHES
from support.recorded import CASES, COLLECTIVES, digest_kernel, digest_kind, kernel_of, recorded
from support.tensix_programs import KINDS
from ttc.abi.model import THREAD_OF_RISC
from ttc.abi.native import mailbox
from ttc.runtime.backends.sim import SimBackend
from ttc.runtime.backends.ttsim import Ttsim

STALE = "if the kernel's arithmetic was changed on purpose, see tests/support/recorded.py"


@pytest.mark.parametrize("kind", KINDS)
def test_random_tensix_instructions(arch, backend, kind):
    found = digest_kind({"sim": SimBackend, "ttsim": Ttsim}[backend], arch, kind).split()
    assert found == recorded(arch, f"{kind} stream").split()
    assert len(set(found)) == len(found)


@pytest.mark.parametrize("case", CASES)
def test_a_kernel(device, arch, case):
    assert digest_kernel(device, case) == recorded(arch, case), STALE


def test_every_kernel_has_a_recording():
    modules = {module.name for module in pkgutil.iter_modules(ttc.kernels.__path__)}
    kernels = {n for n in modules if hasattr(pkgutil.resolve_name(f"ttc.kernels.{n}"), n)}
    assert kernels == {case.split()[0] for case in CASES} | set(COLLECTIVES)


@pytest.mark.parametrize("case", ["matmul_multicast", "sdpa_decode"])
def test_another_schedule_gives_the_same_bits(open_device, case):
    assert digest_kernel(open_device(seed=7), case) == recorded("wormhole", case), STALE


@pytest.mark.parametrize("case", [case for case in CASES if " " not in case])
def test_the_measured_stack_stays_within_the_static_bound(open_device, case):
    arch = ARCHES[len(case) % 2]
    device, consts = open_device(arch, watcher=True), CASES[case][1]
    assert digest_kernel(device, case) == recorded(arch, case), STALE
    name = kernel_of(case).function.__module__
    (variant,) = ttc.build(name, arch=arch, consts=consts, watcher=True).variants
    reports = device._host.machine.worker((0, 0)).read(mailbox.REPORTS, mailbox.REPORTS_BYTES)
    for core, image in variant.cores.items():
        if THREAD_OF_RISC[core] not in variant.interface.threads:
            continue
        assert 0 < mailbox.read_report(reports, core).stack_used <= image.stack, core
