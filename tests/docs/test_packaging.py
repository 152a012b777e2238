"""A wheel holds every file. setuptools cannot find packages under a mapped folder by itself."""

from pathlib import Path

import tomli

ROOT = Path(__file__).parents[2]


def test_every_source_file_is_in_a_listed_package_or_its_data():
    settings = tomli.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = ["*.py", *settings["package-data"]["*"]]
    sources, packed = set(), set()
    for package, folder in settings["package-dir"].items():
        files = (path for path in (ROOT / folder).rglob("*") if path.is_file())
        sources |= {path for path in files if "__pycache__" not in path.parts}
        for name in settings["packages"]:
            if f"{name}.".startswith(f"{package}."):
                home = ROOT.joinpath(folder, *name.removeprefix(package).split("."))
                packed |= {path for pattern in patterns for path in home.glob(pattern)}
    assert sources - packed == set()
