"""Python classes that stand in for missing Java classes.

Java's side of a stub has whatever members are asked of it, with the types that the asking code declares. Each of its
instances has a Python instance as its peer, and Python's side sees only those.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from . import _core
from ._lookup import Lookup, descriptor_of

C = TypeVar("C", bound=type)


def checked_name(name: str, cls: type | None) -> str:
    """Return a stub's name as `a.B`, and raise for arguments that no stub can have."""
    if cls is not None and not isinstance(cls, type):
        raise TypeError(f"cls must be a class, not {cls!r}")
    name = (name[1:-1] if name.startswith("L") and name.endswith(";") else name).replace("/", ".")
    if not all(name.split(".")) or set(name) & set("[;"):
        raise ValueError(f"{name!r} is no class name")
    return name


class Stub:
    """What `VM.stub` returns. As a class decorator, it gives the stub its members.

    `stubs` is shared by all the stubs of a VM, and has the newest one of each Python class.
    """

    def __init__(
        self,
        lookup: Lookup,
        stubs: dict[type, Stub],
        name: str,
        cls: type | None,
        is_interface: bool,
        extends: Iterable[str],
        fields: Mapping[str, str],
    ) -> None:
        internal = name.replace(".", "/")
        if is_interface and fields:
            raise ValueError("an interface has no instance fields")
        self._lookup = lookup
        self._stubs = stubs
        self._name = name
        self._is_interface = is_interface
        self._check_is_missing()
        self._cls: type | None = None
        # The stub that its Python class had already, if it stands in for several.
        self._sibling: Stub | None = None
        # The stub whose Java class the instances of a Python class get.
        self._by_class: WeakKeyDictionary[type, Stub] = WeakKeyDictionary()
        # The classes made for instances that need more than one stub, or an interface, by their supertypes.
        self._combined: dict[tuple[str, ...], Stub] = {}
        supertypes = [lookup.find_class(parent) for parent in dict.fromkeys(extends)]
        declared = [(field, descriptor_of(kind)) for field, kind in fields.items()]
        self._java_class = _core.define_stub(lookup.machine, internal, is_interface, supertypes, declared, self)
        # The Java instance of each Python one that Java has seen, by `id`. The first keeps the second alive.
        self._instances: dict[int, Any] = {}
        self._weak_reference = lookup.find_class("java.lang.ref.WeakReference", verify=True).proxy_class()
        if cls is not None:
            self(cls)

    def _check_is_missing(self) -> None:
        if _core.find_class(self._lookup.machine, self._name.replace(".", "/")):
            raise ValueError(f"{self._name} is not missing: use hook() to change its methods")

    def __call__(self, cls: C) -> C:
        if self._cls is not cls:
            self._sibling = self._stubs.get(cls)
        self._cls = cls
        self._stubs[cls] = self
        self._override(cls)
        return cls

    def _override(self, cls: type) -> None:
        _core.override_in_stub(self._java_class, [name for name in dir(cls) if callable(getattr(cls, name, None))])

    def __repr__(self) -> str:
        return f"<Stub {self._name}>"

    def call(self, name: str, is_static: bool, args: tuple[Any, ...]) -> list[object]:
        """Run a method for Java, and return its result in a list, which is empty if Python has no such method.

        The receiver, if there is one, is the first argument.
        """
        if name == "<init>":
            # Without an `__init__`, any constructor will do.
            if self._cls is not None:
                given = map(self._from_java, args[1:]) if self._cls.__init__ is not object.__init__ else ()  # type: ignore[misc]
                self._attach(args[0], self._cls(*given))
            return [None]
        function = getattr(self._cls, name, None) if is_static else self._method(args[0], name)
        return [function(*map(self._from_java, args[not is_static :]))] if callable(function) else []

    def _method(self, receiver: object, name: str) -> object:
        peer = _core.peer_of(receiver)
        if peer is None:  # Java implements the stubbed interface, or the constructor has yet to finish.
            return None
        if isinstance(peer, _Peer):
            return getattr(peer.value, name, None)
        # It is a callable, or an object for `implement`, that serves as the stubbed interface.
        return getattr(peer, name, peer)

    def field(self, name: str) -> list[object]:
        """Return the value of a static field, if there is one, in a list."""
        if not hasattr(self._cls, name) or inspect.isroutine(value := getattr(self._cls, name)):
            return []
        return [value]

    def instance_for(self, peer: object) -> object:
        """Return the Java instance that stands for an instance of the Python class."""
        stub = self if id(peer) in self._instances else self._by_class.get(type(peer)) or self._adopt(type(peer))
        known = stub._instances.get(id(peer))
        instance = None if known is None else known.get()
        return stub._attach(None, peer) if instance is None else instance

    def _adopt(self, cls: type) -> Stub:
        """Find or make the Java class that has all the stubs of a Python class and its bases as supertypes."""
        stubs = []
        for base in cls.__mro__:
            stub = self._stubs.get(base)
            while stub is not None and stub not in stubs:
                stubs.append(stub)
                stub = stub._sibling
        superclass = next((stub for stub in stubs if not stub._is_interface), None)
        inherited = superclass._java_class.supertypes() if superclass else []
        interfaces = [stub._name for stub in stubs if stub._is_interface and stub._name not in inherited]
        chosen = superclass if superclass and not interfaces else self._combine(superclass, interfaces)
        chosen._override(cls)
        self._by_class[cls] = chosen
        return chosen

    def _combine(self, superclass: Stub | None, interfaces: list[str]) -> Stub:
        supertypes = (superclass._name, *interfaces) if superclass else tuple(interfaces)
        if supertypes not in self._combined:
            # Not in `android`, where looking for it would count as missing a class of the framework.
            prefix = "tierup." if supertypes[0].startswith(("android.", "dalvik.")) else ""
            names = (f"{prefix}{supertypes[0]}$Python{number}" for number in count(1))
            machine = self._lookup.machine
            name = next(name for name in names if not _core.find_class(machine, name.replace(".", "/")))
            self._combined[supertypes] = Stub(self._lookup, self._stubs, name, None, False, supertypes, {})
        return self._combined[supertypes]

    def _attach(self, instance: object, peer: object) -> object:
        if instance is None:
            instance = _core.new_stub_instance(self._java_class, _Peer(peer, self._instances))
        else:
            _core.attach_peer(instance, _Peer(peer, self._instances))
        self._instances[id(peer)] = self._weak_reference(instance)
        for name, member in _core.members_of(self._java_class).items():
            if isinstance(member, _core.Field) and not member.is_static and not member.is_final:
                value = getattr(peer, name, None)
                is_method = inspect.ismethod(value) and value.__self__ is peer
                if value is not None and not is_method:
                    member.__set__(instance, value)
        return instance

    @staticmethod
    def _from_java(value: object) -> object:
        peer = _core.peer_of(value)
        return peer.value if isinstance(peer, _Peer) else value


class _Peer:
    """Lives as long as a stub's Java instance, and then takes that out of the table."""

    def __init__(self, value: object, instances: dict[int, Any]) -> None:
        self.value, self._instances = value, instances

    def __del__(self) -> None:
        self._instances.pop(id(self.value), None)
