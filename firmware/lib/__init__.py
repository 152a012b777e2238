"""The device library, compiled into each kernel that reaches it."""
