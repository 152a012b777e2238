"""The names that the compiler itself gives meaning to: decorators, scalar types, intrinsics."""
