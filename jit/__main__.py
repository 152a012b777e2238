"""`python -m ttc` is the `ttc` command."""

import sys

from ttc.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
