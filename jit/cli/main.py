"""The `ttc` command: choose a subcommand, run it, and turn whatever happens into an exit status.

A subcommand is a module of this package with `configure(parser)` and `run(args) -> int`. It is
imported only when it is chosen.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from ttc import __version__
from ttc.cli.terminal import Terminal, print_json
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Span, suggest

# Name -> what it does, and an example.
COMMANDS = {
    "build": ("build kernels and check their sizes", "ttc build ttc.kernels.matmul --profile all"),
    "size": ("say where the bytes of a build go", "ttc size ttc.kernels.matmul --by line"),
    "disasm": ("disassemble, with the source", "ttc disasm ttc.kernels.add --core trisc1"),
    "run": ("run a kernel", "ttc run ttc.kernels.exp --arg x=64x64 --arg out=64x64"),
    "tune": ("find the fastest variant of a sweep", "ttc tune ttc.kernels.exp --grid 2x2"),
    "profile": ("run a script and report on its kernels", "ttc profile -o report model.py"),
    "gate": ("check that a merge keeps every kernel in budget", "ttc gate --base origin/main"),
    "cache": ("inspect, explain and prune the build cache", "ttc cache why ttc.kernels.add"),
    "explain": ("describe an error code", "ttc explain E0604"),
}

# What a shell reports for a process that the signal killed.
_INTERRUPTED = 130
_PIPE_CLOSED = 141
_LISTS_IN_JSON = {
    "build": ("variants",),
    "size": ("rows",),
    "run": ("variants", "runs", "prints"),
    "gate": ("rows",),
    "tune": ("rows",),
}


class Parser(argparse.ArgumentParser):
    """Its complaints are diagnostics like any other, so they come as JSON too."""

    def __init__(self, summary: str = "", example: str = "", **settings: Any) -> None:
        settings["description"] = f"{summary[:1].upper()}{summary[1:]}."
        settings["epilog"] = f"example:\n  {example}"
        settings["formatter_class"] = _Formatter
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str, help: str | None = None) -> NoReturn:
        """Raise a diagnostic, where argparse would print and exit."""
        raise Error(Diagnostic("E0600", message, help=help or f"see `{self.prog} --help`"))

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Files may follow options, and an unknown option gets a suggestion."""
        namespace, unknown = super().parse_known_args(args, namespace)
        for word in unknown:
            if word.startswith("-"):
                help = suggest(word.partition("=")[0], self._option_string_actions)
                self.error(f"there is no option `{word}`", help)
        files = getattr(namespace, "files", None)
        for word in (*unknown, *(files or ())):
            self._refuse_bare_setting(word)
        if files is None:
            return namespace, unknown
        namespace.files = files + unknown  # with the files that follow an option
        return namespace, []

    def _refuse_bare_setting(self, word: str) -> None:
        name, equals, _ = word.partition("=")
        if equals and name.isidentifier() and not os.path.exists(word.partition("::")[0]):
            options = [each for each in ("--arg", "-D") if each in self._option_string_actions]
            forms = " or ".join(f"`{option} {word}`" for option in options)
            self.error(f"`{word}` follows no option", forms and f"write {forms}")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            name = action.option_strings[0] if action.option_strings else action.metavar
            help = suggest(value, action.choices) or f"choose from {', '.join(action.choices)}"
            self.error(f"{name} cannot be `{value}`", help)


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # Left to itself, argparse imports shutil and every compression library to learn the width.
        super().__init__(prog, max_help_position=30, width=min(Terminal().width, 100) - 2)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. It gives the exit status, and raises nothing."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        try:
            return _run(list(sys.argv[1:] if argv is None else argv))
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:  # the output could not be written, as on a full disk
        _discard_output()
        Terminal(sys.stderr).diagnostic(_refused_by_system(error))
        return ExitStatus.BAD_INPUT


def _discard_output() -> None:
    """Python flushes once more as it exits, and would complain and change the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(words: list[str]) -> int:
    as_json = "--json" in words
    try:
        if not words or words[0] not in COMMANDS:
            return _without_command(words)
        parser = Parser(*COMMANDS[words[0]], prog=f"ttc {words[0]}")
        command = import_module(f"ttc.cli.{words[0]}")
        command.configure(parser)
        args = parser.parse_args(words[1:] if words[0] == "profile" else _join_values(words[1:]))
        as_json = getattr(args, "json", False)
        return int(command.run(args))
    except BrokenPipeError:
        raise
    except Error as error:
        diagnostic, status = error.diagnostic, error.status
    except OSError as error:
        diagnostic, status = _refused_by_system(error), ExitStatus.BAD_INPUT
    except Exception as error:
        import traceback

        traceback.print_exc()
        message = f"ttc {__version__} failed: {type(error).__name__}: {error}"
        help = "this is a bug in ttc: please report it, with the traceback and the command"
        diagnostic, status = Diagnostic("E0699", message, help=help), ExitStatus.BUG

    if as_json:
        empty = dict.fromkeys(_LISTS_IN_JSON.get(words[0], ()), ())
        print_json({"schema": 1, "ok": False, "diagnostics": [diagnostic.as_json()], **empty})
    else:
        Terminal(sys.stderr).diagnostic(diagnostic)
    return status


def _join_values(words: list[str]) -> list[str]:
    """argparse would take a value that starts with a dash, as in `--profile -qk`, for an option."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--diff"] or (joined[-1:] == ["--profile"] and word[:2] != "--"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _without_command(words: list[str]) -> int:
    if words[:1] == ["--version"]:
        print(f"ttc {__version__}")
    elif words[:1] == ["help"] and words[1:]:
        return _run([*words[1:3], "--help"])
    elif not words or words[0] in ("-h", "--help", "help"):
        terminal = Terminal(sys.stdout if words else sys.stderr)
        terminal.print("usage: ttc COMMAND [--help] ...\n       ttc --version\n")
        terminal.print("A kernel compiler for Tenstorrent's Tensix cores.\n\ncommands:")
        terminal.table((), [(name, text[0]) for name, text in COMMANDS.items()], indent="  ")
        terminal.print(f"\nexample:\n  {COMMANDS['build'][1]}")
        return ExitStatus.OK if words else ExitStatus.BAD_INPUT
    else:
        help = suggest(words[0], COMMANDS) or f"the commands are {', '.join(COMMANDS)}"
        raise Error(Diagnostic("E0600", f"there is no command `{words[0]}`", help=help))
    return ExitStatus.OK


def _refused_by_system(error: OSError) -> Diagnostic:
    file = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes) else None
    cause = error.strerror or str(error)
    if file is None:
        return Diagnostic("E0606", cause)
    return Diagnostic("E0606", f"cannot use `{file}`: {cause}", Span(file))
