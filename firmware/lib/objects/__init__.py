"""tt-metal's objects for moving data, as thin layers over its functions in `dataflow`."""
