"""A number that tells one sweep's program from another's, so that a results file is resumed only by its own.

It depends on what things hold, and not on where they are or on the process that asks.
"""

import dis
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType

from .._classpath import expand
from .._core import Archive
from .._frozen import Frozen
from .._jit.policy import Policy

# Few enough to pass unharmed through a tool that keeps numbers as floats.
_BYTES = 6


def fingerprint(function: object, classpath: tuple[str, ...], options: Mapping[str, object]) -> int:
    """Return the number for a function, its class path, and the options that all its trials share."""
    return _number([_describe(function, ()), list(map(_describe_entry, expand(classpath))), _given(options, ())])


def variant(program: int, named: Mapping[str, object]) -> int:
    """Return the number for a program under one preset or policy, whose name alone would hide a change to it."""
    return _number([program, _given(named, ())]) if named else program


def _number(parts: list[object]) -> int:
    return int.from_bytes(hashlib.blake2b(json.dumps(parts).encode(), digest_size=_BYTES).digest())


def _describe_entry(entry: str) -> object:
    """Of a directory only the classes count, since it may also hold the results and whatever the program writes."""
    if os.path.isdir(entry):
        files = [path for path in sorted(Path(entry).rglob("*.class")) if path.is_file()]
        return [(str(path.relative_to(entry)), _digest(path)) for path in files]
    with suppress(ValueError):
        return sorted(Archive(entry).entries())
    return _digest(Path(entry))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _given(value: object, outer: tuple[object, ...]) -> object:
    """Describe an argument. Unlike a variable, it counts with the lists and dictionaries in it."""
    if isinstance(value, Mapping):
        return sorted(((str(key), _given(item, outer)) for key, item in value.items()), key=lambda pair: pair[0])
    if isinstance(value, list | tuple):
        return [_given(item, outer) for item in value]
    return _describe(frozenset(value) if isinstance(value, set) else value, outer)


def _describe(value: object, outer: tuple[object, ...]) -> object:
    """Describe a constant by its value, a function by what it does, and what may change as it runs by its type.

    `outer` holds the functions that are being described.
    """
    match value:
        case None | int() | float() | complex() | str() | bytes() | range() | PurePath():
            return repr(value)
        case tuple():
            return [_describe(item, outer) for item in value]
        case frozenset():
            return sorted(json.dumps(_describe(item, outer)) for item in value)
        case Frozen():
            return _given(vars(value), outer)
        case Policy() if not any(value is it for it in outer):
            return _describe_policy(value, (*outer, value))
        case CodeType():
            return [value.co_code.hex(), value.co_names, _describe(value.co_consts, outer)]
        case partial():
            return [_describe(value.func, outer), _given(value.args, outer), _given(value.keywords, outer)]
        case MethodType():
            return [_describe(value.__func__, outer), _describe_instance(value.__self__, outer)]
        case FunctionType() if value not in outer and not str(value.__module__).startswith("tierup."):
            return _describe_function(value, (*outer, value))
        case ModuleType():
            return value.__name__
        case _ if not outer and isinstance(call := type(value).__call__, FunctionType):
            return [_describe(call, outer), _describe_instance(value, outer)]
    return getattr(value if callable(value) else None, "__qualname__", type(value).__qualname__)


def _describe_instance(instance: object, outer: tuple[object, ...]) -> object:
    fields = sorted(getattr(instance, "__dict__", {}).items())
    return [(name, _describe(field, outer) if not callable(field) else None) for name, field in fields]


def _describe_policy(policy: Policy, outer: tuple[object, ...]) -> object:
    """Describe what its classes define, and the state that it starts with."""
    classes = [it for it in type(policy).__mro__ if it not in Policy.__mro__]
    members = [{name: member for name, member in vars(it).items() if not name.startswith("__")} for it in classes]
    unwrapped = [{name: getattr(member, "__func__", member) for name, member in it.items()} for it in members]
    return _given([unwrapped, object.__getstate__(policy)], outer)


def _describe_function(function: FunctionType, outer: tuple[object, ...]) -> object:
    captured = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it has no value yet
            captured.append(_describe(cell.cell_contents, outer))

    def describe_global(value: object) -> object:
        is_foreign = isinstance(value, FunctionType) and value.__globals__ is not function.__globals__
        return getattr(value, "__qualname__", None) if is_foreign else _describe(value, outer)

    used = sorted(set(_global_names(function.__code__)) & function.__globals__.keys())
    return [
        _describe(function.__code__, outer),
        _given([function.__defaults__, function.__kwdefaults__], outer),
        captured,
        [(name, describe_global(function.__globals__[name])) for name in used],
    ]


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
