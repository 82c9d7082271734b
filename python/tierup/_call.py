"""`tierup call`: calls one method, with arguments from the command line, from JSON Lines or from its call sites."""

import argparse
import json
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, TextIO, cast

from ._call_values import argument, plain, split_descriptor
from ._classpath import split
from ._errors import Error, JavaException, JavaExit
from ._explore import UNKNOWN, CallSite
from ._method import Method
from ._terminal import HarmlessStream, harmless
from ._vm import VM

_EPILOG = """\
Arguments are read by the method's signature: integers in decimal or 0x hexadecimal, true and false, strings as they
are, byte arrays in hexadecimal, and other arrays as JSON. Leave out a Context, which comes from the APK. Results are
written in the same way, with escapes for control codes. What the method itself prints goes to standard error.

With --batch, each line is a JSON array of arguments, and gives a line {"args": [...], "result": ...} or
{"args": [...], "error": "..."}. With --callers, each call site gives such a line, with "caller" and "offset" too.

The method cannot use files, the network, processes or native libraries, unless --allow or --deny says otherwise.
"""
_DENIED = "files,network,processes,native"
_CONTEXT = "Landroid/content/Context;"

Record = dict[str, Any]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tierup call",
        description="Call one method of an APK, a DEX file or a JAR, even a private one.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    # By default -5 is an argument, but -0x5, which disassemblers print, would be taken for an option.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|Infinity)")
    parser.add_argument("classpath", help=f"one file or directory, or several joined by {os.pathsep}")
    parser.add_argument("method", help="a.B.m, a.B.m(I)V or La/B;->m(I)V")
    parser.add_argument("args", nargs="*", metavar="ARG", help="put -- before any that starts like an option")
    parser.add_argument("--batch", metavar="FILE", help="call once for each line of FILE, or of standard input for -")
    parser.add_argument("--callers", action="store_true", help="call once for each call site, with its constants")
    parser.add_argument("--new", default="[]", metavar="JSON", help="the constructor's arguments, as an array")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="the limit for each call")
    parser.add_argument("--allow", default="", metavar="WHAT", help=f"any of {_DENIED}, or all")
    parser.add_argument("--deny", default=_DENIED, metavar="WHAT", help="deny only these, in place of all")
    parser.add_argument("-D", action="append", default=[], metavar="NAME=VALUE", help="set a system property")
    return parser


def _denied(options: argparse.Namespace) -> list[str]:
    everything = _DENIED.split(",")
    allowed = everything if options.allow == "all" else list(filter(None, options.allow.split(",")))
    if unknown := set(allowed) - set(everything):
        raise ValueError(f"--allow takes any of {_DENIED}, or all, not {min(unknown)!r}")
    denied = [kind for kind in options.deny.split(",") if kind and kind not in allowed]
    if "native" in allowed and denied:
        raise ValueError(f"a native library could get round the denial of {denied[0]}, so it needs --allow all")
    return denied


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    if bool(options.batch) + options.callers + bool(options.args) > 1:
        parser.error("the arguments come from only one of the command line, --batch and --callers")
    noise = cast(TextIO, HarmlessStream(sys.stderr))
    with VM(
        *split(options.classpath),
        properties={name: value for name, _, value in (pair.partition("=") for pair in options.D)},
        deny=_denied(options),
        stdout=noise,
        stderr=noise,
    ) as vm:
        callee = _Callee(vm, options.method, options.timeout, options.new)
        if options.callers:
            return _print_all(_at_each_site(vm, callee))
        if options.batch:
            with nullcontext(sys.stdin.buffer) if options.batch == "-" else open(options.batch, "rb") as lines:
                return _print_all(_batch(callee, lines))
        try:
            result = callee.call(callee.arguments(callee.method, options.args))
        except JavaException as error:
            print(error.stack_trace.rstrip() or error, file=noise)
            return 1
        if not callee.is_void:
            print(harmless(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)), flush=True)
        return 0


def _print_all(records: Iterable[Record]) -> int:
    status = 0
    for record in records:
        status |= "error" in record
        print(harmless(json.dumps(record)), flush=True)
    return status


def _batch(callee: "_Callee", lines: Iterable[bytes]) -> Iterator[Record]:
    for number, line in enumerate((line for piece in lines for line in piece.splitlines()), 1):
        if not line.strip():
            continue
        record: Record = {"args": None}
        try:
            given = json.loads(line)
            record["args"] = given if isinstance(given, list) else [given]
            record["result"] = callee.call(callee.arguments(callee.method, record["args"]))
        except JavaExit:
            raise
        except Error as error:
            record["error"] = str(error)
        except (ValueError, TypeError, OverflowError) as error:
            record["error"] = f"line {number}: {error}"
        yield record


def _at_each_site(vm: VM, callee: "_Callee") -> Iterator[Record]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        sites = vm.callers(callee.method)
    for note in [*(warning.message for warning in caught), *([] if sites else [f"nothing calls {callee.method}"])]:
        print(f"warning: {harmless(str(note))}", file=sys.stderr)
    for site in sites:
        shown = [None if value is UNKNOWN else plain(value) for value in site.args]
        record: Record = {"caller": site.method, "offset": site.offset, "args": shown}
        try:
            record["result"] = callee.call(callee.constants(site), site)
        except JavaExit:
            raise
        except (Error, LookupError, ValueError) as error:
            record["error"] = str(error)
        yield record


class _Callee:
    """A method, with the object to call it on if it needs one."""

    def __init__(self, vm: VM, name: str, timeout: float | None, constructor_arguments: str) -> None:
        self._vm = vm
        self._timeout = timeout
        self.method = vm.method(name)
        self._parameters, result = split_descriptor(self.method.descriptor)
        self.is_void = result == "V" and self.method.name != "<init>"
        needs_receiver = not self.method.is_static and self.method.name != "<init>"
        if constructor_arguments != "[]" and not needs_receiver:
            raise ValueError(f"{self.method} needs no object, so --new has no use")
        self._receiver = [self._construct(constructor_arguments)] if needs_receiver else []

    def _budget(self) -> AbstractContextManager[None]:
        return self._vm.budget(seconds=self._timeout) if self._timeout else nullcontext()

    def _construct(self, text: str) -> object:
        """Use the constructor that the arguments fit. One that needs no `Context` comes first."""
        try:
            given = json.loads(text)
        except ValueError as error:
            raise ValueError(f"--new takes a JSON array ({error})") from None
        given = given if isinstance(given, list) else [given]
        declared = self.method._class.declared_methods()
        constructors = [Method(self.method._class, name, it) for name, it, _ in declared if name == "<init>"]
        fitting = []
        for constructor in constructors:
            with suppress(ValueError):
                fitting.append((constructor, self.arguments(constructor, given)))
        fitting = [it for it in fitting if len(it[1]) == len(given)] or fitting
        if len(fitting) != 1:
            count = "several constructors" if fitting else "no constructor"
            candidates = "".join(f"\n    {it}" for it in constructors)
            raise LookupError(f"{self.method} is not static, and --new {text} fits {count} of:{candidates}")
        [(constructor, values)] = fitting
        with self._budget():
            return constructor(*values)

    def arguments(self, method: Method, given: list[Any]) -> list[Any]:
        """Return the values for text or JSON data, which may leave out each `Context`."""
        parameters, _ = split_descriptor(method.descriptor)
        expected = parameters if len(given) == len(parameters) else [it for it in parameters if it != _CONTEXT]
        if len(given) != len(expected):
            raise ValueError(f"{method} takes {len(expected)} arguments, not {len(given)}")
        values = iter([argument(*pair, number) for number, pair in enumerate(zip(given, expected, strict=True), 1)])
        return [next(values) if it in expected else self._vm.android.context for it in parameters]

    def constants(self, site: CallSite) -> list[Any]:
        values = list(site.args)
        for index, parameter in enumerate(self._parameters):
            if values[index] is UNKNOWN and parameter != _CONTEXT:
                raise ValueError(f"argument {index + 1} is no constant")
            values[index] = self._vm.android.context if values[index] is UNKNOWN else values[index]
        return values

    def call(self, values: list[Any], site: CallSite | None = None) -> Any:
        """Return the result as plain data. With a site, its caller is next on the stack."""
        arguments = (*self._receiver, *values)
        with self._budget():
            try:
                if site is None:
                    return plain(self.method(*arguments))
                return plain(self.method._call_from(self._vm.method(site.method), site.offset, arguments))
            except (TypeError, OverflowError) as error:
                raise ValueError(error) from None
