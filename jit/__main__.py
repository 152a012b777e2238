"""The `ttc` command as a whole process, which tunes Python for a short life before it starts."""

import gc
import os
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def main() -> int:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the shell, as with `>&-`
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    import argparse

    from ttc.cli import main as cli

    # ttc has no translations, and looking for them is a twentieth of a cached build.
    vars(argparse)["_"] = lambda message: message
    status = cli.main()
    gc.freeze()  # or Python looks for garbage in everything once more, as it exits
    return status


if __name__ == "__main__":
    sys.exit(main())
