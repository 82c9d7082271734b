"""Python's protocols for the Java types that mean the same. A Java method wins over a Python one of its name."""

from __future__ import annotations

import operator
from collections import abc

from ._errors import JavaException

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


def _look_up(method: abc.Callable[[object], Any], key: object) -> Any:
    """Ask Java about a key. One that is too large for Java, or that a sorted collection cannot compare, is absent."""
    try:
        return method(key)
    except OverflowError:
        return None
    except JavaException as error:
        if error.class_name != "java.lang.ClassCastException":
            raise
        return None


class _Protocol:
    __slots__ = ()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class _Iterable(_Protocol):
    __slots__ = ()

    def __iter__(self) -> Any:
        return self.iterator()


class _Iterator(_Protocol):
    __slots__ = ()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if not self.hasNext():
            raise StopIteration
        return self.next()


class _Enumeration(_Iterator):
    __slots__ = ()

    def __next__(self) -> Any:
        if not self.hasMoreElements():
            raise StopIteration
        return self.nextElement()


class _Collection(_Iterable):
    __slots__ = ()

    def __len__(self) -> int:
        return int(self.size())

    def __contains__(self, value: object) -> bool:
        return bool(_look_up(self.contains, value))


class _List(_Collection):
    __slots__ = ()

    def _position(self, index: int) -> int:
        # A plain `int`, since `remove` would look for a box among the elements.
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError("Java list index out of range")
        return index + len(self) if index < 0 else index

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self.get(position) for position in range(len(self))[index]]
        return self.get(self._position(index))

    def __setitem__(self, index: int, value: object) -> None:
        self.set(self._position(index), value)

    def __delitem__(self, index: int) -> None:
        self.remove(self._position(index))

    def append(self, value: object) -> None:
        self.add(value)

    def extend(self, values: abc.Iterable[object]) -> None:
        self.addAll(list(values))

    index = abc.Sequence.index
    count = abc.Sequence.count


class _Set(_Collection):
    __slots__ = ()


class _Map(_Protocol):
    __slots__ = ()

    def __len__(self) -> int:
        return int(self.size())

    def __iter__(self) -> Any:
        return self.keySet().iterator()

    def __contains__(self, key: object) -> bool:
        return bool(_look_up(self.containsKey, key))

    def __getitem__(self, key: object) -> Any:
        value = _look_up(self.get, key)
        if value is None and key not in self:
            raise KeyError(key)
        return value

    def __setitem__(self, key: object, value: object) -> None:
        self.put(key, value)

    def __delitem__(self, key: object) -> None:
        if key not in self:
            raise KeyError(key)
        self.remove(key)

    def keys(self) -> Any:
        return self.keySet()

    def items(self) -> list[tuple[Any, Any]]:
        return [(entry.getKey(), entry.getValue()) for entry in self.entrySet()]


class _Entry(_Protocol):
    __slots__ = ()

    def __iter__(self) -> abc.Iterator[Any]:
        return iter((self.getKey(), self.getValue()))


class _Text(_Protocol):
    __slots__ = ()

    def __len__(self) -> int:
        return int(self.length())


class _Number(_Protocol):
    __slots__ = ()

    def __float__(self) -> float:
        return float(self.doubleValue())

    def __int__(self) -> int:
        # `longValue` would cut a large number short without a word.
        whole = self.toBigInteger() if "toBigInteger" in vars(type(self)) else self
        if "toByteArray" in vars(type(whole)):
            return int.from_bytes(bytes(whole.toByteArray()), signed=True)
        return int(self.longValue())


class _Comparable(_Protocol):
    __slots__ = ()

    def __lt__(self, other: object) -> bool:
        return bool(self.compareTo(other) < 0)

    def __le__(self, other: object) -> bool:
        return bool(self.compareTo(other) <= 0)

    def __gt__(self, other: object) -> bool:
        return bool(self.compareTo(other) > 0)

    def __ge__(self, other: object) -> bool:
        return bool(self.compareTo(other) >= 0)


class _Closeable(_Protocol):
    __slots__ = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Stage(_Protocol):
    __slots__ = ()

    def __await__(self) -> abc.Generator[Any, None, Any]:
        from ._awaiting import result_of

        return result_of(self).__await__()


abc.Sequence.register(_List)
abc.Set.register(_Set)
abc.Mapping.register(_Map)

# Each comes before those that it overrides.
_PROTOCOLS: list[tuple[str, type]] = [
    ("java.util.List", _List),
    ("java.util.Set", _Set),
    ("java.util.Collection", _Collection),
    ("java.util.Map", _Map),
    ("java.lang.Iterable", _Iterable),
    ("java.util.stream.BaseStream", _Iterable),
    ("java.util.Enumeration", _Enumeration),
    ("java.util.Iterator", _Iterator),
    ("java.util.Map$Entry", _Entry),
    ("java.lang.CharSequence", _Text),
    ("java.lang.Number", _Number),
    ("java.lang.Comparable", _Comparable),
    ("java.lang.AutoCloseable", _Closeable),
    ("java.util.concurrent.CompletionStage", _Stage),
]


def of(supertypes: abc.Collection[str]) -> abc.Iterable[type]:
    """Return the base classes for the proxy of a Java class with these supertypes."""
    return dict.fromkeys(protocol for name, protocol in _PROTOCOLS if name in supertypes)
