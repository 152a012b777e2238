"""The planner, which turns `block.store(expression)` into tile operations.

`reading` makes a `tree` of the expression and checks its shapes, `plan` gives each part a tile of
Dst, `strips` decides how many results are made at a time, `store` emits the loops, and `emit` what
is in them. `notes` remembers what blocks hold, for diagnostics.
"""
