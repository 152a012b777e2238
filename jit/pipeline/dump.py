"""`ttc build --dump`: each RISC's code after every pass. docs/ir.md says how to read it."""

import re
from functools import partial
from pathlib import Path
from typing import cast

from ttc.chips.instruction import pushed_form
from ttc.chips.riscv import is_tensix
from ttc.codegen.finish import placeholder_in
from ttc.codegen.unit import Emitted
from ttc.diagnostics import Diagnostic, Error
from ttc.frontend.lower import lower_kernel
from ttc.ir.interface import Constant
from ttc.ir.nodes import DebugLoc, Module
from ttc.ir.printer import format_functions, format_location, format_placeholder
from ttc.ir.verifier import verify
from ttc.link.unit import Origin
from ttc.passes.inlining import InlinePlan
from ttc.pipeline.objects import run_passes
from ttc.pipeline.products import Job
from ttc.pipeline.stages import sources_of
from ttc.size.report.disassembly import tensix_text


def dump(job: Job, folder: str) -> None:
    """Compile a variant afresh, verifying its IR, and write `<risc>.<number>-<pass>.*`."""
    target, options = job.target, job.options.for_front_end()

    def dump_module(risc: str, module: Module) -> None:
        files = _Files(Path(folder), risc, options.abi.chip.family)
        _, llvm_passes = run_passes(module, partial(files.write, module))
        llvm_passes()

    with sources_of(target) as (sources, _):
        consts = cast(dict[str, Constant], job.options.consts)
        lower_kernel(sources, str(target.kernel), consts, options, dump_module)


class _Files:
    """Those of one RISC. Each is written before the next pass starts, which may crash."""

    def __init__(self, folder: Path, risc: str, family: str) -> None:
        self.folder, self.risc, self.family = folder, risc, family
        self.count = 0

    def write(self, module: Module, name: str, code: Module | InlinePlan | Emitted | bytes) -> None:
        if isinstance(code, bytes):
            self._save(f"{name}.o", code)
        elif isinstance(code, Emitted):
            self._save(f"{name}.ll", self._commented(code).encode())
        else:
            text = format_functions(module.functions, code.functions, self._word)
            self._save(f"{name}.ir", text.encode())
            verify(module)

    def _save(self, name: str, data: bytes) -> None:
        self.count += 1
        path = self.folder / f"{self.risc}.{self.count}-{name}"
        try:
            path.write_bytes(data)
        except OSError as error:
            message, help = f"cannot write `{path}`: {error.strerror}", "give --dump another folder"
            raise Error(Diagnostic("E0606", message, help=help)) from None

    def _word(self, word: int) -> str:
        return tensix_text(pushed_form(word), self.family) if is_tensix(word) else f"{word:#010x}"

    def _commented(self, emitted: Emitted) -> str:
        """LLVM IR, with comments that say what its numbered placeholders and lines stand for."""
        sites = dict(re.findall(r"(?m)^(!\d+) = !DILocation\(line: ([1-9]\d*)", emitted.text))
        origins, lines = emitted.origins.expand(), []
        for line in emitted.text.split("\n"):
            notes = []
            if (number := placeholder_in(line)) is not None:
                notes.append(format_placeholder(emitted.placeholders[number], self._word))
            if (location := re.search(r"!dbg (!\d+)", line)) and location[1] in sites:
                notes.append(format_location(_as_site(origins[int(sites[location[1]]) - 1])))
            lines.append("  ; ".join((line, *notes)))
        return "\n".join(lines)


def _as_site(origin: Origin) -> DebugLoc:
    (function, file, line, _, copy), callers = origin[0], origin[1:]
    return DebugLoc(function, file, line, copy, _as_site(callers) if callers else None)
