"""A zone has an exact price, switching it is a relink, and one that is off is next to free."""

import random
import re

import numpy as np
import pytest

import ttc
from support.linking import needs_binutils, placed_sections, saved
from support.overflowing import EXAMPLE, KERNELS
from ttc.chips.chip import TENSIX_RISCS
from ttc.kernels.softmax import softmax
from ttc.link.reader import read_executable
from ttc.pipeline import stages


def built(file, **options):
    result = ttc.build(file, **options)
    assert result.ok, result.diagnostics
    return result.variants[0]


def random_selection(rng, zones):
    chosen = {(zone.name, zone.core) for zone in zones if rng.random() < 0.5}
    return chosen, ",".join(["kernel", *(f"{name}@{core}" for name, core in sorted(chosen))])


@pytest.mark.parametrize("file", [EXAMPLE, *KERNELS], ids=lambda path: path.stem)
def test_text_is_text_with_no_zones_plus_the_prices_of_those_that_are_on(file, monkeypatch):
    rng = random.Random(file.name)
    plain = built(file)
    monkeypatch.delattr(stages, "compile_kernel")  # so neither the front end nor LLVM can run
    for _ in range(3):
        chosen, selection = random_selection(rng, plain.zones)
        variant = built(file, profile=selection, profile_sync=rng.random() < 0.5)
        assert {(zone.name, zone.core) for zone in variant.zones if zone.on} == chosen
        for core in TENSIX_RISCS:
            prices = {z.name: z.bytes for z in plain.zones if z.core == core and z[:2] in chosen}
            assert variant.cores[core].text == plain.cores[core].text + sum(prices.values())
            marks = read_executable(variant.cores[core].binary).notes.marks
            marks = [mark for mark in marks if mark.routine.startswith(("begin", "end"))]
            assert {mark.label for mark in marks} == set(prices)
            assert 4 * len(marks) == sum(prices.values())


@needs_binutils
@pytest.mark.parametrize("profile", ["off", "all"])
def test_the_sizes_are_those_that_binutils_see(tmp_path, profile):
    for image in built(EXAMPLE, profile=profile).cores.values():
        sizes = {
            name: row[0] for name, row in placed_sections(saved(tmp_path, image.binary)).items()
        }
        assert (sizes.pop(".text"), sum(sizes.values())) == (image.text, image.data)


def test_any_selection_leaves_results_alone_and_records_just_its_marks(open_device, backend):
    device = open_device("wormhole", backend)
    x = device.tensor(np.random.default_rng(0).normal(size=(32, 256)), ttc.bf16)

    def run(selection):
        out = device.empty((32, 256), ttc.bf16)
        with ttc.profile(selection) as ops:
            softmax(x, out)
        runs = ops[0].cores[0].riscs
        return out.numpy().tobytes(), [
            (m.zone, run.core, m.begins) for run in runs for m in run.marks
        ]

    result, none = run("kernel")
    _, every = run("all")
    zones = built("ttc.kernels.softmax").zones
    assert none == []
    assert {mark[:2] for mark in every} == {zone[:2] for zone in zones}
    rng = random.Random(1)
    for _ in range(6):
        chosen, selection = random_selection(rng, zones)
        assert run(selection) == (result, [mark for mark in every if mark[:2] in chosen])


@pytest.mark.parametrize("file", KERNELS, ids=lambda path: path.stem)
def test_zones_that_are_off_cost_at_most_three_percent_or_32_bytes(file, tmp_path):
    text = re.sub(r",\s+ttc\.zone\([^)]*\)|(?<=\n) +ttc\.zone\([^)]*\),\n", "", file.read_text())
    text = re.sub(r"with ttc\.zone\([^)]*\)(, )?", lambda m: "with " if m[1] else "if True", text)
    assert "zone(" not in text
    (tmp_path / file.name).write_text(text)
    with_zones, without = built(file), built(tmp_path / file.name)
    for core in TENSIX_RISCS:
        bare = without.cores[core].text
        assert with_zones.cores[core].text - bare <= max(32, 0.03 * bare), core
