"""`JObject`, `JString` and `JArray`. Each makes Java objects when it is called, and is their base for `isinstance`."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._proxies import JavaClass
from . import _protocols
from ._classes import JClass, Operators
from ._primitives import JBoolean, JByte, JChar, JDouble, JFloat, JInt, JLong, JShort, Primitive
from ._state import load

# By the formats of Python's buffers.
_ELEMENT_TYPES: dict[str, Primitive] = {
    "?": JBoolean,
    **dict.fromkeys("bB", JByte),
    "H": JChar,
    "h": JShort,
    "i": JInt,
    **dict.fromkeys("lq", JLong),
    "f": JFloat,
    "d": JDouble,
}


class _StandIn(Operators):
    """The type of a name that stands for a Java class even before the VM has started."""

    _name: str

    @property
    def _java_class(cls) -> _core.Class:
        return load(cls._name)._java_class  # type: ignore[no-any-return]

    @property
    def class_(cls) -> Any:
        return load(cls._name).class_

    def _array_class(cls) -> Any:
        return load(cls._name)[:]

    def _cast(cls, value: object) -> Any:
        return load(cls._name) @ value

    def __subclasscheck__(cls, other: type) -> bool:
        is_java = isinstance(other, JavaClass)
        return other is cls or (is_java and cls._name in ("java.lang.Object", other._java_class.name))  # type: ignore[attr-defined]

    def __instancecheck__(cls, instance: object) -> bool:
        return issubclass(type(instance), cls)


def _java_type(given: Any) -> Any:
    return given if isinstance(given, Operators) else JClass(given, initialize=False)


class JString(metaclass=_StandIn):
    """`JString(...)` constructs a `java.lang.String`."""

    _name = "java.lang.String"

    def __new__(cls, *args: object) -> Any:
        return load(cls._name)(*args)


class JObject(metaclass=_StandIn):
    """`JObject(value, type)` casts. A primitive type boxes, and the default is the value's own Java class."""

    _name = "java.lang.Object"

    def __new__(cls, value: object = None, type: object = None) -> Any:
        if isinstance(type, Primitive):
            return load(f"java.lang.{type._box}") @ type(value)
        if type is not None:
            return _java_type(type) @ value
        if value is None:
            return cls @ None
        own = load("java.util.Objects").requireNonNull(cls @ value)
        return JString @ own if isinstance(own, str) and not isinstance(own, _protocols.Box) else own


class _Arrays(type):
    def __subclasscheck__(cls, other: type) -> bool:
        return other is cls or issubclass(other, _protocols.Array)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _protocols.Array)


class JArray(metaclass=_Arrays):
    """`JArray(type, dims=1)` is a class of arrays. Call that with a length, or with the elements."""

    def __new__(cls, tp: object, dims: int = 1) -> Any:
        if not 1 <= dims <= 255:
            raise ValueError(f"an array has 1 to 255 dimensions, not {dims}")
        return _java_type(tp)[(slice(None),) * dims]

    @staticmethod
    def of(array: Any, dtype: object = None) -> Any:
        """Return a copy of a buffer, such as a numpy array, with its shape and by default its type of element."""
        with memoryview(array) as view:
            element = dtype or _ELEMENT_TYPES.get(view.format.lstrip("@=<"))
            if element is None:
                raise TypeError(f"Java has no type for a buffer's elements of the format {view.format!r}")
            return JArray(element, view.ndim)(array)
