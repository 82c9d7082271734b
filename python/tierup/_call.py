"""`tierup call`: calls one method, with arguments from the command line or from JSON Lines."""

import argparse
import json
import math
import os
import re
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, TextIO

from ._classpath import split
from ._errors import BudgetExceeded, JavaException
from ._proxies import JavaArray
from ._vm import VM

_EPILOG = """\
Arguments are read by the method's signature: integers in decimal or 0x hexadecimal, true and false, strings as they
are, byte arrays in hexadecimal, and other arrays as JSON. Results are written in the same way. What the method itself
prints goes to standard error.

With --batch, each line is a JSON array of arguments, and gives a line {"args": [...], "result": ...} or
{"args": [...], "error": "..."}.
"""
_DESCRIPTOR = re.compile(r"\[*(?:L[^;]+;|.)", re.DOTALL)
_INTEGER_BITS = {"B": 8, "S": 16, "C": 16, "I": 32, "J": 64}
_NAMES = {"Z": "boolean", "B": "byte", "S": "short", "C": "char", "I": "int", "J": "long", "F": "float", "D": "double"}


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
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="the limit for each call")
    parser.add_argument("--deny", default="", metavar="WHAT", help="any of files,network,processes")
    parser.add_argument("-D", action="append", default=[], metavar="NAME=VALUE", help="set a system property")
    return parser


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    if options.batch and options.args:
        parser.error("with --batch, the arguments come from the file")
    with VM(
        *split(options.classpath),
        properties={name: value for name, _, value in (pair.partition("=") for pair in options.D)},
        deny=filter(None, options.deny.split(",")),
        stdout=sys.stderr,
    ) as vm:
        callee = _Callee(vm, options.method, options.timeout)
        if options.batch:
            with nullcontext(sys.stdin.buffer) if options.batch == "-" else open(options.batch, "rb") as lines:
                return _batch(callee, lines, sys.stdout)
        try:
            result = callee.call(options.args)
        except JavaException as error:
            print(error.stack_trace.rstrip() or error, file=sys.stderr)
            return 1
        if not callee.is_void:
            _write(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False), sys.stdout)
        return 0


def _write(line: str, output: TextIO) -> None:
    # A Java string may hold lone surrogates, which no encoding has.
    print(line.encode(output.encoding, "backslashreplace").decode(output.encoding), file=output, flush=True)


def _batch(callee: "_Callee", lines: Iterable[bytes], output: TextIO) -> int:
    status = 0
    for number, line in enumerate((line for piece in lines for line in piece.splitlines()), 1):
        if not line.strip():
            continue
        record: dict[str, Any] = {"args": None}
        try:
            given = json.loads(line)
            record["args"] = given if isinstance(given, list) else [given]
            record["result"] = callee.call(record["args"])
        except (JavaException, BudgetExceeded) as error:
            record["error"], status = str(error), 1
        except (ValueError, TypeError, OverflowError) as error:
            record["error"], status = f"line {number}: {error}", 1
        _write(json.dumps(record), output)
    return status


class _Callee:
    """A method, with the object to call it on if it needs one."""

    def __init__(self, vm: VM, name: str, timeout: float | None) -> None:
        self._vm, self._timeout, self._method = vm, timeout, vm.method(name)
        descriptors = _DESCRIPTOR.findall(self._method.descriptor)
        self._parameters = descriptors[1:-2]
        self.is_void = descriptors[-1] == "V" and self._method.name != "<init>"
        self._receiver = []
        if not self._method.is_static and self._method.name != "<init>":
            try:
                constructor = vm.method(f"{self._method.class_name}.<init>()V")
            except LookupError:
                problem = "is not static, and its class has no constructor without parameters; call it from Python"
                raise LookupError(f"{self._method} {problem}") from None
            with vm.budget(seconds=timeout) if timeout else nullcontext():
                self._receiver.append(constructor())

    def call(self, given: list[Any]) -> Any:
        """Return the result as plain data."""
        if len(given) != len(self._parameters):
            raise ValueError(f"{self._method} takes {len(self._parameters)} arguments, not {len(given)}")
        values = []
        for number, (value, descriptor) in enumerate(zip(given, self._parameters, strict=True), 1):
            try:
                values.append(_convert(value, descriptor))
            except (ValueError, TypeError):
                raise ValueError(f"argument {number} must be {_describe(descriptor)}, not {value!r}") from None
        with self._vm.budget(seconds=self._timeout) if self._timeout else nullcontext():
            try:
                return _plain(self._method(*self._receiver, *values))
            except (TypeError, OverflowError) as error:
                raise ValueError(error) from None


def _describe(descriptor: str) -> str:
    element = descriptor.lstrip("[")
    name = _NAMES.get(element, element[1:-1].replace("/", ".")) + "[]" * (len(descriptor) - len(element))
    return f"of type {name}" + {"[B": " (in hexadecimal)", "Z": " (true or false)"}.get(descriptor, "")


def _convert(value: Any, descriptor: str) -> Any:
    """Turn text or JSON data into the Python value for a parameter."""
    is_text = isinstance(value, str)
    if descriptor == "Z":
        return (False, True)[("false", "true").index(str(value).lower())]
    if descriptor in ("F", "D"):
        return float(value)
    if descriptor == "C" and is_text and len(value) == 1:
        return value
    if bits := _INTEGER_BITS.get(descriptor):
        text = str(value).lower().rstrip("lts")  # smali's suffixes
        number = int(text, 16 if "0x" in text else 10)
        half = 1 << bits - 1
        # Disassemblers print bit patterns with a sign or without.
        if not -half <= number < 2 * half:
            raise ValueError
        return chr(number % (2 * half)) if descriptor == "C" else (number + half) % (2 * half) - half
    if value is None or not descriptor.startswith("["):
        return value
    if is_text and descriptor == "[C":
        data = value.encode("utf-16-le", "surrogatepass")
        return list(map(chr, memoryview(data).cast("H")))
    if is_text and descriptor == "[B" and not value.startswith("["):
        return bytes.fromhex(value)
    items = json.loads(value) if is_text else value
    if not isinstance(items, list):
        raise TypeError
    return [_convert(item, descriptor[1:]) for item in items]


def _plain(value: Any) -> Any:
    """Turn a result into JSON data."""
    if isinstance(value, JavaArray):
        return bytes(value).hex() if value._java_class.name == "[B" else [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value if value is None or isinstance(value, int | float | str) else str(value)
