import argparse
import shlex
from pathlib import Path

from support.stand_in import SOC_DESCRIPTORS, prepare, what_is_missing

parser = argparse.ArgumentParser(
    prog="python -m support.stand_in",
    description="Prepares a stand-in for SFPI, and prints the variables that ttnn then needs.",
)
parser.add_argument("folder", type=Path, help="where to keep the stand-in and tt-metal's cache")
parser.add_argument("chip", choices=SOC_DESCRIPTORS)
parser.add_argument("ttsim", type=Path, nargs="?", help="ttsim's library; without it, a mock chip")
arguments = parser.parse_args()
if arguments.ttsim and not arguments.ttsim.is_file():
    parser.error(f"there is no file {arguments.ttsim}")
if missing := what_is_missing():
    parser.error(missing)

for name, value in prepare(arguments.folder.resolve(), arguments.chip, arguments.ttsim).items():
    if name != "TT_METAL_LOGS_PATH":  # it would take ttc's reports out of the current folder too
        print(f"export {name}={shlex.quote(value)}")
