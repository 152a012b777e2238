"""The command line: arguments and rendering, one file per command."""
