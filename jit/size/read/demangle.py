"""C++ names as their authors wrote them."""

import math
import re
from collections import Counter

# What GCC appends to a copy that it specialised or split.
_CLONE = re.compile(r"(\.(constprop|isra|part|lto_priv|cold)(\.\d+)?)+$")
_BACK_REFERENCE = re.compile(r"[ST][0-9A-Z]*_")
_LONGEST = 2000
_MOST_EXPANDED = 1 << 26


def demangle(symbol: str) -> str:
    """`_Z4waitj.part.0` becomes `wait(unsigned int)`. Any other name is left as it is."""
    name = _CLONE.sub("", symbol)
    if not name.startswith("_Z") or len(name) > _LONGEST or not name.isascii():
        return name
    # A reference repeats an earlier part, with that part's own references: 300 bytes can be 30 GB.
    uses = Counter(_BACK_REFERENCE.findall(name)).values()
    if len(name) * math.prod(count + 1 for count in uses) > _MOST_EXPANDED:
        return name
    import cxxfilt  # slow, and most of ttc's own binaries have no such name

    try:
        return str(cxxfilt.demangle(name))
    except cxxfilt.Error:
        return name


def short_name(name: str) -> str:
    """A demangled name without its result type, template arguments and parameters."""
    if name.startswith("<") or "operator" in name:
        return name
    name = name.replace("(anonymous namespace)::", "")
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", name)) != name:
        name = shorter
    words = [word for word in name.split() if word not in ("const", "volatile", "&", "&&")]
    return words[-1] if words else name
