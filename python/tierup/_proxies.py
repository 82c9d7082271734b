"""The Python classes that stand for Java classes.

A proxy class holds all public members of its Java class, inherited ones too. Its Python bases only add protocols
such as `len` and iteration, so `isinstance` asks the VM.
"""

from __future__ import annotations

import keyword
from collections.abc import Iterator, Sequence

from . import _core, _protocols
from ._errors import ClosedError
from ._lookup import close_matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_CHUNK = 1024


class JavaClass(_core.ClassType):
    """The type of what `VM.load_class` returns. Call a class to construct; its static members are attributes."""

    _java_class: _core.Class

    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
        if "_java_class" not in namespace:
            raise TypeError(f"Java would never call the methods of {name}; use vm.implement, or vm.stub with extends")
        super().__init__(name, bases, namespace)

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


class JavaObject(_core.Object):
    """A Java object. Its public methods and fields are attributes; `==`, `hash` and `str` are Java's."""

    __slots__ = ("__weakref__",)
    _java_class: _core.Class

    def __init__(self, *_: object) -> None:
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

    def __repr__(self) -> str:
        try:
            text = str(self)
        except ClosedError:
            text = "of a closed VM"
        return f"<{self._java_class.name} {text if len(text) <= 200 else text[:200] + '...'}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self._java_class.name} lives in its VM, and cannot be pickled or copied")

    def __getattr__(self, name: str) -> Any:
        raise _no_member(type(self), "member", name)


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

    index = Sequence.index
    count = Sequence.count


Sequence.register(JavaArray)


class _MemberClass:
    """A nested class, loaded when it is first used."""

    def __init__(self, outer: _core.Class, name: str) -> None:
        self._outer, self._name = outer, name

    def __get__(self, *_: object) -> JavaClass:
        return self._outer.relative(self._name).proxy_class()


def build(java_class: _core.Class) -> JavaClass:
    """Make the proxy class of a Java class. The core calls this once for each."""
    namespace: dict[str, Any] = {
        simple: _MemberClass(java_class, name) for simple, name in reversed(java_class.member_classes())
    }
    members = _core.members_of(java_class)
    namespace |= {name: member for name, member in members.items() if not name.startswith("__")}
    namespace |= {f"{name}_": namespace[name] for name in keyword.kwlist if name in namespace}
    if constructors := namespace.pop("<init>", None):
        namespace["__init__"] = constructors

    is_array = java_class.name.startswith("[")
    package, _, name = ("", "", java_class.name) if is_array else java_class.name.rpartition(".")
    namespace |= {
        "__slots__": (),
        "__module__": package,
        "__doc__": f"The Java class {java_class.name}.",
        "_java_class": java_class,
    }
    bases = (JavaArray,) if is_array else (*_protocols.of(java_class.supertypes()), JavaObject)
    return JavaClass(name, bases, namespace)
