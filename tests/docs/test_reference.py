"""The pages that list what the code has are complete and current."""

import re

from support import reference
from support.transcripts import PAGES, ROOT
from ttc.support import environment


def test_the_api_reference_is_that_of_the_docstrings():
    mend = "run: PYTHONPATH=tests python -m support.reference"
    assert reference.PAGE.read_text().splitlines() == reference.reference().splitlines(), mend


def test_the_table_of_environment_variables_has_those_that_ttc_reads():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/environment.md").read_text(), re.MULTILINE)
    read = [
        each.name for each in vars(environment).values() if isinstance(each, environment.Variable)
    ]
    assert sorted(re.findall(r"`(\w+)`", " ".join(rows))) == sorted(read)


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    pages = [page for page in PAGES if page.parent == index.parent and page != index]
    assert [page.name for page in pages if f"({page.name})" not in index.read_text()] == []


def test_every_picture_is_on_a_page():
    text = "".join(page.read_text() for page in PAGES)
    pictures = [each.name for each in (ROOT / "docs" / "pictures").glob("*.??g")]
    assert pictures and [name for name in pictures if f"pictures/{name})" not in text] == []
