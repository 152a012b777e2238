"""A partial evaluator for Python's syntax tree.

It runs a kernel as far as constants allow, and writes IR for the rest. So one walk checks the
source, gives it types and specialises it. Each function takes the `Context` of one RISC first.

    state         entry, context, state, frames
    the walk      statements, expressions, comprehensions
    control       phi, loops, loop_carried, with_blocks, checks
    numbers       operators, integers, floats, constants, widths, shadows
    other values  access, sequences, records
    names, calls  modules, imports, calls, functions, specialise, closures, builtin/
    speed         memo, forms, templates
    mistakes      advice, contents, stale_expressions

Like the grammar that they follow, these modules refer to each other, and so import each other
whole rather than by name.
"""
