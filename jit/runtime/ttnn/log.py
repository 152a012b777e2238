"""The pages of DRAM to which each core writes its times, zones and prints as an op ends."""

import warnings
from typing import Any

import numpy as np
import ttnn

from ttc.abi.metal import arena
from ttc.chips.noc import Coordinate
from ttc.observe.dprint import Printer
from ttc.observe.marks import name_marks
from ttc.observe.records import CoreRun, RiscRun
from ttc.pipeline.result import Variant
from ttc.runtime.program import Program

Pages = dict[Coordinate, bytes]


class Log:
    """It is allocated whether or not anything is recorded, so that profiling moves no tensor."""

    def __init__(self, device: Any, cores: int, has_prints: bool) -> None:
        self.page_bytes = arena.log_page_bytes(has_prints)
        shape = ttnn.Shape([cores, self.page_bytes // 4])
        self._tensor = ttnn.allocate_tensor_on_device(
            shape, ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT, device, ttnn.DRAM_MEMORY_CONFIG
        )
        self.address: int = self._tensor.buffer_address()

    def read(self, grid: Coordinate) -> Pages:
        """Waits for the op."""
        pages = np.asarray(ttnn.from_device(self._tensor).to_numpy(), np.uint32)
        cores = [(x, y) for y in range(grid[1]) for x in range(grid[0])]
        return {core: page.tobytes() for core, page in zip(cores, pages, strict=False)}


def core_runs(variant: Variant, program: Program, pages: Pages) -> tuple[CoreRun, ...]:
    """Each core's times and zones."""
    runs = []
    for core, page in pages.items():
        riscs = []
        for risc, sites in program.sites.items():
            report = arena.read_report(page, risc)
            moved = report.origin - program.kernels[risc].entry
            known = {address + moved: mark for address, mark in sites.items()}
            marks = name_marks(report.marks, known, report.start, f"{risc} of core {core}")
            riscs.append(RiscRun(risc, report.start, report.end, marks, report.zones_dropped, 0))
        node, end = variant.options.abi.chip.noc.worker(*core), arena.op_end(page)
        start = min((run.start for run in riscs), default=end)
        runs.append(CoreRun(core, node, start, end, tuple(riscs)))
    return tuple(runs)


def show_prints(variant: Variant, program: Program, pages: Pages, printer: Printer) -> None:
    """Pass what each RISC printed to `printer`, and warn of what did not fit."""
    for core, page in pages.items():
        for risc in program.kernels:
            report = arena.read_report(page, risc)
            printer.feed(core, risc, report.printed, variant.interface.prints)
            if report.words_lost:
                warnings.warn(
                    f"{risc} of `{variant.kernel}` printed more than the {arena.PRINT_WORDS:,} "
                    "words that an op of ttnn can keep, and the rest is lost",
                    stacklevel=2,
                )
    printer.finish()
