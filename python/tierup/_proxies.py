"""The metaclass and the bases of the Python classes that stand for Java classes. `_classes` makes those.

The core calls these attributes of a class:

- `_adopt(proxy)`, if there is one, gives what stands for a Java object in place of a plain proxy. Its argument is an
  instance of `_holder`.
- `_construct(*args)` runs a constructor for an instance that is no plain proxy.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import GenericAlias

from . import _core
from ._errors import ClosedError, JavaException
from ._lookup import close_matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn, Self

_CHUNK = 1024
_NUMPY_TYPES = dict(zip("ZBCSIJFD", "?bHhiqfd", strict=True))


class _Root(type):
    """The type of `JavaObject`. Python lets no exception inherit from that, yet a throwable is a Java object."""

    def __instancecheck__(cls, instance: object) -> bool:
        return super().__instancecheck__(instance) or (cls is JavaObject and isinstance(type(instance), JavaClass))


class JavaClass(_core.ClassType, _Root):
    """The type of what `VM.load_class` returns. Call a class to construct; its static members are attributes."""

    _java_class: _core.Class

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], /, **keywords: object) -> Any:
        if "_java_class" in namespace:
            return super().__new__(cls, name, bases, namespace)
        vm = next(base for base in bases if isinstance(base, JavaClass))._java_class.owner
        return vm._define_subclass(cls, name, bases, namespace, keywords)

    @property
    def class_(cls) -> Any:
        """The `java.lang.Class`. The class itself converts to it as an argument."""
        return _core.mirror_of(cls._java_class)

    def __setattr__(cls, name: str, value: object) -> None:
        member = vars(cls).get(name)
        if isinstance(member, _core.Field):
            member.__set__(None, value)
        elif name.startswith("_"):
            super().__setattr__(name, value)
        else:
            raise _no_member(cls, "field", name)

    def __instancecheck__(cls, instance: object) -> bool:
        return issubclass(type(instance), cls)

    def __subclasscheck__(cls, other: type) -> bool:
        if type.__subclasscheck__(cls, other):
            return True
        return isinstance(other, JavaClass) and other._java_class.is_subtype_of(cls._java_class)

    def __repr__(cls) -> str:
        return f"<Java class {cls._java_class.name}>"

    def _missing(cls, name: str) -> NoReturn:
        raise _no_member(cls, "member", name)

    if TYPE_CHECKING:

        def __getattr__(cls, name: str) -> Any: ...


def _no_member(cls: type, kind: str, name: str) -> AttributeError:
    # Libraries probe for underscored names all the time, and nobody reads those errors.
    similar = [] if name.startswith("_") else close_matches(name, (it for it in dir(cls) if not it.startswith("_")))
    owner = getattr(vars(cls).get("_java_class"), "name", cls.__name__)
    return AttributeError(
        f"{owner} has no public {kind} {name!r}" + f" (the closest: {', '.join(similar)})" * bool(similar)
    )


class _Instance:
    """What throwables share with all other Java objects."""

    __slots__ = ()
    _java_class: _core.Class

    def __class_getitem__(cls, arguments: Any) -> Any:
        """`ArrayList[str]` is for type checkers, and acts as `ArrayList`."""
        return GenericAlias(cls, arguments)

    def _construct(self, *_: object) -> None:
        raise TypeError(f"{self._java_class.name} is abstract or has no public constructor")

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        try:
            return bool(self.equals(other))
        except (TypeError, ValueError, OverflowError):  # Java has nothing like `other`.
            return NotImplemented

    def __hash__(self) -> int:
        return int(self.hashCode())

    def __str__(self) -> str:
        text = self.toString()
        return "null" if text is None else str(text)

    # A real `__getattr__` would make CPython allocate a bound method for each call.
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class JavaObject(_core.Object, _Instance, metaclass=_Root):
    """A Java object. Its public methods and fields are attributes; `==`, `hash` and `str` are Java's."""

    __slots__ = ("__weakref__",)

    def __init__(self, *args: object) -> None:
        self._construct(*args)

    def __repr__(self) -> str:
        try:
            text = str(self)
        except ClosedError:
            text = "of a closed VM"
        return f"<{self._java_class.name} {text if len(text) <= 200 else text[:200] + '...'}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self._java_class.name} lives in its VM, and cannot be pickled or copied; see vm.dumps")


class _Detail:
    """An attribute of an exception that is asked of Java, unless it was recorded when the exception was thrown."""

    def __init__(self, ask: Callable[[Any], object]) -> None:
        self._ask = ask

    def __get__(self, throwable: object, _: type | None = None) -> Any:
        return self if throwable is None else self._ask(throwable)


def _stack_trace(throwable: JavaThrowable) -> str:
    vm = throwable._java_class.owner
    text = vm.load_class("java.io.StringWriter")()
    throwable.printStackTrace(vm.load_class("java.io.PrintWriter")(text))
    return str(text)


class JavaThrowable(JavaException, _Instance):
    """A Java throwable, which Python can raise and catch. One that Java threw is readable after `close` too."""

    _holder = _core.Object
    _constructors: Callable[..., None] | None = None
    _proxy: _core.Object
    _hash: int | None = None

    class_name: Any = _Detail(lambda self: self._java_class.name)
    message: Any = _Detail(lambda self: self.getMessage())
    stack_trace: Any = _Detail(_stack_trace)
    throwable: Any = _Detail(lambda self: self)

    def __new__(cls, *args: object, **_: object) -> Self:
        self = super().__new__(cls, *args)
        self._proxy = _core.Object()
        return self

    def __init__(self, *args: object) -> None:
        self._construct(*args)

    def _construct(self, *args: object) -> None:
        constructors = type(self)._constructors
        return super()._construct() if constructors is None else constructors(self._proxy, *args)

    @classmethod
    def _adopt(cls, proxy: _core.Object) -> Self:
        self = JavaException.__new__(cls)
        self._proxy = proxy
        return self

    def _describe(self, class_name: str, message: str | None, stack_trace: str) -> None:
        """The core calls this for a throwable that Java has thrown."""
        self.args = class_name, message, stack_trace
        self.message = message
        self.stack_trace = stack_trace

    def __eq__(self, other: object) -> bool:
        try:
            return _Instance.__eq__(self, other)
        except ClosedError:
            return False

    def __hash__(self) -> int:
        if self._hash is None:
            try:
                self._hash = _Instance.__hash__(self)
            except ClosedError:
                self._hash = id(self)
        return self._hash

    def __str__(self) -> str:
        return JavaException.__str__(self) if "stack_trace" in vars(self) else _Instance.__str__(self)

    def __reduce__(self) -> tuple[type[JavaException], tuple[object, ...]]:
        return JavaException, (self.class_name, self.message, self.stack_trace)


class JavaArray(_core.Array, JavaObject):
    """A Java array. One of a primitive type is also a writable buffer, so `numpy.asarray` copies nothing."""

    __slots__ = ()

    def __init__(self, *_: object) -> None:
        raise TypeError("vm.array() makes Java arrays")

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._get(index)
        span = range(len(self))[index]
        return self._slice(span.start, span.stop) if span.step == 1 else [self._get(position) for position in span]

    def __setitem__(self, index: int | slice, value: Any) -> None:
        if not isinstance(index, slice):
            _core.set_element(self, index, value)
            return
        span, values = range(len(self))[index], list(value)
        if len(span) != len(values):
            raise ValueError(f"cannot assign {len(values)} values to {len(span)} elements of a Java array")
        for position, element in zip(span, values, strict=True):
            _core.set_element(self, position, element)

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _CHUNK):
            yield from self._slice(start, start + _CHUNK)

    def __str__(self) -> str:
        return str(self[:]) if len(self) <= _CHUNK else f"{str(self[:10])[:-1]}, ... {len(self)} in all]"

    def __contains__(self, value: object) -> bool:
        return value in iter(self)

    index = Sequence.index
    count = Sequence.count


Sequence.register(JavaArray)


class JavaMatrix(JavaArray):
    """An array of arrays of a primitive type, which numpy can copy row by row."""

    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        if copy is False:
            raise ValueError("the rows of a Java array lie apart, so numpy cannot view them without a copy")
        name = self._java_class.name
        shape = []
        row: Any = self
        while isinstance(row, JavaArray):
            shape.append(len(row))
            row = row[0] if len(row) else None
        # Below an empty or a missing row, nothing has a length.
        shape += [0] * (name.count("[") - len(shape))
        copied = numpy.empty(shape, _NUMPY_TYPES[name[-1]])
        if not self._copy_to(copied):
            return numpy.array(list(self), dtype)
        return copied if dtype is None else copied.astype(dtype, copy=False)
