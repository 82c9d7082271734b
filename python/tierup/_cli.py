"""The `tierup` command. Each subcommand is a module with `main(arguments) -> int`, imported only when it is used."""

from __future__ import annotations

import sys

from ._core import VERSION
from ._errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_COMMANDS = {
    "run": ("_run", "run a Java program, as java does"),
    "call": ("_call", "call one method of an APK, a DEX file or a JAR"),
    "list": ("_list", "list the classes, methods or strings of one"),
    "profile": ("_profile.cli", "read, combine, check and convert saved profiles"),
    "sweep": ("_sweep.cli", "run a program under each combination of JIT options"),
    "java-home": ("_java_home.cli", "write a folder that serves as JAVA_HOME"),
    "stubs": ("_typing.cli", "write type stubs of Java packages, for editors and type checkers"),
}


def main(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or [""]
    if command == "--version":
        print(f"tierup {VERSION}")
        return 0
    if command not in _COMMANDS:
        wants_help = command in ("-h", "--help")
        complaint = f"tierup: unknown command {command!r}\n" if command and not wants_help else ""
        print(complaint + _usage(), file=sys.stdout if wants_help else sys.stderr)
        return 0 if wants_help else 2
    return reporting_errors(lambda: __import__(f"tierup.{_COMMANDS[command][0]}", fromlist=["main"]).main(rest))


def reporting_errors(command: Callable[[], int]) -> int:
    """Return a command's exit status. An error that is the user's to mend becomes one line on standard error."""
    # Java's names may have characters that the terminal's encoding lacks.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return command()
    except (Error, ImportError, LookupError, MemoryError, OSError, ValueError) as error:
        from ._terminal import harmless

        print(f"tierup: {harmless(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _usage() -> str:
    commands = "".join(f"  {name:11}{summary}\n" for name, (_, summary) in _COMMANDS.items())
    return f"usage: tierup COMMAND [arguments]\n\n{commands}\nSee tierup COMMAND --help."
