"""Damaged option values, environment variables and gate settings are taken, or are refused."""

import pytest

from support.fuzzing import accepts, fuzz, mangled_text

pytestmark = pytest.mark.usefixtures("project", "store")

OPTIONS = {
    "build kernel.py --profile": "all,-fi?l@ncrisc, [m]ark@*",
    "build kernel.py --limit": "ncrisc.text=1.5K",
    "build kernel.py --roll": "kernel.py:16",
    "build kernel.py --outline": "scale",
    "build kernel.py --arch": "wormhole",
    "build kernel.py -D": "N=2",
    "build --json": "kernel.py::count",
    "size kernel.py --diff": "N=2 --profile 'fill,mark' --limit l1=4",
    "size kernel.py --top": "3",
    "size kernel.py --core": "brisc",
    "size --by core": "kernel.py::count",
    "cache ls --kernel": "co[u]n*",
    "cache show": "3fa1",
    "cache prune --max-size": "900 MiB",
    "cache prune --older-than": "7 d",
}
RUN_OPTIONS = {"--arg": "n=0x10", "--grid": "1 x 2", "--seed": "3", "--timeout": "60.5"}
VARIABLES = {
    "TTC_PROFILE": "all,-fill@ncrisc",
    "TTC_CACHE_SIZE": "1.5 G",
    "TT_METAL_WATCHER": "250ms",
    "TT_METAL_DPRINT_CORES": "(0,0)-(1,1),(2,2)",
    "TT_METAL_DPRINT_RISCVS": "BR+NC,TR0",
    "TT_METAL_DPRINT_CHIPS": "0,1",
    "COLUMNS": "80",
}
SETTINGS = """\
[gate]
schema = 1
kernels = ["k*.py"]
archs = ["wormhole"]
profiles = ["off", "fill@ncrisc"]
max-growth = "2.5%"
min-headroom = 16
limits = { ncrisc.text = "1K" }
[gate.overrides."**/*.py::c[o]unt"]
min-headroom = "1%"
"""


def typed(rng, text):
    """No shell can pass a NUL."""
    return mangled_text(rng, text).replace("\0", "\udcff")


def test_damaged_options():
    def case(rng):
        command = rng.choice(list(OPTIONS))
        return accepts(*command.split(), typed(rng, OPTIONS[command]))

    fuzz(150, case)


def test_damaged_options_and_variables_of_a_run():
    run = "run", "kernel.py", "--arg", "n=1", "--backend", "sim"
    assert accepts(*run)  # the simulator may have to compile

    def case(rng):
        option, variable = rng.choice(list(RUN_OPTIONS)), rng.choice(list(VARIABLES))
        if rng.random() < 0.4:
            return accepts(*run, f"{option}={typed(rng, RUN_OPTIONS[option])}")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(variable, typed(rng, VARIABLES[variable]))
            return accepts(*run)

    fuzz(30, case)


def test_damaged_gate_settings(project):
    def case(rng):
        project.write({"ttc.toml": mangled_text(rng, SETTINGS)})
        return accepts("gate", "-j", "1")

    fuzz(40, case)
