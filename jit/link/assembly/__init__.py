"""Start-up assembly, in GNU syntax -> an object."""
