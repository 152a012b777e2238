"""Placed sections -> the ELF, with its DWARF."""
