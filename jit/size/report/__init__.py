"""Ledgers -> rows, differences, a page and a disassembly."""
