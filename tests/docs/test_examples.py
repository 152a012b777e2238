"""The README and docs/ show what ttc really prints, and name only what exists."""

import re

import pytest

from support.transcripts import BLOCK, PAGES, ROOT, differences, rewritten


def page_id(page):
    return page.name


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=page_id
)
@pytest.mark.usefixtures("store")  # the page's cache starts with the firmware, to save time
def test_the_examples_print_what_is_shown(page, tmp_path):
    shown = page.read_text()
    diff = differences(shown, rewritten(shown, tmp_path))
    mend = f"python tests/support/transcripts.py --write {page.relative_to(ROOT)}"
    assert not diff, f"{diff}\nIf the real output is right, run: {mend}"


@pytest.mark.parametrize(
    ("command", "shown", "real", "same"),
    [
        ("ttc size", "text  1,024  █░  <1%  0x1f", "text 96 ██ 12.5% 0xa0", True),
        ("ttc build", "key 1ffc4638e8e0", "key 0a8e7f91a26a", True),
        ("ttc build", "error[E0610]: trisc1", "error[E0611]: trisc1", False),
        ("ttc build", "over trisc1.text", "over trisc2.text", False),
        ("ttc build", "fits", "fits\nand one more line", False),
        ("ttc build", "add ...", "add fits", False),
        ("python add.py", "[2. 4.]", "[2. 5.]", False),
        ("python add.py  # figures vary", "12 cycles", "1,300 cycles", True),
    ],
)
def test_a_comparison_ignores_only_figures(command, shown, real, same):
    texts = (f"```console\n$ {command}\n{output}\n```" for output in (shown, real))
    assert (differences(*texts) == "") == same


def test_a_page_gets_all_the_output_but_a_slow_machines_progress(tmp_path):
    command = "$ echo one; echo 'running add: 0 of 4 cores done after 2 s' >&2; echo two >&2\n"
    page = f"```console\n{command}stale\n```"
    assert rewritten(page, tmp_path) == f"```console\n{command}one\ntwo\n```"


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_the_files_that_a_page_names_exist(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    folders = "jit|firmware|kernels|linker_scripts|benchmarks|examples|tests"
    named = re.findall(rf"[` ]((?:{folders})/[\w./]*)[` ]", prose)
    assert [path for path in named if not (ROOT / path).exists()] == []
