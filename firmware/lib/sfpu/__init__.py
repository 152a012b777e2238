"""The vector unit: lane operations, the functions written in them, and their two public layers."""
