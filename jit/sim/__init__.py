"""The built-in Tensix simulator."""
