"""What an editor offers a program: the names in the manual, and no others."""

import re
from pathlib import Path

import pytest

jedi = pytest.importorskip("jedi")

DOCS = Path(__file__).parents[2] / "docs"
OPENING = "import ttc\nwith ttc.open_device() as device, device.capture() as trace:\n    "


@pytest.mark.parametrize(
    ("expression", "one"),
    [
        ("device", "tensor"),
        ("device.empty((1, 1))", "numpy"),
        ("device.queue()", "record"),
        ("device.queue().record()", "synchronize"),
        ("trace", "replay"),
    ],
)
def test_completion_offers_what_is_documented(expression, one, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    script = jedi.Script(f"{OPENING}{expression}.", environment=jedi.InterpreterEnvironment())
    offered = {each.name for each in script.complete() if not each.name.startswith("_")}
    manual = (DOCS / "running.md").read_text() + (DOCS / "queues.md").read_text()
    assert one in offered and offered <= set(re.findall(r"[`.](\w+)[`(]", manual))
