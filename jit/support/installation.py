"""Where ttc's own files are."""

import os


def package_folder(name: str) -> str:
    """A part of ttc. Some are installed beneath the package, but lie beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(__file__))
    beneath = os.path.join(package, name)
    return beneath if os.path.exists(beneath) else os.path.join(os.path.dirname(package), name)


def installed_file(name: str) -> str | None:
    """The path of a file that an ELF names as `ttc/firmware/...` or `ttc/kernels/...`."""
    package, _, rest = name.partition("/")
    part, _, rest = rest.partition("/")
    is_ours = package == "ttc" and part in ("firmware", "kernels")
    return os.path.join(package_folder(part), rest) if is_ours else None
