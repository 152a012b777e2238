"""The vector unit (SFPU): lane operations, the functions written in them, and two public layers."""
