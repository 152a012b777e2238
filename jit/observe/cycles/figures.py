"""An op beside the chip's peaks."""

from math import prod
from typing import NamedTuple

from ttc.abi.archs import ARCHS
from ttc.chips.ethernet import ETHERNET
from ttc.observe.cycles.account import Account
from ttc.observe.records import DeviceInfo, OpRecord

_VECTOR_LANES = 32


class Peaks(NamedTuple):
    """Of one chip, in a cycle."""

    dram_bytes: float
    matrix_flops: int  # in one fidelity phase
    vector_flops: int
    link_bytes: float  # on one Ethernet link, one way
    link_window: int  # the bytes that it carries in a round trip


class Figures(NamedTuple):
    """`tflops_per_s` and `flops_per_byte` are the op's point on the roofline."""

    dram_gb_per_s: float
    dram_share: float  # of the peak
    dram_cycles: float  # that its DRAM bytes take at the peak
    compute_cycles: float  # that its arithmetic takes at the peak of its own cores
    flops: int
    tflops_per_s: float
    flops_per_byte: float | None  # of DRAM; None if it used none
    link_gb_per_s: float  # to the next chip
    link_share: float  # of the link's rate


def peaks_of(device: DeviceInfo) -> Peaks:
    """With all its cores at work."""
    chip, cores = ARCHS[device.arch].chip, prod(device.grid)
    timing, link = chip.timing, ETHERNET[chip.family].link
    dram = timing.dram_peak_gb_per_s * 1000 / device.clock_mhz
    flops = cores * timing.matrix_peak_flops, cores * _VECTOR_LANES
    return Peaks(dram, *flops, link.rate / 100, 2 * link.latency * link.rate // 100)


def figures_of(record: OpRecord, account: Account) -> Figures:
    """A vector instruction counts as one operation in each lane. The matrix unit counts only its
    products, so an op that does nothing else gets one operation for each number of its result."""
    peaks, cores, moved = peaks_of(record.device), record.workers, account.dram_bytes
    sent = account.ethernet.bytes_sent if account.ethernet else 0
    nanoseconds = record.cycles * 1000 / record.device.clock_mhz
    results = sum(prod(tensor.shape) for tensor in record.call.tensors if tensor.is_output)
    flops = account.flops + account.engines["vector"] * cores * _VECTOR_LANES
    flops = flops or (results if cores else 0)
    products = account.passes / (peaks.matrix_flops * max(cores, 1) / prod(record.device.grid))
    matrix = products or account.engines["matrix"] - account.dst_stalls
    return Figures(
        dram_gb_per_s=moved / nanoseconds,
        dram_share=moved / peaks.dram_bytes / record.cycles,
        dram_cycles=moved / peaks.dram_bytes,
        compute_cycles=matrix + account.engines["vector"],
        flops=flops,
        tflops_per_s=flops / nanoseconds / 1000,
        flops_per_byte=flops / moved if moved else None,
        link_gb_per_s=sent / nanoseconds,
        link_share=sent / peaks.link_bytes / record.cycles,
    )
