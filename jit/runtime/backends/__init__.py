"""The ways to reach a chip, one file each."""
