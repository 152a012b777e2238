"""Program -> LLVM IR (`emit`) -> object (`llvm`, the only importer of llvmlite) -> `unit`."""
