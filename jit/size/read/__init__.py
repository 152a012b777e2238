"""An ELF, its DWARF and the files that it names -> sections, symbols and chains of calls."""
