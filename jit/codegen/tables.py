"""What the functions of one LLVM module share: symbols, metadata, and the numbered tables."""

import re
from collections import Counter

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.ir import nodes as ir
from ttc.ir.linkage import PLACEHOLDER_WIDTHS, PLACEHOLDERS_PER_WIDTH, Placeholder
from ttc.link.unit import Frame, Origins
from ttc.passes.inlining import InlinePlan

METADATA = """\
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "sites", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 2, !"Dwarf Version", i32 4}
!4 = !DISubroutineType(types: !5)
!5 = !{}
!6 = !{i32 0, i32 -2147483648}
!7 = !{!"llvm.loop.mustprogress"}
!8 = !{!"ttc"}
!9 = !{!"private", !8, i64 0}
!10 = !{!9, !9, i64 0}
!11 = !{!"device", !8, i64 0}
!12 = !{!11, !11, i64 0}
!13 = !{!11, !11, i64 0, i64 1}"""
_FIRST_FREE_METADATA = 14
NON_NEGATIVE = ", !range !6"
INVARIANT = ", !invariant.load !5"
# No pointer reaches an array or a state word, so a device access never makes LLVM reload one.
PRIVATE_MEMORY, DEVICE_MEMORY = ", !tbaa !10", ", !tbaa !12"
# Told only that a load is invariant, LLVM would move each later store of its block past it in turn.
CONSTANT_MEMORY = ", !tbaa !13"


class Tables:
    """The tables of one module, which grow as its functions are written."""

    def __init__(self, plan: InlinePlan) -> None:
        self.plan = plan
        self._frames: dict[tuple[str, str, int, int, int], int] = {}  # each ends with its caller's
        self._lines: dict[int, int] = {}  # of the frames that have code of their own
        self.placeholders: dict[Placeholder, int] = {}
        self.metadata: list[str] = []
        self.external: dict[str, None] = {}
        self._symbols: dict[object, str] = {}
        self._taken: Counter[str] = Counter()
        for function in plan.functions:
            if function.linkage == "exported":
                self._symbols[function] = f'@"{function.name}"'
                self._taken[function.name] += 1

    def is_local(self, storage: ir.Storage) -> bool:
        """Whether a state word can be a variable of the entry function, and take no RAM."""
        return storage.kind == "state" and self.plan.users[storage] == {self.plan.functions[0]}

    def symbol(self, named: ir.Function | ir.Storage) -> str:
        """Its name in LLVM, which no other function or storage of the module has."""
        if named not in self._symbols:
            name = re.sub(r"[^\w.]+", "_", named.name).strip("_.") or "unnamed"
            name = name.encode("ascii", "backslashreplace").decode().replace("\\", "_")
            name = re.sub(r"^(llvm|ttc)\.", r"\1_", name)
            self._taken[name] += 1
            number = self._taken[name]
            self._symbols[named] = f'@"{name}.{number}"' if number > 1 else f'@"{name}"'
        return self._symbols[named]

    def subprogram(self, site: ir.DebugLoc) -> str:
        """Add the debug record of a function that starts at `site`, and give its reference."""
        line = self._line(self.frame(site, 0, {}))
        return self._add(
            f'distinct !DISubprogram(name: "f", scope: !1, file: !1, line: {line}, '
            f"scopeLine: {line}, type: !4, spFlags: DISPFlagDefinition, unit: !0)"
        )

    def frame(self, site: ir.DebugLoc, call: int, known: dict[int, int]) -> int:
        """The number of a site, in a function that is copied in at the frame `call`, or 0.

        `known` holds the answers so far for that call, by the `id`s of the sites.
        """
        number = known.get(id(site))
        if number is None:
            function, file, line, copy, caller = site
            key = function, file, line, copy, self.frame(caller, call, known) if caller else call
            number = known[id(site)] = self._frames.setdefault(key, len(self._frames) + 1)
        return number

    def origins(self) -> Origins:
        """What the "lines" of the module stand for."""
        frames = [Frame(name, file, line, 0, copy) for name, file, line, copy, _ in self._frames]
        return Origins(tuple(frames), tuple([key[-1] for key in self._frames]), tuple(self._lines))

    def location(self, frame: int, subprogram: str) -> str:
        """Add a debug location within `subprogram`, and give its reference."""
        return self._add(f"!DILocation(line: {self._line(frame)}, scope: {subprogram})")

    def finite_loop(self) -> str:
        """New metadata for a loop that LLVM may take to end."""
        return self._add(f"distinct !{{!{_FIRST_FREE_METADATA + len(self.metadata)}, !7}}")

    def placeholder_number(self, placeholder: Placeholder, site: ir.DebugLoc) -> int:
        """Its index in the module's table. Too many is an error at `site`."""
        number = self.placeholders.setdefault(placeholder, len(self.placeholders))
        limit = len(PLACEHOLDER_WIDTHS) * PLACEHOLDERS_PER_WIDTH
        if number >= limit:
            while site.caller:
                site = site.caller
            message = f"a RISC is limited to {limit:,} distinct Tensix words, marks and asserts"
            span = Span(site.file, site.line)
            raise Error(Diagnostic("E0103", message, span, "use `range` in place of `ttc.unroll`"))
        return number

    def _line(self, frame: int) -> int:
        return self._lines.setdefault(frame, len(self._lines) + 1)

    def _add(self, text: str) -> str:
        name = f"!{_FIRST_FREE_METADATA + len(self.metadata)}"
        self.metadata.append(f"{name} = {text}")
        return name
