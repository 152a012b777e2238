"""Functions of blocks: elementwise mathematics, reductions and broadcasts."""
