"""Which functions are copied into their callers. The measure is size alone."""

from collections import Counter
from typing import NamedTuple

from ttc.ir import limits
from ttc.ir import nodes as ir
from ttc.ir.linkage import LIBRARY_PREFIX

_UNCOUNTED = {ir.Scope, ir.Break, ir.Return, ir.Unreachable, ir.Barrier, ir.ZoneMark, ir.Call}
_CONVERSIONS = ("bitcast", "zext", "trunc")
_DEVICE_LIBRARY = f"{LIBRARY_PREFIX}lib/"
_FRAME_COST = 2  # instructions that a function takes beyond its body


class InlinePlan(NamedTuple):
    """The functions that are left once the others are inlined."""

    functions: tuple[ir.Function, ...]  # those that get a symbol, the entry first
    users: dict[ir.Storage, set[ir.Function]]  # which of those use each storage
    shares_repeats: bool


def plan_inlining(module: ir.Module) -> InlinePlan:
    """Decide only: the copies are made as LLVM IR is written."""
    statements = {function: ir.statements_in(function.body) for function in module.functions}
    callees = {function: _callees(statements[function]) for function in module.functions}
    calls: Counter[ir.Function] = Counter()
    reached = []
    for function in reversed(module.functions):
        if calls[function] or function.linkage == "exported":
            reached.append(function)
            calls.update(callees[function])

    # Callees come first, so each size and each set of storage includes what was copied in.
    inlined: dict[ir.Function, int] = {}
    depths: dict[ir.Function, int] = {}  # of copies within copies, which are written by recursion
    storage: dict[ir.Function, dict[ir.Storage, None]] = {}
    for function in reversed(reached):
        size, storage[function] = _measure(statements[function])
        for callee in callees[function]:
            size += inlined.get(callee, _call_cost(callee))
            storage[function] |= storage[callee] if callee in inlined else {}
        as_calls = calls[function] * _call_cost(function) + size + _FRAME_COST
        # The library shares a routine to save bytes, which with one caller it does not.
        is_lone_routine = calls[function] == 1 and function.site.file.startswith(_DEVICE_LIBRARY)
        may_inline = function.linkage == "inlinable" or (
            function.linkage == "shared" and is_lone_routine
        )
        depth = 1 + max((depths.get(callee, 0) for callee in callees[function]), default=0)
        if may_inline and calls[function] * size <= as_calls and depth <= limits.CALL_DEPTH:
            inlined[function], depths[function] = size, depth

    functions = tuple(function for function in reached if function not in inlined)
    users: dict[ir.Storage, set[ir.Function]] = {}
    for function in functions:
        for used in storage[function]:
            users.setdefault(used, set()).add(function)
    return InlinePlan(functions, users, module.shares_repeats)


def _callees(statements: ir.Block) -> list[ir.Function]:
    calls = [each for each in statements if type(each) is ir.Call]
    return [call.callee for call in calls if isinstance(call.callee, ir.Function)]


def _call_cost(function: ir.Function) -> int:
    return 1 + len(function.parameters) + len(function.results)


def _measure(statements: ir.Block) -> tuple[int, dict[ir.Storage, None]]:
    """About how many instructions a body takes without its calls, and the storage that it uses.

    Zones count for nothing, so that writing one changes no other code.
    """
    size = 0
    storage: dict[ir.Storage, None] = {}
    for statement in statements:
        if type(statement) is ir.Op:
            size += statement.operation not in _CONVERSIONS
        elif type(statement) is ir.Load or type(statement) is ir.Store:
            memory = statement.source if isinstance(statement, ir.Load) else statement.target
            size += 0 if isinstance(memory, ir.Variable) else 2
            if isinstance(memory, ir.Element):
                storage[memory.storage] = None
        else:
            size += type(statement) not in _UNCOUNTED
    return size, storage
