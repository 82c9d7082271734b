"""Python classes that stand in for missing Java classes.

Java's side of a stub has whatever members are asked of it, with the types that the asking code declares. Each of its
instances has a Python instance as its peer, and Python's side sees only those.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from . import _core
from ._errors import JavaException
from ._lookup import descriptor_of, find_class

if TYPE_CHECKING:
    from ._vm import VM

C = TypeVar("C", bound=type)


class Stub:
    """What `VM.stub` returns. As a class decorator, it gives the stub its members."""

    def __init__(
        self, vm: VM, name: str, cls: type | None, is_interface: bool, extends: Iterable[str], fields: Mapping[str, str]
    ) -> None:
        if cls is not None and not isinstance(cls, type):
            raise TypeError(f"cls must be a class, not {cls!r}")
        name = (name[1:-1] if name.startswith("L") and name.endswith(";") else name).replace("/", ".")
        if not all(name.split(".")) or set(name) & set("[;"):
            raise ValueError(f"{name!r} is no class name")
        internal = name.replace(".", "/")
        if vm._machine.find_class(internal):
            raise ValueError(f"{name} is not missing: use hook() to change its methods")
        if is_interface and fields:
            raise ValueError("an interface has no instance fields")
        self._name, self._all = name, vm._stubs
        self._cls: type | None = None
        supertypes = [find_class(vm, parent) for parent in dict.fromkeys(extends)]
        declared = [(field, descriptor_of(kind)) for field, kind in fields.items()]
        self._java_class = _core.define_stub(vm._machine, internal, is_interface, supertypes, declared, self)
        # The Java instance of each Python one that Java has seen, by `id`. The first keeps the second alive.
        self._instances: dict[int, Any] = {}
        self._weak_reference = vm.load_class("java.lang.ref.WeakReference")
        if cls is not None:
            self(cls)

    def __call__(self, cls: C) -> C:
        self._cls, self._all[cls] = cls, self
        _core.override_in_stub(self._java_class, dir(cls))
        return cls

    def __repr__(self) -> str:
        return f"<Stub {self._name}>"

    def call(self, name: str, descriptor: str, is_static: bool, args: tuple[Any, ...]) -> object:
        """Run a method for Java. The receiver, if there is one, is the first argument."""
        if name == "<init>":
            # Without an `__init__`, any constructor will do.
            if self._cls is not None:
                given = map(self._from_java, args[1:]) if self._cls.__init__ is not object.__init__ else ()  # type: ignore[misc]
                self._attach(args[0], self._cls(*given))
            return None
        values = [self._from_java(value) for value in args]
        owner = self._cls if is_static else values.pop(0)
        if isinstance(owner, _core.Object):  # It implements a stubbed interface, or no constructor ran.
            owner = None
        if not callable(function := getattr(owner, name, None)):
            raise JavaException("java.lang.NoSuchMethodError", f"{self._name}.{name}{descriptor} is not in its stub")
        return function(*values)

    def field(self, name: str) -> list[object]:
        """Return the value of a static field, if there is one, in a list."""
        if not hasattr(self._cls, name) or inspect.isroutine(value := getattr(self._cls, name)):
            return []
        return [value]

    def instance_for(self, peer: object) -> object:
        """Return the Java instance that stands for an instance of the Python class."""
        known = self._instances.get(id(peer))
        instance = None if known is None else known.get()
        return self._attach(None, peer) if instance is None else instance

    def _attach(self, instance: _core.Object | None, peer: object) -> object:
        instance = _core.attach_peer(self._java_class, instance, _Peer(peer, self._instances))
        self._instances[id(peer)] = self._weak_reference(instance)
        for name, member in self._java_class.members().items():
            if isinstance(member, _core.Field) and name in getattr(peer, "__dict__", ()):
                member.__set__(instance, getattr(peer, name))
        return instance

    @staticmethod
    def _from_java(value: object) -> object:
        peer = _core.peer_of(value) if isinstance(value, _core.Object) else None
        return peer.value if isinstance(peer, _Peer) else value


class _Peer:
    """Lives as long as a stub's Java instance, and then takes that out of the table."""

    def __init__(self, value: object, instances: dict[int, Any]) -> None:
        self.value, self._instances = value, instances

    def __del__(self) -> None:
        self._instances.pop(id(self.value), None)
