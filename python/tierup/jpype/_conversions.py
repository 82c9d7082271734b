"""`JConversion`, by which users say how their own types become Java objects."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from .._conversions import Form, Rank
from ._state import load, note_conversion

F = TypeVar("F", bound=Callable[[Any, Any], object])

# The core converts these without asking.
_LITERALS = (bool, float, int, str)


@dataclass(frozen=True)
class _Conversion:
    target: Any
    """A Java class or its name."""
    applies_to: Callable[[object], bool]
    function: Callable[[Any, Any], object]


_conversions: list[_Conversion] = []


def JConversion(
    cls: object, exact: type | None = None, instanceof: Any = None, attribute: str | None = None, excludes: Any = None
) -> Callable[[F], F]:
    """Have `function(cls, value)` convert a value for a parameter of the Java class `cls`.

    The value is of the type `exact`, an `instanceof` a type, or has an `attribute`, and is no instance of `excludes`.
    """
    if exact is None and instanceof is None and attribute is None:
        raise TypeError("JConversion needs one of exact, instanceof and attribute")
    for named in (exact, *(instanceof if isinstance(instanceof, tuple) else [instanceof])):
        if named in _LITERALS:
            raise NotImplementedError(f"tierup.jpype has no JConversion from {named.__name__}")

    def applies_to(value: object) -> bool:
        if isinstance(value, excludes or ()):
            return False
        return (
            type(value) is exact or isinstance(value, instanceof or ()) or bool(attribute and hasattr(value, attribute))
        )

    def register(function: F) -> F:
        _conversions.append(_Conversion(cls, applies_to, function))
        note_conversion()
        return function

    return register


def forms_of(value: object) -> Iterator[Form]:
    for conversion in _conversions:
        if conversion.applies_to(value):
            try:
                target = load(conversion.target) if isinstance(conversion.target, str) else conversion.target
            except LookupError:  # no parameter can have a class that is absent
                continue
            yield Form(target._java_class, Rank.EQUIVALENT, partial(conversion.function, target))
