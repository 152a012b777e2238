"""Prints, the watcher, faults, deadlocks and time limits, on Ethernet cores and across chips."""

import re

import pytest

import ttc
from support.backends import needs_ttsim
from support.launching import line_of, raises
from support.relays import at, baton, flood, shift
from ttc import CB, Channel, Ptr, Semaphore, bf16, u32


@pytest.fixture
def printed(capsys):
    """The lines printed since the last call, with Ethernet cores' numbers left out."""
    return lambda: sorted(re.sub(r"0-\d+:ER", "ER", capsys.readouterr().out).splitlines())


def here(ending):
    return f"test_mesh_debugging.py:{line_of(__file__, ending)}"


def chain_of(error):
    """The lines of the note that has the chain, without folders."""
    (note,) = (note for note in error.diagnostic.notes if "waits for the next" in note)
    return [re.sub(r"at \S*/", "at ", line) for line in note.splitlines()[1:]]


def test_every_chips_ethernet_cores_print(open_mesh, arch, backend, printed):
    mesh = open_mesh(arch, 2, backend, dprint=True)
    mesh.launch(baton, 1)
    lines = "0-0:NC: waiting", "ER: baton on chip {}", "ER: passing it on"
    assert printed() == [
        f"{device.id}:{line.format(chip)}"
        for chip, device in enumerate(mesh.devices)
        for line in lines
    ]


@pytest.mark.parametrize(
    ("variables", "speakers"),
    [
        ({"CORES": "all"}, ["0-0:NC"] * 2),
        ({"ETH_CORES": "all"}, ["ER"] * 4),
        ({"ETH_CORES": "0,9", "CORES": "0,0"}, ["0-0:NC", "ER", "0-0:NC"]),
        ({"ETH_CORES": "all", "CORES": "all", "RISCVS": "ER*"}, ["ER"] * 4),
        ({"ETH_CORES": "all", "CHIPS": "{second}"}, ["ER"] * 2),
    ],
)
def test_tt_metals_variables_choose_among_them(
    open_mesh, monkeypatch, printed, variables, speakers
):
    with ttc.open_mesh(backend="sim") as mesh:
        second = mesh.devices[1].id
    for name, value in variables.items():
        monkeypatch.setenv(f"TT_METAL_DPRINT_{name}", value.format(second=second))
    open_mesh().launch(baton, 0)
    assert [re.match(r"\d+:(.*?): ", line)[1] for line in printed()] == speakers


def test_an_ethernet_core_has_a_print_file_of_its_own(open_mesh, monkeypatch, tmp_path):
    monkeypatch.setenv("TT_METAL_LOGS_PATH", str(tmp_path))
    monkeypatch.setenv("TT_METAL_DPRINT_ONE_FILE_PER_RISC", "1")
    mesh = open_mesh(dprint=True)
    mesh.launch(baton, 0)
    name = f"device-{mesh.devices[0].id}_ethernet-core-0-9_ERISC.txt"
    assert (tmp_path / "generated" / "dprint" / name).read_text() == "passing it on\n"


def test_a_failed_check_names_its_chip_and_one_dump_has_every_chip(
    open_mesh, arch, backend, monkeypatch, tmp_path
):
    monkeypatch.setenv("TT_METAL_LOGS_PATH", str(tmp_path))
    monkeypatch.setenv("TT_METAL_WATCHER", "1000")
    mesh = open_mesh(arch, 2, backend)
    with raises("E0830", "the baton was dropped", at("# drops it"), "the sender `send`") as caught:
        mesh.launch(baton, 1, 1)
    assert re.search(r"on erisc_tx of Ethernet core \(0, \d+\) of chip 1", str(caught.value))
    log = (tmp_path / "generated" / "watcher" / "watcher.log").read_text()
    assert log.count("Legend") == log.count("completed") == 1
    cores = re.findall(r"^Device (\d+) (\w+) core.*?: +(\S+)", log, re.MULTILINE)
    first, second = (str(device.id) for device in mesh.devices)
    assert [device for device, *_ in cores] == [first] * 4 + [second] * 4
    assert cores[2:4] == [(first, "acteth", "NSMW"), (first, "acteth", "EWFW")]
    assert re.search(f"erisc_tx at .*{at('# drops it')}: FAULT: the baton was dropped", log)


@ttc.kernel
def stray(chip: int):
    @ttc.receiver
    def take():
        if ttc.chip() == chip:
            Ptr[u32](0x7000000)[0] = 1  # strays


def test_a_fault_of_the_simulator_names_the_chip_by_its_place_in_the_ring(open_mesh):
    with raises("E09", here("# strays"), "the receiver `take`", "of chip 1"):
        open_mesh(chips=8).launch(stray, 1)


def shift_on(mesh, *arguments):
    x = mesh.empty((32, 32 * 8))
    shift(x, x, *arguments)


@pytest.mark.parametrize(
    ("fewer", "headline", "counts", "line"),
    [
        (5, "`send` of chip 1 waits for a credit of `link`", "5 blocks sent", "# sends"),
        (1, "`send` of chip 1 has returned, and waits for the last", "7 credits back", "# sends"),
        (-1, "`take` of chip 2 waits for a block in `link`", "8 blocks taken", "# takes"),
    ],
)
def test_ends_of_a_channel_that_disagree_are_both_named(
    open_mesh, arch, fewer, headline, counts, line
):
    with raises("E0904", headline, counts, at(line)) as caught:
        shift_on(open_mesh(arch, 4), 2, fewer)
    (label,) = caught.value.diagnostic.related
    other = (
        "`take` of chip 2 takes blocks from" if fewer > 0 else "`send` of chip 1 sends blocks to"
    )
    assert f"{other} `link` here, but has finished" in label.message


def test_a_cycle_through_workers_and_links_names_each_chip_and_line(open_mesh, arch):
    mesh = open_mesh(arch, 3)
    with raises("E0904", "the waits form a cycle") as caught:
        mesh.launch(baton, -1)
    steps = [
        ("on core (0, 0) of chip {}", "# awaits the receiver", "reader `load` waits for semaphore"),
        ("on chip {}", "# awaits the baton", "receiver `take` waits for a block in `link`"),
        ("on chip {before}", "# awaits the worker", "sender `send` waits for semaphore `may_send`"),
    ]
    expected = [
        f"{where.format(chip, before=(chip - 1) % 3)}, at {at(line)}, the {text}"
        for chip in (0, 2, 1)
        for where, line, text in steps
    ]
    chain = chain_of(caught.value)
    assert [line[: len(start)] for line, start in zip(chain, expected, strict=True)] == expected
    mesh.launch(baton, 0)


@ttc.kernel
def held_up(chip: int):
    link, never = Channel(bf16), Semaphore()

    @ttc.sender
    def send():
        for _ in range(3):
            with link.reserve():  # lacks a credit
                pass

    @ttc.receiver
    def take():
        if ttc.chip() == chip:
            never.wait(1)  # never comes
        for _ in range(3):
            with link.wait():
                pass

    @ttc.writer
    def save():
        if chip < 0:
            never.inc(cores=ttc.RECEIVER)  # would signal


def test_a_chain_ends_at_the_thread_that_has_finished(open_mesh, arch):
    headline = "the receiver `take` of chip 0 waits for semaphore `never` to reach 1"
    finished = "the writer `save` of chip 0 signals `never` here, but has finished"
    with raises("E0904", headline, finished, here("# would signal")) as caught:
        open_mesh(arch, 4).launch(held_up, 0)
    assert chain_of(caught.value) == [
        f"on chip 3, at {here('# lacks a credit')}, the sender `send` waits for a credit of `link` "
        "(2 blocks sent to `link`, 0 credits back)",
        f"on chip 0, at {here('# never comes')}, the receiver `take` waits for semaphore `never` "
        "to reach 1 (`never` is 0)",
    ]


@ttc.kernel
def starved(chips: int):
    tiles = CB(bf16)

    @ttc.writer
    def save():
        if chips >> ttc.chip() & 1:
            tiles.wait_front(1)  # starves

    @ttc.reader
    def load():
        if chips < 0:
            tiles.push_back(1)


def test_workers_that_are_stuck_alone_name_their_chips(open_mesh):
    with raises("E0904", "waits for 1 tile", "on core (0, 0) of chip 1", "also on chip 3"):
        open_mesh(chips=4).launch(starved, 0b1010)


def test_a_chain_leads_back_to_an_earlier_launch_of_a_queue(open_mesh, arch):
    mesh = open_mesh(arch)
    with raises("E0904", "deadlock in `starved`", "`save` of chip 1") as caught, mesh.queue():
        mesh.launch(starved, 0b10)
        mesh.launch(flood, 1)
        mesh.synchronize()
    waiter, cause = chain_of(caught.value)
    assert "on chip 0" in waiter and "waits for the next chip to start this launch" in waiter
    assert here("# starves") in cause


@needs_ttsim
@pytest.mark.parametrize(
    ("fewer", "state"),
    [
        (5, "is still running; 5 blocks sent to `link`, 3 credits back"),
        (1, "has returned, and waits for its last credits; 8 blocks sent to `link`, 7 credits"),
    ],
)
def test_ttsims_time_limit_reports_every_chip(open_mesh, arch, fewer, state):
    mesh = open_mesh(arch, 2, "ttsim", timeout=2, watcher=True)
    shift_on(mesh)
    words = "chip 0: erisc_tx last passed waypoint", "chip 1: nothing is running", at("# sends")
    with raises("E0905", f"chip 0: the sender `send` {state}", *words):
        shift_on(mesh, 1, fewer)


@ttc.kernel
def endless():
    ticks = Semaphore()

    @ttc.sender
    def send():
        while True:
            ticks.inc(cores=ttc.SENDER)


def test_sims_time_limit_gives_the_line_on_every_chip(open_mesh):
    with raises("E0905", "chips 0, 1: erisc_tx is here", "the sender `send` is still running"):
        open_mesh(timeout=0.1).launch(endless)


@needs_ttsim
@pytest.mark.parametrize(
    ("arch", "seen"),
    [("wormhole", "chip 1: a chip that is not on PCI"), ("blackhole", "1: the receiver")],
)
def test_a_stop_of_ttsim_is_reported_with_what_can_be_read(open_mesh, monkeypatch, arch, seen):
    monkeypatch.delenv("TTSIM_ETH_FW_ROUTING", raising=False)
    with raises("E0802", "0x7000000", seen):
        open_mesh(arch, 2, "ttsim").launch(stray, 1)
