"""Strict mode: the rules that silicon has, and that a simulator would otherwise hide.

Nothing here changes a result or a cycle. Each check follows what a RISC or a Tensix thread has
issued, and faults where the ISA documentation gives no guarantee, whether or not this schedule
would have gone wrong. docs/firmware.md lists the rules.
"""
