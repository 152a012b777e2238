"""Small helpers that know nothing of kernels."""
