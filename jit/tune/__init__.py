"""The autotuner: `trials` runs each variant of a sweep, and `agreement` compares their results."""
