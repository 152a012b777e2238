"""The compute side of the device library.

A compute thread is compiled three times. `tiles` splits each operation into its parts, which are
in `unpack` (TRISC0), `matrix` (TRISC1) and `pack` (TRISC2). `metal` gives the operations
tt-metal's names, and `ttc.frontend.blocks` turns an `expression` into them.
"""
