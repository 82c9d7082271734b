"""`tierup list`: the classes, methods or strings of an app. It starts no VM, and runs none of the app's code."""

import argparse
import json
import os
import sys
import warnings

from . import _classpath
from ._explore import Explorer
from ._terminal import harmless, one_line


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tierup list",
        description="List what an APK, a DEX file or a JAR holds, one to a line, with Java's escapes.",
    )
    parser.add_argument("classpath", help=f"one file or directory, or several joined by {os.pathsep}")
    parser.add_argument("what", nargs="?", choices=["classes", "methods", "strings"], default="classes")
    parser.add_argument("pattern", nargs="?", default="*", help="a glob over a.B, a.B.m or the string")
    parser.add_argument("--json", action="store_true", help="print one JSON array")
    return parser


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    unpacked: list[_classpath.Unpacked] = []
    entries = _classpath.with_apks_unpacked(_classpath.expand(_classpath.split(options.classpath)), unpacked)
    with warnings.catch_warnings(record=True, action="always") as caught:
        found: list[str] = getattr(Explorer(entries), options.what)(options.pattern)
    for warning in caught:
        print(f"warning: {harmless(str(warning.message))}", file=sys.stderr)
    try:
        sys.stdout.writelines(f"{line}\n" for line in ([json.dumps(found)] if options.json else map(one_line, found)))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails too
    return 0
