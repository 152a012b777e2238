"""What the report says for each limit."""

import re

import pytest

from support.command import ttc
from support.overflowing import checked_fixes, limits, line_of, squeezed, variants, write_kernel
from ttc.abi.archs import ARCHS
from ttc.chips.chip import TENSIX_RISCS

# Each copy has constants of its own, so the outliner finds nothing to share.
BULK = "for i in ttc.unroll(range(N)):\n    out[i % 500] = i * 40503 + 70001\n"


def report(*command):
    outcome = ttc("build", *command)
    assert (outcome.status, outcome.err) == (1, "")
    return re.sub(r"\s+", " ", outcome.out)


def test_a_kernel_that_fits_16k_on_each_trisc_until_its_zones_are_on(tmp_path):
    body = """
    with ttc.zone("fill"):
        for i in ttc.unroll(tuple(range(N))):
            out[i % 500] = i * 40503 + 70001
    for i in ttc.unroll((1, 2, 3)):
        with ttc.zone("poke"):
            out[i] = n
    """
    plain = [write_kernel(tmp_path, body, threads=["compute"]), "--arch", "wormhole-2024"]

    def free(count):
        used = limits(variants(*plain, "-D", f"N={count}")[0])
        return min(16384 - used[f"trisc{n}.text"]["used"] for n in range(3))

    count = 20 + free(20) // 12
    assert 0 <= free(count) < 32
    command = [*plain, "-D", f"N={count}", "--profile", "all"]
    text = report(*command)
    assert re.search(rf"is {32 - free(count)} bytes over trisc\d.text on wormhole-2024", text)
    assert "of 16,384" in text
    assert "zones add 32 bytes: poke 24, fill 8" in text
    assert f"small.py:{line_of(command[0], '40503')} ({count:,} copies) out[i % 500] =" in text
    (fix,) = checked_fixes(command)
    assert "-poke" in fix["args"][1]


def test_the_one_variant_of_a_sweep_that_overflows_is_set_against_its_neighbour(tmp_path):
    file = write_kernel(tmp_path, "out[600] = n * n\n" + BULK, sweep=[4, 40, 8, 16])
    command = squeezed([file, "--sweep"], "brisc.text", 100)
    sizes = [variant["cores"]["brisc"]["text"] for variant in variants(*command)]
    text = report(*command)
    assert text.count("error[") == 1
    assert "small[N=40] is 100 bytes over brisc.text" in text
    grown, line = sizes[1] - sizes[3], line_of(file, "40503")
    assert f"+{grown} bytes against small[N=16], which fits +{grown} small.py:{line}" in text
    assert checked_fixes(command)


def test_many_variants_that_overflow_make_one_report(tmp_path):
    file = write_kernel(tmp_path, BULK, sweep=list(range(10, 20)))
    command = [file, "--sweep", "--limit", "brisc.text=100"]
    assert report(*command).count("error[") == 1
    assert "small[N=14] and 4 more" in report(*command)
    assert checked_fixes(command)


def test_five_binaries_that_each_fit_but_not_together(tmp_path):
    body = BULK.replace("range(N)", "tuple(range(N))")
    file = write_kernel(tmp_path, body, threads=["reader", "compute", "writer"])
    (variant,) = variants(file, "-D", "N=1250")
    over = [limit for limit in variant["limits"] if limit["used"] > limit["limit"]]
    assert [(limit["name"], limit["limit"]) for limit in over] == [("program", 70_656)]
    terms = {core: -(-variant["cores"][core]["text"] // 16) * 16 for core in TENSIX_RISCS}
    listed = " + ".join(f"{core} {size:,}" for core, size in terms.items())
    text = report(file, "-D", "N=1250")
    assert f"of 70,656: run-time arguments 16 + {listed}" in text
    assert over[0]["used"] == 16 + sum(terms.values())
    assert "no fix found, even by outlining repeated code" in text


@pytest.mark.parametrize(
    ("name", "arch"), [("program", "wormhole"), ("brisc.text", "wormhole-2024")]
)
def test_a_table_is_listed_where_its_image_counts(tmp_path, name, arch):
    table = f"SQUARES = {tuple(n * n for n in range(300))}"
    command = [write_kernel(tmp_path, "out[0] = SQUARES[n]", table), "--arch", arch]
    assert "1,200 SQUARES" in report(*squeezed(command, name, 4))


def test_where_program_holds_only_the_arguments_code_is_not_blamed(tmp_path):
    text = report(
        *squeezed([write_kernel(tmp_path, BULK), "--arch", "wormhole-2024"], "program", 1)
    )
    assert "no fix found help: only the run-time arguments count" in text
    assert "heaviest" not in text


@pytest.mark.parametrize("name", ["trisc1.firmware", "erisc.firmware", "erisc.stack"])
def test_firmware_over_its_region_blames_the_firmware(tmp_path, name):
    command = squeezed([write_kernel(tmp_path, BULK)], name, 4)
    text = report(*command)
    assert f"the firmware is 4 bytes over {name}" in text
    assert "the firmware is over, not the kernel" in text
    assert "small" not in text
    assert checked_fixes(command) == []


@pytest.mark.parametrize("arch", ARCHS)
def test_an_array_one_word_too_large_says_data_and_names_it(tmp_path, arch):
    file = write_kernel(
        tmp_path, "history = ttc.array(int, N)\nhistory[n] = 1\nout[0] = history[n + 1]"
    )
    room = limits(variants(file, "--arch", arch)[0])["brisc.data"]["limit"]
    assert ttc("build", file, "--arch", arch, "-D", f"N={room // 4}").status == 0
    text = report(file, "--arch", arch, "-D", f"N={room // 4 + 1}")
    assert "is 4 bytes over brisc.data" in text
    assert f"largest variables {room + 4:,} history" in text
    assert "brisc.stack" not in text


def test_a_call_chain_too_deep_gives_the_path_and_each_frame(tmp_path):
    def helper(level):
        inner = f"level{level + 1}(p, k + 1)" if level < 6 else "k"
        kept = "".join(f"    v{i} = p[{i + level}]\n" for i in range(8))
        stores = "".join(f"    p[{i}] = v{i} + r\n" for i in range(8))
        head = f"@ttc.func(inline=False)\ndef level{level}(p, k: int):\n"
        return f"{head}{kept}    r = {inner}\n{stores}    return r\n"

    file = write_kernel(
        tmp_path, "level0(out, n)", "".join(map(helper, range(7))), threads=["compute"]
    )
    command = [file, "--arch", "wormhole-2024"]
    text = report(*command)
    assert re.search(r"bytes over trisc[01].stack", text)
    assert f"level0 small.py:{line_of(file, 'def level0')} def level0" in text
    frames = re.findall(r"(?m)^ +(\d+)  (\w+)", ttc("build", *command).out)
    names = [name for _, name in frames]
    assert names[names.index("level0") - 1 :][:7] == ["compute", *(f"level{n}" for n in range(6))]
    stacks = [core["stack"] for core in variants(*command)[0]["cores"].values()]
    assert sum(int(size) for size, _ in frames) in stacks
    assert checked_fixes(command) == []


def test_buffers_over_l1_are_named_with_their_lines(tmp_path):
    file = tmp_path / "deep.py"
    file.write_text(
        "import ttc\n@ttc.kernel\ndef deep():\n"
        "    small = ttc.CB(ttc.bf16)\n    large = ttc.CB(ttc.bf16, depth=700)\n"
    )
    text = report(file)
    assert "over l1" in text
    assert "largest buffers 1,433,600 large deep.py:5" in text


@pytest.mark.parametrize(
    "name", ["brisc.text", "brisc.stack", "brisc.data", "trisc2.firmware", "erisc.stack", "program"]
)
def test_used_equal_to_the_limit_fits(tmp_path, name):
    file = write_kernel(tmp_path, "table = ttc.array(int, 4)\ntable[n] = n\nout[0] = table[1]")
    assert ttc("build", *squeezed([file], name, 0)).status == 0
    assert f"is 1 byte over {name} " in report(*squeezed([file], name, 1))


def test_every_limit_over_at_once_still_fits_a_screen_and_the_elfs_are_written(tmp_path):
    file = write_kernel(
        tmp_path, f'with ttc.zone("z"):\n    out[1] = n\n{BULK}', threads=["compute"]
    )
    command = [file, "--profile", "all", "-o", tmp_path / "out", "--limit", "program=0"]
    for core in TENSIX_RISCS:
        command += ["--limit", f"{core}.text=0", "--limit", f"{core}.stack=0"]
    assert checked_fixes(command) == []
    assert len(list((tmp_path / "out").glob("small/*/*.elf"))) == 5


def test_an_assert_in_a_helper_called_from_20_places(tmp_path):
    helper = "def put(p, k: int):\n    assert k < 100\n    p[k] = k\n"
    body = "".join(f"put(out, n + {k})\n" for k in range(20))
    file = write_kernel(tmp_path, body, helper)
    bare = write_kernel(tmp_path, body, helper.replace("assert k < 100", "pass"), name="bare")

    def kinds(*words):
        rows = ttc("size", *words, "--by", "kind", "--json").json["rows"]
        return {row["label"]: row["bytes"] for row in rows if row["core"] == "brisc"}

    assert kinds(file, "--watcher")["asserts"] > 0
    assert kinds(file) == kinds(bare)
    assert "asserts" not in kinds(file)
