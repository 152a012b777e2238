"""Nothing that a release made public has gone, or takes its arguments differently."""

from pathlib import Path

import pytest

from support.surface import broken_promises, parse, surface


def test_the_public_surface_is_kept(project, store):
    pinned = parse(Path(__file__).with_name("surface.txt").read_text())
    assert broken_promises(pinned, surface(project)) == []


@pytest.mark.parametrize(
    ("then", "today", "is_kept"),
    [
        ("ttc: read write", "ttc: write send read", True),
        ("ttc: read write", "ttc: write", False),
        ("f(): a", "g(): a", False),
        ("f(): a b=1 * c=2", "f(): a b=1 d=0 * e=0 c=2", True),
        ("f(): a", "f(): a *rest **options", True),
        ("f(): a b", "f(): b a", False),
        ("f(): a", "f(): a b", False),
        ("f(): a", "f(): a * b", False),
        ("f(): a b=1", "f(): a b=2", False),
        ("f(): a b=1", "f(): a * b=1", False),
        ("f(): a", "f(): a /", False),
        ("f(): *files c=2", "f(): *files", False),
    ],
)
def test_only_additions_pass(then, today, is_kept):
    assert (broken_promises(parse(then), parse(today)) == []) == is_kept
