"""Where the bytes of a binary go: `read` any ELF, `charge` each byte to an owner, and `report`.

`limits` and `stack` are on the path of every build, and use none of the three.
"""
