"""How many arguments a callable takes, for the choice among overloads. The core reads plain functions itself."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType, MethodDescriptorType, MethodWrapperType, WrapperDescriptorType

# The fewest positional arguments and the most, if there is a limit.
Arity = tuple[int, int | None]

_BUILT_IN = (BuiltinFunctionType, MethodDescriptorType, MethodWrapperType, WrapperDescriptorType)

# A built-in's signature is text, which takes long to parse.
_by_text: dict[tuple[str | None, bool], Arity | None] = {}


def arities(function: Callable[..., object]) -> tuple[Arity | None, Arity | None]:
    """Return what the callable itself takes, and what the function that it wraps does. `None` is unknown."""
    if isinstance(function, _BUILT_IN):
        key = getattr(function, "__text_signature__", None), getattr(function, "__self__", None) is None
        if key not in _by_text:
            _by_text[key] = _arity(function, follow_wrapped=False)
        return _by_text[key], None
    own = _arity(function, follow_wrapped=False)
    # An instance of a class written in C, such as `operator.itemgetter`, only claims to take anything.
    is_opaque = isinstance(type(function).__call__, WrapperDescriptorType) and not isinstance(function, partial | type)
    if is_opaque and own == (0, None) and not hasattr(function, "__wrapped__"):
        return None, None
    is_open = own is None or own[1] is None
    return own, _arity(function, follow_wrapped=True) if is_open else None


def _arity(function: Callable[..., object], *, follow_wrapped: bool) -> Arity | None:
    try:
        parameters = inspect.signature(function, follow_wrapped=follow_wrapped).parameters.values()
    except (TypeError, ValueError):
        return None
    positional = [it for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
    is_variadic = any(it.kind == it.VAR_POSITIONAL for it in parameters)
    return sum(it.default is it.empty for it in positional), None if is_variadic else len(positional)
