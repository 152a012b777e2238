"""What an editor offers inside a kernel: the attributes in the manual, and no others."""

import re
from pathlib import Path

import pytest

jedi = pytest.importorskip("jedi")

ROOT = Path(__file__).parents[2]
CLASSES = {
    "data-movement.md": ["CB", "Block", "Local", "Semaphore", "Tensor", "metal.TensorAccessor"],
    "vector.md": ["math.Lanes", "math.Bits"],
}


def test_completion_offers_what_is_documented(tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path / "cache"))
    (tmp_path / "ttc").mkdir()  # as it is installed: an editor cannot follow `package-dir`
    for part in (*(ROOT / "jit").iterdir(), ROOT / "firmware"):
        (tmp_path / "ttc" / part.name).symlink_to(part)
    project = jedi.Project(tmp_path, sys_path=[str(tmp_path)])
    for page, classes in CLASSES.items():
        documented = set(re.findall(r"[`.](\w+)[`(\[]", (ROOT / "docs" / page).read_text()))
        for name in classes:
            source = f"import ttc\ndef helper(given: ttc.{name}):\n    given."
            script = jedi.Script(source, project=project, environment=jedi.InterpreterEnvironment())
            offered = {each.name for each in script.complete() if not each.name.startswith("_")}
            assert offered and not offered - documented, name
