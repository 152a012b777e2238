"""Linker scripts: a jinja2 template -> GNU ld's language -> statements that a cache can hold."""
