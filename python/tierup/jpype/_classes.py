"""`JClass`, the making of its instances, and the customizers that add Python's methods to them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakSet

from .. import _classes, _core
from .._lookup import PRIMITIVES
from .._proxies import JavaClass, JavaThrowable
from . import _protocols
from ._state import load

C = TypeVar("C", bound=type)

_PRIMITIVE_NAMES = {letter: name for name, letter in PRIMITIVES.items()}

_NOT_COPIED = {"__dict__", "__doc__", "__jclass_init__", "__module__", "__slots__", "__weakref__"}

_built: WeakSet[JClass] = WeakSet()
# By the source name of the class that they are for.
_customizers: dict[str, list[type]] = {}


class Operators(type):
    """The operators of what names a Java type: `T[:]` is a class of arrays, `T[3]` an array, `T @ x` a cast."""

    class_: Any

    def _array_class(cls) -> Any:
        raise NotImplementedError

    def _cast(cls, value: object) -> Any:
        raise NotImplementedError

    def __getitem__(cls, dimensions: Any) -> Any:
        given = dimensions if isinstance(dimensions, tuple) else (dimensions,)
        lengths = [it for it in given if not isinstance(it, slice)]
        if not given or any(it != slice(None) for it in given[len(lengths) :]):
            raise TypeError("an array's dimensions are lengths followed by `:`, as in JInt[2, :]")
        element: Any = cls
        for _ in given[len(lengths) :]:
            element = element._array_class()
        if not lengths:
            return element
        return load("java.lang.reflect.Array").newInstance(element.class_, load("int[]")(lengths))

    def __matmul__(cls, value: object) -> Any:
        return cls._cast(value)


@dataclass(frozen=True, eq=False)
class Null:
    """A `null` that has been cast, and so chooses among overloads."""

    java_class: _core.Class

    def __eq__(self, other: object) -> bool:
        return other is None or isinstance(other, Null)

    def __hash__(self) -> int:
        return hash(None)

    def __bool__(self) -> bool:
        return False


class JClass(JavaClass, Operators):
    """The type of Java's classes. `JClass(name, loader=None, initialize=True)` loads one, as does `JClass(mirror)`."""

    def __new__(cls, *args: Any, **keywords: Any) -> Any:
        is_definition = len(args) == 3 and isinstance(args[1], tuple)
        return super().__new__(cls, *args, **keywords) if is_definition else _find(*args, **keywords)

    def __init__(cls, *_: object, **__: object) -> None:
        pass

    def _array_class(cls) -> Any:
        return cls._java_class.array_class().proxy_class()

    def _cast(cls, value: object) -> Any:
        cast = _core.cast(cls._java_class, value)
        return Null(cls._java_class) if cast is None else cast

    def __repr__(cls) -> str:
        return f"<java class {cls.__name__!r}>"


def _find(name: Any, loader: object = None, initialize: bool = True) -> Any:
    mirror_class = load("java.lang.Class")
    if isinstance(name, mirror_class):
        mirror = name
    elif not isinstance(name, str | _protocols.String):
        raise TypeError(f"JClass takes the name of a class or a java.lang.Class, not {name!r}")
    else:
        try:
            mirror = load(str(name)).class_ if loader is None else mirror_class.forName(name, False, loader)
        except (LookupError, load("java.lang.ClassNotFoundException")) as error:
            raise TypeError(f"Class {name} is not found") from error
    if mirror.isPrimitive():
        raise NotImplementedError(f"tierup.jpype has no JClass for the primitive type {mirror}; use JInt or its kin")
    if initialize and not mirror.isHidden():
        mirror_class.forName(mirror.getName(), True, mirror.getClassLoader())
    return _core.class_of_mirror(mirror).proxy_class()


class _Interfaces(type):
    def __subclasscheck__(cls, other: object) -> bool:
        return isinstance(other, JavaClass) and other._java_class.is_interface

    __instancecheck__ = __subclasscheck__


class JInterface(metaclass=_Interfaces):
    """For `issubclass`, the base of all of Java's interfaces."""


def source_name(name: str) -> str:
    """Return `int[][]` for `[[I`, and `a.B.C` for `a.B$C`."""
    element = name.lstrip("[")
    dimensions = len(name) - len(element)
    if dimensions:
        element = _PRIMITIVE_NAMES.get(element, element[1:-1])
    return element.replace("$", ".") + "[]" * dimensions


def _bases(java_class: _core.Class) -> tuple[type, ...]:
    name = java_class.name
    inherited = _classes.bases_of(java_class)
    if name.startswith("["):
        return (_protocols.Array, *inherited)
    if inherited[-1] is JavaThrowable:
        return (*inherited[:-1], _protocols.JException)
    if name in _protocols.ALSO_CAUGHT_AS:
        return (*inherited, _protocols.ALSO_CAUGHT_AS[name])
    if issubclass(inherited[-1], JavaThrowable):
        return inherited
    supertypes = java_class.supertypes()
    own = (protocol for supertype, protocol in _protocols.BY_SUPERTYPE.items() if supertype in supertypes)
    return (*own, _protocols.Object, *inherited)


def build(java_class: _core.Class, additions: dict[str, Any]) -> JavaClass:
    name = source_name(java_class.name)
    namespace = _classes.namespace_of(java_class) | additions | {"__qualname__": name.rpartition(".")[2]}
    bases: tuple[type, ...] | None
    if bases := _protocols.BOXES.get(java_class.name):
        # A box is complete after `__new__`.
        del namespace["__init__"]
        namespace["_plain"] = bases[-1]
    else:
        bases = _bases(java_class)
    if _protocols.List in bases:
        namespace["remove_"] = namespace.pop("remove")
    cls = JClass(name, bases, namespace)
    for supertype in reversed(java_class.supertypes()):
        for customizer in _customizers.get(source_name(supertype), ()):
            _customize(cls, source_name(supertype), customizer)
    _built.add(cls)
    return cls


@dataclass(frozen=True)
class Override:
    sticky: bool
    """Whether it also takes the place of the method in subclasses."""
    rename: str | None
    """The name under which Java's method stays."""


def JOverride(function: Any = None, *, sticky: bool = False, rename: str | None = None) -> Any:
    """Mark a method as one that implements an interface's, or in a customizer as one that replaces Java's."""

    def mark(function: Any) -> Any:
        function.__joverride__ = Override(sticky, rename)
        return function

    return mark if function is None else mark(function)


def _customize(cls: JClass, name: str, customizer: type) -> None:
    is_own = cls.__name__ == name
    for attribute, value in vars(customizer).items():
        override = getattr(value, "__joverride__", Override(sticky=False, rename=None))
        existing = vars(cls).get(attribute)
        is_javas = type(existing).__module__ == _core.__name__
        if attribute in _NOT_COPIED or (is_javas and not is_own and not override.sticky):
            continue
        if is_javas:
            type.__setattr__(cls, override.rename or f"_{attribute}", existing)
        type.__setattr__(cls, attribute, value)
    if is_own and hasattr(customizer, "__jclass_init__"):
        customizer.__jclass_init__(cls)


def JImplementationFor(name: str, base: bool = False) -> Callable[[C], C]:
    """Give a Java class and its subtypes the attributes of the decorated class."""
    if not isinstance(name, str):
        raise TypeError(f"JImplementationFor takes the name of a Java class, not {name!r}")
    name = source_name(name)

    def register(customizer: C) -> C:
        _customizers.setdefault(name, []).append(customizer)
        for cls in list(_built):
            if name in map(source_name, cls._java_class.supertypes()):
                _customize(cls, name, customizer)
        return customizer

    return register
