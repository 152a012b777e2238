"""The wrapper: what an op of ttnn does round its kernel, since tt-metal's firmware does not."""
