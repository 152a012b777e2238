"""Lets a data mover leave a loop of the user's that may be waiting for a RISC that has failed.

Under ttc's firmware the host resets a core that faults. Under tt-metal's nothing does, so each
`while` gets a mark, which the linker drops if the kernel cannot fail. The library marks its own.
"""

from ttc.ir import nodes as ir
from ttc.ir.linkage import ASSERT_FRAME, LIBRARY_PREFIX, POLL, Placeholder


def add_stop_points(module: ir.Module) -> None:
    """Start each round of such a loop with a mark that looks for a failure."""
    for function in module.functions:
        for loop in ir.statements_in(function.body):
            if type(loop) is ir.Loop and not (
                loop.finite or loop.site.file.startswith(LIBRARY_PREFIX)
            ):
                site = ir.DebugLoc(ASSERT_FRAME, loop.site.file, loop.site.line, 0, loop.site)
                loop.body.insert(0, ir.RawInstruction(site, Placeholder("mark", routine=POLL)))
