"""What a class path holds, by name, with nothing loaded. The core reads the files."""

from __future__ import annotations

import enum
import warnings
from dataclasses import dataclass
from fnmatch import filter as matching
from typing import Any, TypeVar

from . import _core

T = TypeVar("T")


class _Unknown(enum.Enum):
    UNKNOWN = enum.auto()

    def __repr__(self) -> str:
        return "UNKNOWN"

    __str__ = __repr__


UNKNOWN = _Unknown.UNKNOWN
"""Stands for an argument that is no constant."""


@dataclass(frozen=True)
class CallSite:
    """One call of a method."""

    method: str
    """The caller, as `a.B.m(I)V`."""
    offset: int
    """In the class file's or the DEX file's code."""
    args: tuple[Any, ...]
    """Without the receiver. A `byte[]` is `bytes`, another array a tuple, and what is no constant `UNKNOWN`."""
    callee: str
    """The overload that is called."""


class Explorer:
    def __init__(self, classpath: tuple[str, ...]) -> None:
        self.classpath = classpath
        self._survey = _core.Survey(classpath)

    def classes(self, pattern: str) -> list[str]:
        return matching(self._survey.classes(), pattern)

    def methods(self, pattern: str) -> list[str]:
        # In a descriptor, a bracket is an array and no set of characters.
        name, parenthesis, descriptor = pattern.partition("(")
        rest = descriptor.replace("[", "[[]") if parenthesis else "*"
        return sorted(matching(_noting_faults(*self._survey.methods()), f"{name}({rest}"))

    def strings(self, pattern: str) -> list[str]:
        return matching(_noting_faults(*self._survey.strings()), pattern)

    def callers(self, reference: str) -> list[CallSite]:
        """`reference` names the class that declares the method. Without a descriptor, it stands for all overloads."""
        path, parenthesis, rest = reference.partition("(")
        holder, arrow, name = path.rpartition("->" if "->" in path else ".")
        holder = holder.removeprefix("L").removesuffix(";") if arrow == "->" else holder
        sites = _noting_faults(*self._survey.callers(holder.replace(".", "/"), name, parenthesis + rest, UNKNOWN))
        callee = f"{holder.replace('/', '.')}.{name}"
        return [CallSite(caller, offset, args, callee + descriptor) for caller, offset, descriptor, args in sites]


def _noting_faults(found: list[T], faults: list[str]) -> list[T]:
    if faults:
        message = f"passed over {len(faults)} of the classes and methods, which are malformed; the first: {faults[0]}"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    return found
