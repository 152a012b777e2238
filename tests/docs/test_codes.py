"""`ttc explain` reads several files, and one of them must not hide another's entry."""

import re
from collections import Counter

from support.transcripts import ROOT


def test_no_two_errors_share_a_code():
    text = "".join(path.read_text() for path in (ROOT / "jit/diagnostics/codes").glob("*.toml"))
    counts = Counter(re.findall(r"^\[(E\d+)\]", text, re.MULTILINE))
    assert counts and [code for code, count in counts.items() if count > 1] == []
