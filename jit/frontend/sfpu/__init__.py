"""The compiler for lane expressions, which run on the vector unit (SFPU).

`graph` simplifies an expression, `selection` turns it into instructions, `registers` gives them
LRegs, `schedule` keeps the silicon's timing rule, and `loop` runs those four and issues the
result. The expressions themselves are built by firmware/lib/sfpu/.
"""
