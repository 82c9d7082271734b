"""Python's protocols for Java's types, where JPype's differ from tierup's. Each class is a base of proxy classes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from .. import _core
from .._errors import JavaException
from .._proxies import JavaArray, JavaThrowable
from ._state import load


class Object:
    __slots__ = ()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __repr__(self) -> str:
        return f"<java object {type(self).__name__!r}>"


class JException(JavaThrowable, Object):
    """The base of all of Java's throwables."""

    def _describe(self, class_name: str, message: str | None, stack_trace: str) -> None:
        self.args = (message,)
        self.stack_trace = stack_trace

    def message(self) -> str | None:  # type: ignore[override]
        text = self.args[0] if "stack_trace" in vars(self) else self.getMessage()
        return None if text is None else str(text)

    def stacktrace(self) -> str:
        return str(self.stack_trace)

    def __str__(self) -> str:
        return self.class_name + ("" if (message := self.message()) is None else f": {message}")  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"{type(self).__qualname__}({self.message()!r})"

    def __reduce__(self) -> tuple[type[JavaException], tuple[object, ...]]:
        return JavaException, (self.class_name, self.message(), self.stack_trace)


def _compare(operation: Callable[[str, str], bool]) -> Callable[[String, object], bool]:
    def method(self: String, other: object) -> bool:
        return operation(str(self), str(other)) if isinstance(other, str | String) else NotImplemented

    return method


class String(Object):
    """It is equal to the `str` of its characters, and finds the same entry of a `dict`."""

    __slots__ = ()

    __eq__ = _compare(operator.eq)
    __lt__ = _compare(operator.lt)
    __le__ = _compare(operator.le)
    __gt__ = _compare(operator.gt)
    __ge__ = _compare(operator.ge)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return _core.value_of(self)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return repr(str(self))

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)

    def __bool__(self) -> bool:
        return not self.isEmpty()

    def __getitem__(self, index: int | slice) -> str:
        return str(self)[index]

    def __iter__(self) -> Iterator[str]:
        return iter(str(self))

    def __contains__(self, part: object) -> bool:
        return bool(self.contains(part))

    def __add__(self, other: object) -> Any:
        return self.concat(other) if isinstance(other, str | String) else NotImplemented


class CharSequence(Object):
    __slots__ = ()

    def __bool__(self) -> bool:
        return True


class Box:
    """Stands before `int`, `float` or `str` in the class of a box, which is both a Python value and a Java object."""

    _holder = _core.Object
    _constructors: Any
    _plain: Any
    _proxy: _core.Object

    def __new__(cls, *args: object) -> Self:
        proxy = _core.Object()
        cls._constructors(proxy, *args)
        return cls._adopt(proxy)

    @classmethod
    def _adopt(cls, proxy: _core.Object) -> Self:
        self: Self = cls._plain.__new__(cls, _core.value_of(proxy))
        self._proxy = proxy
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self._plain, (self._plain(self),)


class Boolean(Box):
    def __repr__(self) -> str:
        return repr(bool(self))


class Array(Object):
    __slots__ = ()

    def __init__(self, contents: Any) -> None:
        if isinstance(contents, Iterator) or (isinstance(contents, Object) and isinstance(contents, Iterable)):
            contents = list(contents)
        made: Any = _core.new_array(self._java_class, contents)
        # A view of a Java array is converted to that very array.
        if isinstance(contents, memoryview) or getattr(contents, "base", None) is not None:
            made = made.clone()
        _core.bind(self, made)  # type: ignore[arg-type]

    @property
    def length(self) -> int:
        return len(self)

    def clone(self) -> Any:
        return load("java.util.Arrays").copyOf(self, self.length)

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._get(index)
        span = range(self.length)[index]
        if span.step == 1 and span:
            return load("java.util.Arrays").copyOfRange(self, span.start, span.stop)
        return type(self)([self._get(position) for position in span])

    def __str__(self) -> str:
        match self._java_class.name:
            case "[B":
                return bytes(self).decode(errors="replace")
            case "[C":
                return str(load("java.lang.String")(self))
        return str(self._slice(0, self.length))

    def __repr__(self) -> str:
        return f"<java array {type(self).__name__!r}>"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str) and self._java_class.name == "[C":
            return str(self) == other
        return isinstance(other, JavaArray) and bool(self.equals(other))

    def __hash__(self) -> int:
        return int(self.hashCode())


class List(Object):
    __slots__ = ()

    def _view(self, part: slice) -> Any:
        span = range(self.size())[part]
        if span.step != 1:
            raise TypeError("a slice of a Java list cannot have a step")
        return self.subList(span.start, max(span.start, span.stop))

    def __getitem__(self, index: int | slice) -> Any:
        return self._view(index) if isinstance(index, slice) else self.get(self._position(index))

    def __setitem__(self, index: int | slice, value: Any) -> None:
        if not isinstance(index, slice):
            self.set(self._position(index), value)
            return
        values = list(value)
        view = self._view(index)
        view.clear()
        view.addAll(values)

    def __delitem__(self, index: int | slice) -> None:
        if isinstance(index, slice):
            self._view(index).clear()
        else:
            self.pop(index)

    def insert(self, index: int, value: object) -> None:
        self.add(len(range(self.size())[:index]), value)

    def pop(self, index: int = -1) -> Any:
        return self.remove_(self._position(index))

    def remove(self, value: object) -> None:
        """Python's `remove`, which takes no index. Java's is `remove_`."""
        position = self.indexOf(value)
        if position < 0:
            raise ValueError(f"{value!r} is not in the list")
        self.pop(position)

    def reverse(self) -> None:
        load("java.util.Collections").reverse(self)

    def __iadd__(self, values: Iterable[object]) -> Self:
        self.extend(values)
        return self

    def __add__(self, values: Iterable[object]) -> Any:
        return load("java.util.ArrayList")(self).__iadd__(values)


class Entry(Object):
    __slots__ = ()

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> Any:
        return (self.getKey(), self.getValue())[index]


class Thread(Object):
    """A Python thread joins the VM at its first call and leaves as it ends, so nothing needs to be done for either."""

    __slots__ = ()

    @staticmethod
    def attach() -> None:
        pass

    attachAsDaemon = detach = attach

    @staticmethod
    def isAttached() -> bool:
        return True


# Each comes before those that it overrides.
BY_SUPERTYPE: dict[str, type] = {
    "java.lang.String": String,
    "java.lang.CharSequence": CharSequence,
    "java.util.List": List,
    "java.util.Map$Entry": Entry,
    "java.lang.Thread": Thread,
}

# The bases of a box, in place of a proxy's.
BOXES: dict[str, tuple[type, type]] = {
    **{f"java.lang.{name}": (Box, int) for name in ("Byte", "Short", "Integer", "Long")},
    "java.lang.Float": (Box, float),
    "java.lang.Double": (Box, float),
    "java.lang.Boolean": (Boolean, int),
    "java.lang.Character": (Box, str),
}

# The Python exceptions that also catch a throwable.
ALSO_CAUGHT_AS: dict[str, type] = {
    "java.lang.IndexOutOfBoundsException": IndexError,
    "java.lang.NullPointerException": ValueError,
}
