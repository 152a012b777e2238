"""ops_perf_results.csv, as tt-metal's profiler writes it, for the tools that read that.

A column that ttc does not measure is left empty. What tt-metal has no column for (that a time is
an estimate, which zones were dropped) is in ATTRIBUTES.
"""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from math import inf, prod
from typing import TextIO

from ttc.abi.archs import ARCHS
from ttc.abi.model import THREAD_OF_RISC
from ttc.chips.chip import ETHERNET_RISCS, TENSIX_RISCS, firmware_of
from ttc.observe.cycles.figures import figures_of, peaks_of
from ttc.observe.records import Call, DeviceInfo, OpRecord, RiscRun, TensorInfo
from ttc.observe.report.journal import Signpost
from ttc.observe.report.labels import has_workers
from ttc.observe.report.summary import is_hit, nanoseconds

Cells = dict[str, object]

_BEFORE_TENSORS = (
    *("OP CODE", "OP TYPE", "GLOBAL CALL COUNT", "DEVICE ID", "DEVICE ARCH", "ATTRIBUTES"),
    *("MATH FIDELITY", "CORE COUNT", "AVAILABLE WORKER CORE COUNT", "SUB DEVICE ID"),
    *("PARALLELIZATION STRATEGY", "HOST START TS", "HOST END TS", "HOST DURATION [ns]"),
    *("DEVICE FW START CYCLE", "DEVICE FW END CYCLE", "OP TO OP LATENCY [ns]"),
    *("OP TO OP LATENCY BR/NRISC START [ns]", "DEVICE FW DURATION [ns]"),
    *("DEVICE KERNEL DURATION [ns]", "DEVICE KERNEL DURATION DM START [ns]"),
    *(f"DEVICE KERNEL DURATION PER CORE {name} [ns]" for name in ("MIN", "MAX", "AVG")),
    "DEVICE KERNEL FIRST TO LAST START [ns]",
    *(f"DEVICE {risc.upper()} KERNEL DURATION [ns]" for risc in (*TENSIX_RISCS, "erisc")),
    *("DEVICE COMPUTE CB WAIT FRONT [ns]", "DEVICE COMPUTE CB RESERVE BACK [ns]"),
    *("DISPATCH TOTAL CQ CMD OP TIME [ns]", "DISPATCH GO SEND WAIT TIME [ns]"),
)
_PER_TENSOR = (*(f"{axis}_PAD[LOGICAL]" for axis in "WZYX"), "LAYOUT", "DATATYPE", "MEMORY")
_SLOTS = zip(TENSIX_RISCS, ("DM 0", "DM 1", "COMPUTE 0", "COMPUTE 1", "COMPUTE 2"), strict=True)
_SIZE_COLUMNS = {risc: f"TENSIX {slot} MAX KERNEL SIZE [B]" for risc, slot in _SLOTS}
_AFTER_TENSORS = (
    *("METAL TRACE ID", "METAL TRACE REPLAY SESSION ID"),
    *("COMPUTE KERNEL SOURCE", "COMPUTE KERNEL HASH"),
    *("DATA MOVEMENT KERNEL SOURCE", "DATA MOVEMENT KERNEL HASH"),
    *("PROGRAM HASH", "PROGRAM CACHE HIT", *_SIZE_COLUMNS.values()),
    *(f"{eth} ETH DM {n} MAX KERNEL SIZE [B]" for eth in ("ACTIVE", "IDLE") for n in (0, 1)),
    *("PM IDEAL [ns]", "PM COMPUTE [ns]", "PM BANDWIDTH [ns]", "PM REQ I BW", "PM REQ O BW"),
    *("PM FPU UTIL (%)", "NOC UTIL (%)", "MULTICAST NOC UTIL (%)", "DRAM BW UTIL (%)"),
    *("DRAM BW UTIL PER CTRL (%)", "ETH BW UTIL (%)", "NPE CONG IMPACT (%)"),
)
_ARCHS = {"wormhole": "wormhole_b0", "blackhole": "blackhole"}
_FORMATS = {
    "bf16": "BFLOAT16",
    "fp32": "FLOAT32",
    "tf32": "FLOAT32",
    "fp16": "FLOAT16",
    "bfp8": "BFLOAT8_B",
    "bfp4": "BFLOAT4_B",
    "i32": "INT32",
    "u32": "UINT32",
    "u16": "UINT16",
    "u8": "UINT8",
    "i8": "INT8",
}
_COLLECTIVES = {
    "all_gather": "AllGather",
    "reduce_scatter": "ReduceScatter",
    "all_reduce": "AllReduce",
}
_FIDELITIES: dict[object, str] = {1: "LoFi", 2: "HiFi2", 3: "HiFi3", 4: "HiFi4"}


class OpsTable:
    """A row for each launch and each signpost."""

    def __init__(self, stream: TextIO, inputs: int, outputs: int, origin_ns: int) -> None:
        sides = (("INPUT", max(inputs, 2)), ("OUTPUT", max(outputs, 1)))
        tensors = [
            f"{side}_{n}_{part}"
            for side, most in sides
            for n in range(most)
            for part in _PER_TENSOR
        ]
        self._writer = csv.DictWriter(
            stream, [*_BEFORE_TENSORS, *tensors, *_AFTER_TENSORS], lineterminator="\n"
        )
        self._writer.writeheader()
        self._origin_ns = origin_ns
        self._last_end: dict[DeviceInfo, int] = {}
        self._last_start: dict[tuple[int, int | None], int] = {}
        self._signposts: deque[Signpost] = deque()

    def signpost(self, signpost: Signpost) -> None:
        """It waits for the ops that were queued before it: readers cut the table at its row."""
        self._signposts.append(signpost)

    def finish(self) -> None:
        """Write the signposts that no op followed."""
        self._write_signposts(until=inf)

    def _write_signposts(self, until: float) -> None:
        while self._signposts and self._signposts[0].ns <= until:
            name, ns = self._signposts.popleft()
            at = ns - self._origin_ns
            self._writer.writerow(
                {"OP CODE": cell_text(name), "OP TYPE": "signpost", "HOST START TS": at}
            )

    def op(self, record: OpRecord) -> None:
        """Write a launch's row."""
        call, device = record.call, record.device
        start, end = self._start(record), record.host_ns[1]
        self._write_signposts(until=start)
        cells: Cells = {
            "OP CODE": cell_text(_op_code(call)),
            "OP TYPE": "tt_dnn_device",
            "GLOBAL CALL COUNT": record.number,
            "DEVICE ID": device.id,
            "DEVICE ARCH": arch_name(device),
            "ATTRIBUTES": _attributes(record),
            "MATH FIDELITY": _FIDELITIES.get(call.thread_options.get("fidelity")),
            "CORE COUNT": prod(call.grid) * has_workers(call) + len(record.cores) - record.workers,
            "AVAILABLE WORKER CORE COUNT": prod(device.grid),
            "HOST START TS": start - self._origin_ns,
            "HOST END TS": end - self._origin_ns,
            "HOST DURATION [ns]": end - start,
            "PROGRAM CACHE HIT": is_hit(record),
            "METAL TRACE ID": record.trace,
            "METAL TRACE REPLAY SESSION ID": record.replay,
        }
        cells |= self._times(record) | _program(call) | _utilisation(record)
        for side, is_output in (("INPUT", False), ("OUTPUT", True)):
            for n, tensor in enumerate(t for t in call.tensors if t.is_output == is_output):
                names = (f"{side}_{n}_{part}" for part in _PER_TENSOR)
                cells |= zip(names, _describe(tensor, device), strict=True)
        self._writer.writerow(cells)

    def _start(self, record: OpRecord) -> int:
        """The ops of a replay start together. Readers sort by this, so they go 1 ns apart."""
        queue = record.device.id, record.queue
        start = self._last_start[queue] = max(record.host_ns[0], self._last_start.get(queue, 0) + 1)
        return start

    def _times(self, record: OpRecord) -> Cells:
        if not (runs := record.runs):
            return {}
        first, last = _extent(runs)
        extents = (_extent(core.riscs) for core in record.cores if core.riscs)
        lengths = [end - start for start, end in extents]
        firmware_start = min(core.firmware_start for core in record.cores)
        firmware_end = max(core.firmware_end for core in record.cores)
        moving = min(
            (run.start for run in runs if THREAD_OF_RISC[run.core] != "compute"), default=None
        )
        cycles: dict[str, float] = {
            "DEVICE FW DURATION": firmware_end - firmware_start,
            "DEVICE KERNEL DURATION": last - first,
            "DEVICE KERNEL DURATION PER CORE MIN": min(lengths),
            "DEVICE KERNEL DURATION PER CORE MAX": max(lengths),
            "DEVICE KERNEL DURATION PER CORE AVG": sum(lengths) / len(lengths),
            "DEVICE KERNEL FIRST TO LAST START": max(run.start for run in runs) - first,
        }
        for risc in {firmware_of(run.core) for run in runs}:
            start, end = _extent(run for run in runs if firmware_of(run.core) == risc)
            cycles[f"DEVICE {risc.upper()} KERNEL DURATION"] = end - start
        if moving is not None:
            cycles["DEVICE KERNEL DURATION DM START"] = last - moving
        # As in tt-metal, a device's first op has 0. One that was opened again has a new clock.
        previous = self._last_end.get(record.device)
        for name, at in ("OP TO OP LATENCY", first), ("OP TO OP LATENCY BR/NRISC START", moving):
            if at is not None:
                cycles[name] = 0 if previous is None or previous > first else at - previous
        self._last_end[record.device] = last
        cells: Cells = {
            f"{name} [ns]": round(nanoseconds(n, record.device)) for name, n in cycles.items()
        }
        return cells | {
            "DEVICE FW START CYCLE": firmware_start,
            "DEVICE FW END CYCLE": firmware_end,
        }


def _extent(runs: Iterable[RiscRun]) -> tuple[int, int]:
    starts, ends = zip(*((run.start, run.end) for run in runs), strict=True)
    return min(starts), max(ends)


def arch_name(device: DeviceInfo) -> str:
    """As tt-metal spells it."""
    return _ARCHS[ARCHS[device.arch].chip.family]


def _op_code(call: Call) -> str:
    """tt-perf-report rates an op whose name has "Matmul", and needs its fidelity and shapes.

    It knows a collective by tt-metal's name too, and gives it the mean time of its chips.
    """
    written = [tensor.is_output for tensor in call.tensors]
    if call.thread_options.get("fidelity") and written.count(False) >= 2 and any(written):
        return call.kernel.replace("matmul", "Matmul")
    return _COLLECTIVES.get(call.kernel, call.kernel)


def _utilisation(record: OpRecord) -> Cells:
    if not (account := record.account):
        return {}
    figures, cycles = figures_of(record, account), record.cycles
    waits = Counter[tuple[str, str]]()
    for risc, cause, mean in account.uses:
        waits[risc, cause.kind] += mean * record.workers  # tt-metal adds up the cores
    times = {
        "DEVICE COMPUTE CB WAIT FRONT": waits["trisc0", "tiles"],
        "DEVICE COMPUTE CB RESERVE BACK": waits["trisc2", "room"],
        "PM IDEAL": max(figures.compute_cycles, figures.dram_cycles),
        "PM COMPUTE": figures.compute_cycles,
        "PM BANDWIDTH": figures.dram_cycles,
    }
    bank_peak = peaks_of(record.device).dram_bytes / len(account.banks) * cycles
    shares = ((bank.bytes_read + bank.bytes_written) / bank_peak for bank in account.banks)
    return {
        **{f"{name} [ns]": round(nanoseconds(n, record.device)) for name, n in times.items()},
        "PM FPU UTIL (%)": round(100 * figures.compute_cycles / cycles, 3),
        "NOC UTIL (%)": round(100 * account.link_mean, 1),
        "DRAM BW UTIL (%)": round(100 * figures.dram_share, 1),
        "DRAM BW UTIL PER CTRL (%)": " ".join(f"c{n}:{x:.1%}" for n, x in enumerate(shares)),
        "ETH BW UTIL (%)": round(100 * figures.link_share, 1) if account.ethernet else None,
    }


def _attributes(record: OpRecord) -> str:
    call, device = record.call, record.device
    remarks = {
        "ttc.timing": f"estimate ({device.backend})" if device.estimated else "",
        "ttc.zones_dropped": " ".join(call.zones_dropped),
        "ttc.zones_lost": record.zones_lost,
    }
    facts = {**call.consts, **call.scalars, **{name: v for name, v in remarks.items() if v}}
    return cell_text(str({name: str(value) for name, value in facts.items()}))


def _program(call: Call) -> Cells:
    cells: Cells = {"PROGRAM HASH": int(call.key[:16], 16)}
    computing = call.threads.count("compute")
    for title, present in (
        ("COMPUTE", computing),
        ("DATA MOVEMENT", len(call.threads) - computing),
    ):
        cells[f"{title} KERNEL SOURCE"] = cell_text(str([call.file] * present))
        cells[f"{title} KERNEL HASH"] = cell_text(str([f"{call.kernel}/{call.key}/"] * present))
    if sizes := [size for risc, size in call.binary_bytes.items() if risc in ETHERNET_RISCS]:
        cells["ACTIVE ETH DM 0 MAX KERNEL SIZE [B]"] = max(sizes)
    return cells | {title: call.binary_bytes.get(risc, 0) for risc, title in _SIZE_COLUMNS.items()}


def _describe(tensor: TensorInfo, device: DeviceInfo) -> Iterator[str]:
    for padded, logical in zip(
        _four_axes(tensor.padded_shape), _four_axes(tensor.shape), strict=True
    ):
        yield f"{padded}[{logical}]"
    yield "TILE" if tensor.layout == "TILED" else tensor.layout
    yield _FORMATS.get(tensor.format, tensor.format.upper())
    placement = f"{tensor.shard}_sharded" if tensor.shard else "interleaved"
    yield f"DEV_{device.id}_{tensor.memory}_{placement}".upper()


def _four_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    padded = (1, 1, 1, *shape)
    return prod(padded[:-3]), *padded[-3:]


def cell_text(text: str) -> str:
    """One cell on one line, with tt-metal's `;` for a comma, that no spreadsheet evaluates."""
    text = "".join(char if char.isprintable() else " " for char in text).replace(",", ";")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
