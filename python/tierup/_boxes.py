"""The values of Java's boxes that a plain `int`, `float` or `str` would not turn into again.

Each behaves as its base does, and arithmetic gives plain values. The core only looks at the class.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


class _Box:
    __slots__ = ()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle is plain data, which opens without tierup.
        plain = type(self).__mro__[-2]
        return plain, (plain(self),)


class Long(_Box, int):
    __slots__ = ()


class Integer(_Box, int):
    """Only for `tierup.jpype`, where a plain `int` becomes a `Long`."""

    __slots__ = ()


class Boolean(_Box, int):
    """Only for `tierup.jpype`, since nothing can inherit from `bool`."""

    __slots__ = ()


class Short(_Box, int):
    __slots__ = ()


class Byte(_Box, int):
    __slots__ = ()


class Float(_Box, float):
    __slots__ = ()


class Character(_Box, str):
    __slots__ = ()
