"""What the HTML pages have in common: a frame, a style sheet, and escaping."""

from pathlib import Path

import jinja2

from ttc import __version__


def templates_in(folder: Path) -> jinja2.Environment:
    """For templates that extend page.html. Everything that they print is escaped."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["n"] = "{:,.0f}".format
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals["version"] = __version__
    return templates
