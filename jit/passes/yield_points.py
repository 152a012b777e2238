"""Lets the base firmware run while an Ethernet thread is in a loop of the user's.

Without it the link is not served, and the host cannot stop the thread. The library's own waits
yield by themselves.
"""

from ttc.abi.services import PROCEED
from ttc.ir import nodes as ir
from ttc.ir.linkage import LIBRARY_PREFIX


def add_yield_points(module: ir.Module) -> None:
    """Start each round of each such loop with a call that yields if it is time to."""
    for function in module.functions:
        for loop in ir.statements_in(function.body):
            if type(loop) is ir.Loop and not loop.site.file.startswith(LIBRARY_PREFIX):
                service = ir.Value(ir.INT)
                address = ir.AddressOf(loop.site, service, PROCEED)
                loop.body[:0] = address, ir.Call(loop.site, (), service, ())
