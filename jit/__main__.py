"""The `ttc` command as a whole process, which tunes Python for a short life before it starts."""

import gc
import os
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
_SWITCH_SECONDS = 0.0003  # that one of LLVM's threads waits for the GIL between two of its steps
_INTERRUPTED = 130
_NEEDS_A_FULL_EXIT = {"multiprocessing", "cProfile"}


def main() -> int:
    """Run the command in `sys.argv`, and give its exit status."""
    try:
        return _run()
    except KeyboardInterrupt:  # before the command itself is there to hear it
        return _INTERRUPTED


def _run() -> int:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    if is_build := sys.argv[1:2] == ["build"]:
        sys.setswitchinterval(_SWITCH_SECONDS)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the shell, as with `>&-`
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    from ttc.cli import main as cli

    status = cli.main()
    if is_build and _NEEDS_A_FULL_EXIT.isdisjoint(sys.modules):
        _exit_at_once(status)
    gc.freeze()  # or Python looks for garbage in everything once more, as it exits
    return status


def _exit_at_once(status: int) -> None:
    """All is written and closed. Taking Python and LLVM apart would only cost time."""
    if "atexit" in sys.modules:
        sys.modules["atexit"]._run_exitfuncs()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    sys.exit(main())
