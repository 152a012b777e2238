"""After any sequence of edits, options, kills and corruptions, a build equals an uncached one."""

import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from support.command import ttc
from support.projects import HELPERS, KERNEL, Project
from ttc.cache.store import ReadOnlyStore, Store
from ttc.options.model import Options
from ttc.options.selector import Selector
from ttc.pipeline.builder import Builder
from ttc.pipeline.source import Target

OPTIONS = {
    "consts": [{}, {"N": 2}],
    "profile": [Selector(text) for text in ("off", "all", "mark")],
    "profile_sync": [False, True],
    "watcher": [False, True],
    "roll": [(), ("kernel.py:15",)],
    "limits": [{}, {"ncrisc.text": 8}],
}
DAMAGE = [
    lambda data: data[: len(data) // 2],
    lambda data: data[:-9] + bytes(byte ^ 1 for byte in data[-9:-8]) + data[-8:],
    lambda data: bytes(len(data)),
    lambda data: None,
]


class Killed(BaseException):
    pass


def essence(variant):
    binaries = {core: image.binary for core, image in variant.cores.items()}
    firmware = {core: image.binary for core, image in variant.firmware.items()}
    return variant.key, binaries, firmware, variant.limits, variant.zones, variant.interface


def test_the_cache_is_never_stale(store, tmp_path, monkeypatch):
    folders = count()
    # For speed, the reference takes its firmware from a store that holds nothing else.
    firmware = Builder(cache=False).firmware("wormhole")
    uncached = {}

    class Session(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            folder = tmp_path / f"session{next(folders)}"
            monkeypatch.setenv("TTC_CACHE_DIR", str(shutil.copytree(store.root, folder / "cache")))
            self.project = Project(folder / "project")
            self.project.write({"ops/kernel.py": KERNEL, ".git/HEAD": ""})
            self.target = Target(str(self.project.root / "ops/kernel.py"))
            self.options = Options()
            self.running = Builder()  # a process that lives through it all, as a model's does

        @rule(block=st.sampled_from("46"), factor=st.sampled_from("57"), nearer=st.booleans())
        def edit_helper(self, block, factor, nearer):
            name = "ops/helpers.py" if nearer else "helpers.py"
            self.project.write({name: HELPERS.replace("4", block).replace("5", factor)})

        @rule()
        def remove_nearer_helper(self):
            (self.project.root / "ops/helpers.py").unlink(missing_ok=True)

        @rule(step=st.sampled_from("39"), above=st.booleans(), below=st.booleans())
        def edit_kernel(self, step, above, below):
            text = KERNEL.replace("STEP = 3", f"STEP = {step}")
            self.project.write({"ops/kernel.py": "# note\n" * above + text + "HOST = 1\n" * below})

        @rule(change=st.sampled_from([(k, v) for k, values in OPTIONS.items() for v in values]))
        def change_option(self, change):
            self.options = self.options._replace(**dict([change]))

        @rule(renames=st.integers(0, 20), step=st.sampled_from("78"))
        def edit_and_be_killed(self, renames, step):
            left, replace = count(renames, -1), os.replace

            def replace_or_die(*paths):
                if not next(left):
                    raise Killed
                replace(*paths)

            self.edit_kernel(step, False, False)
            with patch("os.replace", replace_or_die), patch("os.unlink"), suppress(Killed):
                Builder().variant(self.target, self.options)

        @rule(chance=st.randoms(use_true_random=False), damage=st.sampled_from(DAMAGE))
        def corrupt(self, chance, damage):
            files = [path for path in Path(Store.default().root).rglob("*") if path.is_file()]
            for path in sorted(files)[chance.randrange(5) :: 5]:
                data = damage(path.read_bytes())
                path.unlink() if data is None else path.write_bytes(data)

        @rule(size=st.sampled_from(["0", "60K"]))
        def prune(self, size):
            assert ttc("cache", "prune", "--max-size", size).status == 0

        @invariant()
        def equals_uncached(self):
            files = sorted(self.project.root.rglob("*.py"))
            state = repr([self.options, *((p.parent.name, p.read_text()) for p in files)])
            if state not in uncached:
                reference = Builder(ReadOnlyStore(store.root))
                uncached[state] = essence(reference.variant(self.target, self.options))
            variant = Builder().variant(self.target, self.options)
            assert essence(variant) == uncached[state]
            assert essence(self.running.variant(self.target, self.options)) == uncached[state]
            for core, image in variant.cores.items():
                assert Path(image.elf).read_bytes() == image.binary
                assert Path(image.firmware_elf).read_bytes() == firmware[core].binary

    budget = settings(max_examples=3, stateful_step_count=14, derandomize=True, deadline=None)
    run_state_machine_as_test(Session, settings=budget)
    assert len(uncached) > 5
