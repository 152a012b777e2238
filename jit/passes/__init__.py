"""Transformations of the IR, between the front end and code generation."""
