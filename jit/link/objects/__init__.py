"""LLVM's object -> a section for each function, with its placeholders filled in."""
