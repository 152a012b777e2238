"""Where ttc's own files are."""

import os


def package_folder(name: str) -> str:
    """A part of ttc. Some are installed beneath the package, but lie beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(__file__))
    beneath = os.path.join(package, name)
    return beneath if os.path.exists(beneath) else os.path.join(os.path.dirname(package), name)
