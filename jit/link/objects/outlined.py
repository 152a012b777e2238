"""Checks that outlined code can find its way back.

An outlined function returns through t0 and saves nothing. If it calls a function that uses
outlined code too, t0 is lost. LLVM lets that happen when it allocates registers across calls,
since it notes what each function clobbers before it outlines.
"""

from collections.abc import Sequence

from ttc.chips import riscv
from ttc.link.place.resolve import reachable
from ttc.link.sections import Kind, Section

_RETURN_THROUGH_T0 = riscv.encode("jalr", rs1=riscv.T0).to_bytes(4, "little")


def loses_return_address(sections: Sequence[Section]) -> Section | None:
    """An outlined function that leads to another, if there is one."""
    outlined = {
        index
        for index, section in enumerate(sections)
        if section.executable and section.data and section.data.endswith(_RETURN_THROUGH_T0)
    }
    for index in sorted(outlined):
        calls = (r.target for r in sections[index].relocations if r.kind is Kind.CALL)
        if outlined & reachable(sections, (callee for callee in calls if isinstance(callee, int))):
            return sections[index]
    return None
