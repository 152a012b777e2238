import shlex
import sys
from pathlib import Path

from support.stand_in import prepare

for name, value in prepare(Path(sys.argv[1]).resolve(), *sys.argv[2:]).items():
    if name != "TT_METAL_LOGS_PATH":  # it would take ttc's reports out of the current folder too
        print(f"export {name}={shlex.quote(value)}")
