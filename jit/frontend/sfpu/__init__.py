"""The compiler for lane expressions, which run on the vector unit (SFPU).

`reading` turns an expression into a simplified `graph` of `nodes`. `rounds` looks for its best
loop: it has `selection` pick instructions from `forms`, `hoisting` move what is constant ahead of
the loop, `registers` assign LRegs and `schedule` order the words. `loop` issues the result. The
expressions themselves are built by firmware/lib/sfpu/.
"""
