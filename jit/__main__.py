"""The `ttc` command as a whole process, which tunes Python for a short life before it starts."""

import gc
import os
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
_INTERRUPTED = 130
_NEEDS_A_FULL_EXIT = {"multiprocessing", "cProfile"}


def main() -> int:
    try:
        return _run()
    except KeyboardInterrupt:  # before the command itself is there to hear it
        return _INTERRUPTED


def _run() -> int:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the shell, as with `>&-`
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    building = sys.argv[1:2] == ["build"]
    if building:
        _import_argparse_untranslated()
    from ttc.cli import main as cli

    status = cli.main()
    if building and _NEEDS_A_FULL_EXIT.isdisjoint(sys.modules):
        _exit_at_once(status)
    gc.freeze()  # or Python looks for garbage in everything once more, as it exits
    return status


def _exit_at_once(status: int) -> None:
    """All is written and closed. Taking Python and LLVM apart would be a tenth of a build."""
    if "atexit" in sys.modules:
        sys.modules["atexit"]._run_exitfuncs()
    sys.stderr.flush()
    os._exit(status)


def _import_argparse_untranslated() -> None:
    """ttc has no translations, and gettext's search for them is a twentieth of a cached build."""
    stand_in = type(sys)("gettext")
    vars(stand_in).update(gettext=str, ngettext=lambda one, many, n: one if n == 1 else many)
    if sys.modules.setdefault("gettext", stand_in) is stand_in:
        __import__("argparse")
        del sys.modules["gettext"]


if __name__ == "__main__":
    sys.exit(main())
