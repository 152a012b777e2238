"""A core's IR -> an object for the linker.

`inlining` decides which functions remain, `emit` writes them as LLVM IR, `llvm` (the only importer
of llvmlite) optimises and compiles that, and `unit` puts back what was kept out of the text.
"""
