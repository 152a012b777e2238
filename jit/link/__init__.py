"""Objects and a linker script -> an ELF.

`objects`, `place` and `write` are the steps, `linker` runs them, and `program` links a chip's
firmware and kernels with it. Only `script` and `assembly` import lark or jinja2, and what they make
is cached; the rest is on the path of every build.
"""
