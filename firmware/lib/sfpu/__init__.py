"""The vector unit (SFPU): lane operations, the functions written in them, and two public layers.

`terms`, `lanes` and `integers` are the types. `ordering`, `division`, `products`, `conversions`
and `functions` compute with them, `dst` and `rows` apply that to tiles, and `blocks` and `tiles`
are the vector parts of `ttc.math` and `ttc.metal`.
"""
