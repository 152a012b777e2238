"""The functions that the compiler implements itself. Each module lists its own in `HANDLERS`."""
