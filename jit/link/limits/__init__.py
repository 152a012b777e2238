"""The limits that linked binaries are held to: text, data, stack and L1."""
