"""tt-metal's kernel API, with its names and argument order, so that C++ ports line by line."""
