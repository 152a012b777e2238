import shlex
import sys
from pathlib import Path

from support.stand_in import prepare

for name, value in prepare(Path(sys.argv[1]).resolve(), *sys.argv[2:]).items():
    print(f"export {name}={shlex.quote(value)}")
