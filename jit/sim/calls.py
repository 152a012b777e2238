"""Where a RISC is, with the calls that led there. Whatever it issues carries a copy."""

from ttc.sim.compiled import Record, ints, native

MAX_CALLS = 16


class CallChain(Record):
    """A program counter, and the calls that are open."""

    pc: int
    depth: int
    context: int  # the same calls as one number, for the accounts
    calls = ints(32, MAX_CALLS)


@native
def copy_chain(into: CallChain, chain: CallChain) -> None:
    """Copies only the levels in use."""
    into.pc, into.depth, into.context = chain.pc, chain.depth, chain.context
    for level in range(min(chain.depth, MAX_CALLS)):
        into.calls[level] = chain.calls[level]
