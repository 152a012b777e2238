"""Facts about the chips: cores, memory maps, grids, instruction and register tables."""
