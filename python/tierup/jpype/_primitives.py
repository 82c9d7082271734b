"""The primitive types. Calling one casts as Java does, and gives a value that chooses among overloads by its type."""

from __future__ import annotations

import ctypes
from typing import Any, Self, SupportsFloat, SupportsInt

from .. import _boxes
from ._classes import Operators
from ._state import load


class Primitive(Operators):
    _keyword: str
    _box: str
    # By this attribute, the core knows a type that stands for its `class_` as an argument.
    _java_class = None

    @property
    def class_(cls) -> Any:
        return load(f"java.lang.{cls._box}").TYPE

    def _array_class(cls) -> Any:
        return load(f"{cls._keyword}[]")

    def _cast(cls, value: object) -> Any:
        return cls(value)

    def __instancecheck__(cls, instance: object) -> bool:
        # What Java returns has the base class.
        return super().__instancecheck__(instance) or type(instance) is cls.__base__

    def __repr__(cls) -> str:
        return f"<java class {cls.__name__!r}>"


class JBoolean(_boxes.Boolean, metaclass=Primitive):
    _keyword = "boolean"
    _box = "Boolean"

    def __new__(cls, value: object = False) -> Self:
        return super().__new__(cls, bool(value))

    def __repr__(self) -> str:
        return repr(bool(self))


class JChar(_boxes.Character, metaclass=Primitive):
    _keyword = "char"
    _box = "Character"

    def __new__(cls, value: str | SupportsInt = 0) -> Self:
        if isinstance(value, str) and (len(value) != 1 or ord(value) > 0xFFFF):
            raise ValueError(f"a JChar is one UTF-16 code unit, not {value!r}")
        return super().__new__(cls, value if isinstance(value, str) else chr(int(value) & 0xFFFF))

    def __index__(self) -> int:
        return ord(self)


def _wrap(value: SupportsInt | str, bits: int) -> int:
    half = 1 << bits - 1
    return ((ord(value) if isinstance(value, JChar) else int(value)) + half) % (2 * half) - half


class JByte(_boxes.Byte, metaclass=Primitive):
    _keyword = "byte"
    _box = "Byte"

    def __new__(cls, value: SupportsInt = 0) -> Self:
        return super().__new__(cls, _wrap(value, 8))


class JShort(_boxes.Short, metaclass=Primitive):
    _keyword = "short"
    _box = "Short"

    def __new__(cls, value: SupportsInt = 0) -> Self:
        return super().__new__(cls, _wrap(value, 16))


class JInt(_boxes.Integer, metaclass=Primitive):
    _keyword = "int"
    _box = "Integer"

    def __new__(cls, value: SupportsInt = 0) -> Self:
        return super().__new__(cls, _wrap(value, 32))


class JLong(_boxes.Long, metaclass=Primitive):
    _keyword = "long"
    _box = "Long"

    def __new__(cls, value: SupportsInt = 0) -> Self:
        return super().__new__(cls, _wrap(value, 64))


class JFloat(_boxes.Float, metaclass=Primitive):
    _keyword = "float"
    _box = "Float"

    def __new__(cls, value: SupportsFloat = 0) -> Self:
        return super().__new__(cls, ctypes.c_float(float(value)).value)


class JDouble(float, metaclass=Primitive):
    _keyword = "double"
    _box = "Double"
