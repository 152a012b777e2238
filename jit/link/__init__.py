"""Objects and a linker script -> an ELF. `linker.link` is the table of contents.

`program` links a chip's firmware and kernels with it. Only `templates`, `scripts` and `assembler`
import lark or jinja2; the rest is on the path of every build.
"""
