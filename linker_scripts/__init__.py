"""Templates of GNU ld scripts, filled from ttc.chips."""
