"""Objects and a linker script -> an ELF with DWARF."""
