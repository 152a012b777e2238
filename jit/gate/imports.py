"""Which files of a tree can reach ttc through their imports, judged from their text alone.

Only those can hold a kernel, so the rest of a large repository need not be parsed. A module is
known by the last part of its name, which errs towards taking a file in.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from ttc.pipeline.source import decode, read

_IMPORT = re.compile(r"^.*\bimport\b(?:[^\n(]*\([^)]{0,4096})?.*", re.MULTILINE)
_RELATIVE = re.compile(r"\bfrom\s*\.")


def text_of(root: str, file: str) -> str:
    """With names as Python reads them. UTF-16 is legible too, to be refused and not skipped."""
    text = decode(read(os.path.join(root, file)) or b"").replace("\0", "")
    return unicodedata.normalize("NFKC", text).replace("\\\n", " ")


def reaching_ttc(root: str, files: Iterable[str]) -> set[str]:
    """Those that import ttc, or import one of those."""
    importers = defaultdict[str, list[str]](list)
    for file in files:
        statements = "\n".join(_IMPORT.findall(text_of(root, file)))
        packages = ["", *file.split("/")[:-1]] if _RELATIVE.search(statements) else []
        for name in {*re.findall(r"\w+", statements), *packages}:
            importers[name].append(file)
    reached, names = set[str](), ["ttc"]
    while names:
        for file in importers.pop(names.pop(), ()):
            reached.add(file)
            module = file.removesuffix("__init__.py").removesuffix(".py").rstrip("/")
            names.append(module.rpartition("/")[2])
    return reached
