"""The values of `tierup call`: text or JSON data to arguments, and results to JSON data."""

import json
import math
import re
from typing import Any

from ._proxies import JavaArray

_DESCRIPTOR = re.compile(r"\[*(?:L[^;]+;|.)", re.DOTALL)
_INTEGER_BITS = {"B": 8, "S": 16, "C": 16, "I": 32, "J": 64}
_NAMES = {"Z": "boolean", "B": "byte", "S": "short", "C": "char", "I": "int", "J": "long", "F": "float", "D": "double"}


def split_descriptor(descriptor: str) -> tuple[list[str], str]:
    """Return a method's parameters and its result."""
    parts = _DESCRIPTOR.findall(descriptor)
    return parts[1:-2], parts[-1]


def argument(value: Any, descriptor: str, number: int) -> Any:
    """Return the Python value for a parameter. Raises `ValueError`."""
    try:
        return _convert(value, descriptor)
    except (ValueError, TypeError):
        raise ValueError(f"argument {number} must be {_describe(descriptor)}, not {value!r}") from None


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


def plain(value: Any) -> Any:
    """Turn a result or a constant into JSON data."""
    if isinstance(value, bytes | tuple):
        return value.hex() if isinstance(value, bytes) else [plain(item) for item in value]
    if isinstance(value, JavaArray):
        return bytes(value).hex() if value._java_class.name == "[B" else [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value if value is None or isinstance(value, int | float | str) else str(value)
