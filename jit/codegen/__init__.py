"""A RISC's IR -> an object for the linker. `pipeline.objects.run_passes` has the order.

`emit` writes LLVM IR as text, `llvm` optimises and compiles that, `finish` edits it in between, and
`unit` puts back what was kept out of the text.
"""
