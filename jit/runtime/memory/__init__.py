"""Tensors: how their numbers are stored, and who owns which addresses."""
