"""The conventions of tt-metal's firmware, under which a kernel is an op of ttnn."""
