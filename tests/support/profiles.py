"""Records whose every number is known, and the report that they give."""

import csv

from ttc.observe.records import (
    Call,
    CoreRun,
    DeviceInfo,
    OpRecord,
    RiscRun,
    TensorInfo,
    ZoneInfo,
    ZoneMark,
)
from ttc.observe.report.files import FILES, Report

WORMHOLE = DeviceInfo(0, "wormhole", "sim", 1000, (8, 8), True)
BLACKHOLE = DeviceInfo(1, "blackhole", "sim", 1350, (13, 10), True)
HOSTILE = '=</script><img src=x onerror=alert(1)>,"\n\x1b[2J'


def tensor(shape, is_output=False, **changes):
    padded = (*shape[:-2], *(-(-extent // 32) * 32 for extent in shape[-2:]))
    info = TensorInfo("t", is_output, shape, padded, "bf16", "TILED", "dram", None)
    return info._replace(**changes)


CALL = Call(
    kernel="add",
    file="add.py",
    consts={"DEPTH": 2},
    key="ab" * 8,
    cache_hit=False,
    build_cached=False,
    grid=(2, 1),
    tensors=(tensor((19, 64)), tensor((19, 64)), tensor((19, 64), True)),
    scalars={},
    binary_bytes={"brisc": 10, "ncrisc": 20, "trisc0": 30, "trisc1": 40, "trisc2": 50},
    threads=("reader", "compute", "writer"),
    thread_options={"fidelity": 2},
    selector="all",
    profile_sync=False,
    zones=(
        ZoneInfo("outer", "trisc1", True, 8, False),
        ZoneInfo("inner", "trisc1", True, 8, False),
    ),
    build_ns=(0, 0),
)


def record(number, device=WORMHOLE, zones=("outer", "inner"), lost=0, **changes):
    """Op n runs from cycle 1000 n + 10 on one core to 1000 n + 540 on the other."""
    cores, ns = [], 10**12 + number * 10**6
    for x in range(2):
        at = 1000 * number + 30 * x
        marks = [
            ZoneMark(zone, "add.py", 7, True, at + 100 + 50 * i) for i, zone in enumerate(zones)
        ]
        marks += [
            mark._replace(begins=False, cycle=2 * at + 500 - mark.cycle) for mark in marks[::-1]
        ]
        riscs = (
            RiscRun("brisc", at + 20, at + 510, (), 0, 0),
            RiscRun("trisc1", at + 10, at + 410, tuple(marks), lost, 0),
        )
        cores.append(CoreRun((x, 0), (x + 1, 1), at, at + 520, riscs))
    call = CALL._replace(build_ns=(ns, ns + 1000), **changes)
    return OpRecord(number, device, call, (ns + 2000, ns + 9000), tuple(cores))


def write(folder, events):
    report = Report(folder)
    for event in events:
        report.op(event) if isinstance(event, OpRecord) else report.signpost(*event)
    report.close()
    assert sorted(path.name for path in folder.iterdir()) == sorted(FILES)
    with open(folder / FILES[0], newline="") as file:
        return list(csv.DictReader(file))
