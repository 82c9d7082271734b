"""Python classes that extend Java's.

Each has a Java class of its own, whose overrides call the Python object. That object is both the proxy of its Java
instance and the instance's peer, so it comes back from Java as itself, and the two are collected as a cycle.

The bases of `class Mine(Mixin, Runnable, AbstractList)` become these, so that `super()` finds Java's members:

    Mixin, _Extension, (AbstractList's protected members), AbstractList, (Runnable's), Runnable
"""

from __future__ import annotations

import inspect
import keyword
import threading
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from typing import Any, Self

from . import _core
from ._callables import Arity, arities
from ._classes import attributes_of
from ._proxies import JavaClass, JavaThrowable

_FINAL = 0x10

# Held from the choice of a name until it is taken.
_naming = threading.RLock()


class Subclass(JavaClass):
    """The type of a Python class that extends Java's."""

    # The nearest superclass that is Java's own.
    _java_base: JavaClass
    _abstract_methods: set[str]

    def __call__(cls, *args: object, **keywords: object) -> Any:
        if cls._abstract_methods:
            raise TypeError(f"{cls.__name__} lacks the abstract methods {', '.join(sorted(cls._abstract_methods))}")
        instance = cls.__new__(cls, *args, **keywords)  # type: ignore[arg-type]
        if isinstance(instance, _Extension):
            instance._run_init(args, keywords)
        return instance

    def __setattr__(cls, name: str, value: object) -> None:
        member = inspect.getattr_static(cls, name, None)
        if isinstance(member, _core.Field):
            member.__set__(None, value)
        else:
            type.__setattr__(cls, name, value)

    def __repr__(cls) -> str:
        return type.__repr__(cls)


class _Extension:
    """Stands before the Java bases of each subclass, and joins its instances to Java's."""

    _holder = _core.Object
    _java_class: _core.Class
    _java_base: JavaClass
    # Whether it has a Java object, whose constructor is yet to run.
    _is_blank = False

    def __init__(self, *args: object) -> None:
        self._construct(*args)

    def _own_proxy(self) -> Any:
        return self._proxy if isinstance(self, JavaThrowable) else self

    def _is_constructed(self) -> bool:
        return _core.is_bound(self._own_proxy()) and not self._is_blank

    def _has_only_interfaces(self) -> bool:
        return self._java_base._java_class.name == "java.lang.Object"

    def _construct(self, *args: object) -> None:
        if self._is_constructed():
            if args or not self._has_only_interfaces():
                raise TypeError(f"the Java constructor of this {type(self).__name__} has already run")
            return
        constructors = _members_of(self._java_base)._constructors
        if constructors is None:
            raise TypeError(f"{self._java_base._java_class.name} has no public or protected constructor")
        # The constructor may call an override, so the two objects are joined first.
        if not vars(self).pop("_is_blank", False):
            _core.allocate(self._java_class, self._own_proxy())
            _core.attach_peer(self, self)
        try:
            constructors(self, *args)
        except BaseException:
            vars(self)["_is_blank"] = True
            raise

    def _run_init(self, args: tuple[object, ...], keywords: dict[str, object]) -> None:
        """As in Java, the superclass's constructor without parameters runs if no other is called."""
        if self._has_only_interfaces():
            self._construct()
        type(self).__init__(self, *args, **keywords)
        if not self._is_constructed():
            self._construct()

    def _initialize(self) -> None:
        """The core calls this as the constructor, when Java makes an instance."""
        vars(self)["_is_blank"] = True
        self._run_init((), {})

    @classmethod
    def _adopt(cls, proxy: _core.Object) -> Self:
        known = _core.peer_of(proxy)
        if isinstance(known, cls) and _core.is_same(known, proxy):
            return known
        # Java has made this one. A clone still names the Python object of its original.
        layout: Any = JavaThrowable if issubclass(cls, JavaThrowable) else _core.Object
        made: Self = layout.__new__(cls)
        _core.bind(made._own_proxy(), proxy)
        if known is not None:
            vars(made).update({name: value for name, value in vars(known).items() if name != "_proxy"})
        _core.attach_peer(made, made)
        return made


def _members_of(base: JavaClass) -> Any:
    """Return a plain class with all that a subclass inherits from `base`."""
    if "_inherited" not in vars(base):
        attributes = attributes_of(base._java_class, for_subclass=True)
        base._inherited = type(f"MembersOf{base.__name__}", (), attributes | {"__slots__": ()})
    return base._inherited


@cache
def _metaclass(of_bases: type) -> type[Subclass]:
    if issubclass(of_bases, Subclass):
        return of_bases
    return Subclass if of_bases is JavaClass else type("Subclass", (Subclass, of_bases), {})


def _arrange(bases: tuple[type, ...], interfaces: list[JavaClass]) -> tuple[type, ...]:
    is_exception = any(issubclass(base, BaseException) for base in bases)
    arranged: list[type] = []
    for base in (*(base for base in bases if base not in interfaces), *interfaces):
        if not isinstance(base, JavaClass) or isinstance(base, Subclass):
            arranged.append(base)
            continue
        if not any(issubclass(earlier, _Extension) for earlier in arranged):
            arranged.append(_Extension)
        arranged.append(_members_of(base))
        # An exception cannot have the layout of a proxy too.
        if not (is_exception and base in interfaces):
            arranged.append(base)
    return tuple(arranged)


def _python_attributes(cls: type) -> Iterator[str]:
    """Yield the names that lead to a class of the user's, and not to one of Java's or of ours."""
    java = [base for base in cls.__mro__ if isinstance(base, JavaClass) and not isinstance(base, Subclass)]
    inherited = {_Extension, *(ancestor for base in java for ancestor in base.__mro__)}
    seen: set[str] = set()
    for base in cls.__mro__:
        if base not in inherited and "_constructors" not in vars(base):
            yield from vars(base).keys() - seen
        seen |= vars(base).keys()


def _arity(cls: type, name: str) -> Arity:
    """Return how many arguments a method takes, besides `self`."""
    function: Callable[..., object] = getattr(cls, name)
    own, inner = arities(function)
    fewest, most = inner or own or (0, None)
    attribute = inspect.getattr_static(cls, name)
    if isinstance(attribute, staticmethod | classmethod) or not hasattr(attribute, "__get__"):
        return fewest, most
    return max(fewest - 1, 0), most and most - 1


def _methods(cls: type) -> dict[str, Arity]:
    methods = {}
    for name in list(_python_attributes(cls)):
        if name.startswith("__") or not callable(getattr(cls, name, None)):
            continue
        java_name = name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name
        if java_name != name:
            type.__setattr__(cls, java_name, inspect.getattr_static(cls, name))
        methods[java_name] = _arity(cls, name)
    return methods


def _free_name(machine: _core.Machine, cls: type) -> str:
    own = cls.__qualname__.replace(".<locals>", "").replace(".", "$")
    first = "".join("_" if letter in ";[/<>" else letter for letter in f"python.{cls.__module__}.{own}")
    names = (f"{first}${number}" if number > 1 else first for number in count(1))
    return next(name for name in names if not _core.loaded_classes(machine, name))


def define(
    machine: _core.Machine,
    metaclass: type,
    name: str,
    bases: tuple[type, ...],
    namespace: dict[str, Any],
    keywords: dict[str, object],
) -> JavaClass:
    """Carry out a `class` statement."""
    java = [base for base in bases if isinstance(base, JavaClass)]
    interfaces = [base for base in java if base._java_class.is_interface]
    classes = [base for base in java if base not in interfaces]
    parent = next((base for base in classes if all(issubclass(base, other) for other in classes)), None)
    if classes and parent is None:
        raise TypeError(f"{name} can extend only one Java class, not {' and '.join(it.__name__ for it in classes)}")
    if parent is None:
        parent = java[0]._java_class.owner.load_class("java.lang.Object")
        bases += (parent,)
    if parent._java_class.modifiers & _FINAL:
        raise TypeError(f"{parent._java_class.name} is final, and cannot be extended")

    cls = type.__new__(_metaclass(metaclass), name, _arrange(bases, interfaces), namespace, **keywords)
    cls._java_base = parent._java_base if isinstance(parent, Subclass) else parent
    supertypes = [base._java_class for base in (parent, *interfaces)]
    added = [("<init>", "()V")] if _arity(cls, "__init__")[0] == 0 else []
    with _naming:
        internal_name = _free_name(machine, cls).replace(".", "/")
        cls._java_class, cls._abstract_methods = _core.define_subclass(
            machine, internal_name, supertypes, _methods(cls), added, cls
        )
    return cls
