"""Python objects that implement Java's interfaces, by `JImplements` and `JProxy`.

Such an object is Python's own. Java gets a peer whose Python side is a `_Dispatcher`, the same one for as long as Java
keeps it, and gives the object itself back.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from .. import _core
from .._conversions import Form, Rank
from .._proxies import JavaClass
from ._classes import JClass
from ._state import jvm, load, note_conversion

C = TypeVar("C", bound=type)

# How the names of the core's classes for peers start.
PEER_CLASS = "tierup.PythonObject"

_ABSTRACT = 0x400
_METHODS_OF_OBJECT = {"equals", "hashCode", "toString"}

# By the `id` of the object, which its dispatcher keeps alive.
_dispatchers: WeakValueDictionary[int, _Dispatcher] = WeakValueDictionary()


class _Interfaces:
    """Interfaces as users name them, which are loaded when they are first needed."""

    def __init__(self, given: Iterable[Any]) -> None:
        self._given = [each for it in given for each in (it if isinstance(it, list | tuple) else [it])]
        if not self._given:
            raise TypeError("at least one Java interface is needed")

    def classes(self) -> list[Any]:
        classes = [it if isinstance(it, JavaClass) else self._load(it) for it in self._given]
        for cls in classes:
            if not cls._java_class.is_interface:
                raise TypeError(f"{cls.__name__} is not a Java interface")
        return list(dict.fromkeys(classes))

    @staticmethod
    def _load(name: Any) -> Any:
        return jvm().known_classes.get(str(name)) or JClass(name, initialize=False)


def _abstract_methods(interface: Any) -> set[str]:
    if "_abstract_names" not in vars(interface):
        methods = (method for method in interface.class_.getMethods() if method.getModifiers() & _ABSTRACT)
        interface._abstract_names = {str(method.getName()) for method in methods} - _METHODS_OF_OBJECT
    return interface._abstract_names  # type: ignore[no-any-return]


class _Dispatcher:
    """Has as attributes the methods that Java calls."""

    def __init__(self, owner: object, face: object, find: Callable[[str], object]) -> None:
        self._owner = owner
        # What comes back from Java.
        self._face = face
        self._find = find
        self._peer: _core.Object | None = None

    def __getattr__(self, name: str) -> object:
        method = self._find(name)
        if method is None:
            raise load("java.lang.NoSuchMethodError")(name)
        return method


def adopt(_: type, proxy: _core.Object) -> object:
    """Return the Python object for a peer."""
    dispatcher: Any = _core.peer_of(proxy)
    if dispatcher._peer is None:
        dispatcher._peer = proxy
    return dispatcher._face


class JProxy:
    """Implements interfaces by the functions in `dict`, or else the methods of `inst`.

    With `convert`, Java gives back `inst` in place of the proxy.
    """

    def __init__(
        self, intf: object, dict: Mapping[str, object] | None = None, inst: object = None, convert: bool = False
    ) -> None:
        if dict is None and inst is None:
            raise TypeError("JProxy needs a dict or an inst")
        self._java_interfaces = _Interfaces([intf])
        self._java_interfaces.classes()
        self._functions = dict or {}
        self._instance = inst
        self._converts = convert and inst is not None

    def _method(self, name: str) -> object:
        if name not in self._functions:
            return getattr(self._instance, name, None)
        function: Any = self._functions[name]
        return function if self._instance is None else partial(function, self._instance)


def _dispatcher(value: object) -> tuple[_Dispatcher, list[str]]:
    """Return a new dispatcher, and the names that it has methods for."""
    if isinstance(value, JProxy):
        face = value._instance if value._converts else value
        return _Dispatcher(value, face, value._method), [*value._functions, *dir(value._instance)]
    return _Dispatcher(value, value, lambda name: getattr(value, name, None)), dir(value)


def _peer(interfaces: list[Any], value: Any) -> object:
    dispatcher = _dispatchers.get(id(value))
    if dispatcher is None:
        if not isinstance(value, JProxy):
            _check(type(value), interfaces)
        dispatcher, names = _dispatcher(value)
        names += [name for interface in interfaces for name in _abstract_methods(interface)]
        _core.new_implementation(jvm()._machine, [it._java_class for it in interfaces], dispatcher, names)
        _dispatchers[id(value)] = dispatcher
    return dispatcher._peer


def forms_of(value: object) -> list[Form]:
    owner = value if isinstance(value, JProxy) else type(value)
    given: _Interfaces | None = getattr(owner, "_java_interfaces", None)
    interfaces = given.classes() if given else []
    return [Form(interface._java_class, Rank.OWN, partial(_peer, interfaces)) for interface in interfaces]


def _check(cls: type, interfaces: list[Any]) -> None:
    for interface in interfaces:
        for name in sorted(_abstract_methods(interface)):
            if not any(hasattr(vars(base).get(name), "__joverride__") for base in cls.__mro__):
                raise NotImplementedError(
                    f"{cls.__name__} needs a method {name} with @JOverride for {interface.__name__}"
                )


def JImplements(*interfaces: object, deferred: bool = False) -> Callable[[C], C]:
    """Let the instances of a class serve as these interfaces. With `deferred`, the VM need not have started."""
    given = _Interfaces(interfaces)

    def implement(cls: C) -> C:
        if not deferred:
            _check(cls, given.classes())
        cls._java_interfaces = given  # type: ignore[attr-defined]
        note_conversion()
        return cls

    return implement
