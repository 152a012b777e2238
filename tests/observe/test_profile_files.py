"""The files of a profile, made from records whose every number is known."""

import csv
import gc
import importlib.util
import json
import subprocess
import sys

import pytest

from support.browser import evaluate, needs_chromium
from support.profiles import BLACKHOLE, CALL, HOSTILE, WORMHOLE, record, tensor, write
from support.traces import slices_by_track
from ttc.chips.chip import TENSIX_RISCS
from ttc.diagnostics import Error
from ttc.observe.report import page
from ttc.observe.report.files import FILES, Report, write_report


def test_a_row_holds_its_own_call(tmp_path):
    sharded = tensor((2, 3, 5, 32, 64), memory="l1", shard="height", format="bfp8")
    first, second = write(tmp_path, [record(1), record(2, cache_hit=True, tensors=(sharded,) * 3)])
    expected = {
        "OP CODE": "add",
        "DEVICE ARCH": "wormhole_b0",
        "ATTRIBUTES": "{'DEPTH': '2'; 'ttc.timing': 'estimate (sim)'}",
        "MATH FIDELITY": "HiFi2",
        "CORE COUNT": "2",
        "HOST DURATION [ns]": "7000",
        "DEVICE FW DURATION [ns]": "550",
        "DEVICE KERNEL DURATION [ns]": "530",
        "DEVICE KERNEL DURATION DM START [ns]": "520",
        "DEVICE KERNEL DURATION PER CORE MAX [ns]": "500",
        "DEVICE KERNEL FIRST TO LAST START [ns]": "40",
        "DEVICE TRISC1 KERNEL DURATION [ns]": "430",
        "DEVICE NCRISC KERNEL DURATION [ns]": "",
        "OP TO OP LATENCY [ns]": "0",
        "INPUT_0_Y_PAD[LOGICAL]": "32[19]",
        "INPUT_2_MEMORY": "",
        "OUTPUT_0_MEMORY": "DEV_0_DRAM_INTERLEAVED",
        "PROGRAM CACHE HIT": "False",
        "TENSIX COMPUTE 1 MAX KERNEL SIZE [B]": "40",
    }
    assert {column: first[column] for column in expected} == expected
    expected = {
        "OP TO OP LATENCY [ns]": "470",
        "INPUT_2_W_PAD[LOGICAL]": "6[6]",
        "INPUT_2_DATATYPE": "BFLOAT8_B",
        "INPUT_2_MEMORY": "DEV_0_L1_HEIGHT_SHARDED",
        "PROGRAM CACHE HIT": "True",
        "PROGRAM HASH": first["PROGRAM HASH"],
    }
    assert {column: second[column] for column in expected} == expected


def test_each_device_has_its_own_clock_and_its_own_last_op(tmp_path):
    devices = [WORMHOLE, BLACKHOLE] * 2
    rows = write(tmp_path, [record(n, device) for n, device in enumerate(devices, 1)])
    assert [row["DEVICE ID"] for row in rows] == [str(device.id) for device in devices]
    assert rows[3]["DEVICE KERNEL DURATION [ns]"] == str(round(530 / 1.35))
    assert rows[2]["OP TO OP LATENCY [ns]"] == "1470"


def test_the_device_log_has_every_marker_in_pairs(tmp_path):
    write(tmp_path, [record(1)._replace(trace=4, replay=2)])
    first, *lines = (tmp_path / FILES[1]).read_text().splitlines()
    assert first == "ARCH: wormhole_b0, CHIP_FREQ[MHz]: 1000, Max Compute Cores: 64"
    rows = list(csv.DictReader(lines, skipinitialspace=True))
    seen = [
        (row["zone name"], row["type"], int(row["time[cycles since reset]"]))
        for row in rows
        if (row["core_x"], row["RISC processor type"]) == ("1", "TRISC_1")
    ]
    assert seen == [
        ("TRISC-KERNEL", "ZONE_START", 1010),
        ("outer", "ZONE_START", 1100),
        ("inner", "ZONE_START", 1150),
        ("inner", "ZONE_END", 1350),
        ("outer", "ZONE_END", 1400),
        ("TRISC-KERNEL", "ZONE_END", 1410),
    ]
    assert {(row["trace id"], row["trace id counter"]) for row in rows} == {("4", "2")}


@pytest.mark.skipif(not importlib.util.find_spec("tt_perf_report"), reason="needs tt-perf-report")
def test_tt_perf_report_reads_the_csv_unchanged(tmp_path):
    ops = [record(2), record(3, kernel="Matmul"), record(4, kernel="bare", tensors=(), threads=())]
    write(tmp_path / "ours", [record(1, kernel="warm"), ("go", 10**12 + 1_500_000), *ops])
    program = "from tt_perf_report.perf_report import main; main()"
    command = [
        sys.executable,
        "-c",
        program,
        f"ours/{FILES[0]}",
        "--csv",
        "theirs.csv",
        "--no-summary",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader((tmp_path / "theirs.csv").read_text().splitlines()))
    assert [row["OP Code"] for row in rows] == ["add", "Matmul 32 x 64 x 64", "bare"]
    assert {(float(row["Device Time"]), row["Cores"]) for row in rows} == {(0.53, "2")}


def test_the_timeline_nests_even_when_queued_launches_overlap(tmp_path):
    queued = [
        record(n)._replace(queue=0, host_ns=(10**12 + 10**7 + n, 10**12 + 10**8 + n))
        for n in (2, 3)
    ]
    write(tmp_path, [record(1, BLACKHOLE), ("here", 10**12 + 1_200_000), *queued])
    tracks = slices_by_track(tmp_path / FILES[2])
    assert next(iter(tracks))[0] == "host"
    device = "device 0 (wormhole, estimated by sim)"
    zones = tracks[device, f"(1, 0) trisc1 of {device}"]
    assert zones[1]["loc"] == "add.py:7"
    assert [(event["name"], event["dur"]) for event in zones] == [
        ("add", 0.4),
        ("outer", 0.3),
        ("inner", 0.2),
    ] * 2
    assert [event["name"] for event in tracks["host", "signposts"]] == ["here"]
    assert [event["name"] for event in tracks["host", "build, device 1"]] == ["build add"]
    assert len(tracks["host", "queue 0, device 0"]) == 2


def test_slices_that_touch_stay_apart_for_a_reader_that_truncates(tmp_path):
    ends = range(10**12 + 10**9, 10**12 + 10**9 + 200 * 1001, 1001)
    queued = (bare(1)._replace(queue=0, host_ns=(10**12 + 10**7, end)) for end in ends)
    write(tmp_path, queued)
    assert len(slices_by_track(tmp_path / FILES[2])["host", "queue 0, device 0"]) == 200


def test_each_replay_has_its_rows_and_only_the_first_its_build(tmp_path):
    replays = [record(n)._replace(queue=1, trace=7, replay=n) for n in (1, 2)]
    columns = ("METAL TRACE ID", "METAL TRACE REPLAY SESSION ID", "PROGRAM CACHE HIT")
    rows = [tuple(row[column] for column in columns) for row in write(tmp_path, replays)]
    assert rows == [("7", "1", "False"), ("7", "2", "True")]
    tracks = slices_by_track(tmp_path / FILES[2])
    assert [len(tracks["host", f"{name}, device 0"]) for name in ("capture", "queue 1")] == [1, 2]


def test_sorting_by_host_time_keeps_the_order_of_a_replay(tmp_path):
    replay = [record(n)._replace(queue=0, host_ns=record(3).host_ns) for n in (1, 2, 3)]
    starts = [int(row["HOST START TS"]) for row in write(tmp_path, replay)]
    assert starts == sorted(set(starts))


def test_a_signpost_follows_the_ops_that_were_queued_before_it(tmp_path):
    first, second = record(1), record(2)
    between, after = first.host_ns[0] + 1, second.host_ns[0] + 1
    rows = write(tmp_path, [("start", between), ("stop", after), first, second])
    assert [row["OP CODE"] for row in rows] == ["add", "start", "add", "stop"]


def test_what_was_dropped_is_said_in_every_file_that_can(tmp_path):
    op = record(1, zones=("outer",), lost=5)
    zones = (CALL.zones[0], CALL.zones[1]._replace(on=False, dropped=True))
    (row,) = write(tmp_path, [op._replace(call=op.call._replace(zones=zones))])
    assert "'ttc.zones_dropped': 'inner@trisc1'; 'ttc.zones_lost': '10'" in row["ATTRIBUTES"]
    assert row["DEVICE KERNEL DURATION [ns]"] == "530"
    for name in FILES[2:]:
        text = (tmp_path / name).read_text()
        assert "ran without inner@trisc1" in text
        assert "10 later passes" in text
        assert "estimates" in text


def test_a_report_of_nothing_is_still_valid(tmp_path):
    assert write(tmp_path, []) == []
    assert slices_by_track(tmp_path / FILES[2]) == {}


def test_an_event_cut_short_by_a_crash_costs_only_itself(tmp_path):
    report = Report(tmp_path)
    report.op(record(1))
    report.op(record(2))
    report.path.write_bytes(report.path.read_bytes()[:-9])
    assert write_report(report.path, "cut").calls == 1


def test_a_folder_that_cannot_be_written_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Error, match="E1001"):
        Report(tmp_path / "file" / "below")


def bare(number):
    op = record(number, zones=(), tensors=())
    return op._replace(cores=(op.cores[0]._replace(riscs=op.cores[0].riscs[:1]),))


def test_10000_ops_give_10000_rows(tmp_path):
    rows = write(tmp_path, map(bare, range(1, 10_001)))
    assert [int(row["GLOBAL CALL COUNT"]) for row in rows] == list(range(1, 10_001))
    assert (tmp_path / FILES[3]).stat().st_size < 5 << 20


def test_memory_does_not_grow_with_the_run(tmp_path, monkeypatch):
    for budget in ("RUN_SLICES", "CORE_SLICES", "_FOR_REPEATS"):
        monkeypatch.setattr(page, budget, 30)

    def held_after_the_last_op(self, *_):
        gc.collect()
        held.append(sys.getallocatedblocks())
        return ""

    held = []
    monkeypatch.setattr(page.Page, "render", held_after_the_last_op)
    for ops in (50, 50, 1050):
        report = Report(tmp_path)
        for number in range(ops):
            report.op(bare(number))
        report.close()
    assert held[2] - held[1] < 500  # under one object for each op


@needs_chromium
def test_the_page_draws_its_timeline_and_keeps_names_as_text(tmp_path):
    events = [record(1), (HOSTILE, 10**12), record(2, kernel=HOSTILE, zones=(HOSTILE,))]
    assert write(tmp_path, events)[1]["OP CODE"].startswith("'=</script>")
    seen = evaluate(
        tmp_path / FILES[3],
        """
        const heading = () => document.querySelector("#detail h2").textContent;
        const first = heading();
        const outer = cores.lanes[1].slices[1];
        const x = cores.xOf(outer.start) + 3;
        const pixel = cores.canvas.getContext("2d").getImageData(x, outer.y + 1, 1, 1).data;
        const pointed = cores.sliceAt({ offsetX: x, offsetY: outer.y + 1 }).name;
        all("#ops tr")[2].click();
        return {
            first, second: heading(), pointed, images: all("img").length,
            drawn: `rgb(${[...pixel.slice(0, 3)].join(", ")})` === all(".dot")[0].style.background,
            zone: [...all("#zones tr")[1].cells].map((cell) => cell.textContent),
        };
        """,
    )
    assert json.dumps(HOSTILE)[1:20] in json.dumps(seen.pop("second"))
    assert seen == {
        "first": "Op 1: add[DEPTH=2]",
        "pointed": "outer",
        "images": 0,
        "drawn": True,
        "zone": [
            "outer",
            "trisc1",
            "add",
            "19x64, 19x64 -> 19x64",
            "8",
            "2",
            "300",
            "300",
            "75.0%",
            "",
        ],
    }


@needs_chromium
def test_the_page_draws_a_whole_chip_on_a_dense_screen(tmp_path):
    op = record(1, BLACKHOLE)
    riscs = tuple(op.cores[0].riscs[1]._replace(core=risc) for risc in TENSIX_RISCS)
    cores = (op.cores[0]._replace(logical=divmod(n, 10), riscs=riscs) for n in range(130))
    write(tmp_path, [op._replace(cores=tuple(cores))])
    script = """
        devicePixelRatio = 2;
        cores.draw();
        const { canvas } = cores, ratio = canvas.height / canvas.clientHeight;
        const last = cores.lanes.at(-1).slices[0];
        const at = [(cores.xOf(last.end) - 9) * ratio, (last.y + 9) * ratio];
        return [cores.lanes.length, canvas.getContext("2d").getImageData(...at, 1, 1).data[3]];
    """
    assert evaluate(tmp_path / FILES[3], script) == [650, 255]
