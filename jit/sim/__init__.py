"""The built-in simulator: plain Python over one block of memory, compiled by numba.

`machine.Machine` is the way in, and `mesh.Mesh` links several. `state` lays out the memory,
`scheduler` is the main loop, `compiled` compiles it, `accounting` says where cycles went, `strict`
checks silicon's rules, and the rest models the hardware.
"""
