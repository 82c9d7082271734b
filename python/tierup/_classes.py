"""Makes the Python class that stands for a Java class.

It holds all public members of its Java class, inherited ones too. Its Python bases only add protocols such as `len` and
iteration, so `isinstance` asks the VM. But `except` does not ask, so a throwable's class has its superclass as a base.
"""

from __future__ import annotations

import keyword

from . import _core, _protocols
from ._proxies import JavaArray, JavaClass, JavaMatrix, JavaObject, JavaThrowable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A Java member with such a name has only its form with an underscore after it.
_RESERVED = frozenset({"_adopt", "_construct", "_constructors", "_holder", "_java_class", "_proxy"})
_RESERVED_IN_THROWABLES = _RESERVED | {"args", "class_name", "message", "stack_trace", "throwable"}


class _MemberClass:
    """A nested class, loaded when it is first used."""

    def __init__(self, outer: _core.Class, name: str) -> None:
        self._outer, self._name = outer, name

    def __get__(self, *_: object) -> JavaClass:
        return self._outer.relative(self._name).proxy_class()


def _is_throwable(java_class: _core.Class) -> bool:
    return "java.lang.Throwable" in java_class.supertypes()


def attributes_of(java_class: _core.Class, *, for_subclass: bool = False) -> dict[str, Any]:
    """Return the members by their names in Python. The constructors, if there are any, are `_constructors`."""
    members: dict[str, Any] = {
        simple: _MemberClass(java_class, name) for simple, name in reversed(java_class.member_classes())
    }
    members |= _core.members_of(java_class, for_subclass=for_subclass)
    constructors = members.pop("<init>", None)
    reserved = _RESERVED_IN_THROWABLES if _is_throwable(java_class) else _RESERVED
    attributes = {f"{name}_": members[name] for name in (*keyword.kwlist, *reserved) if name in members}
    attributes |= {name: it for name, it in members.items() if not name.startswith("__") and name not in reserved}
    return attributes | {"_constructors": constructors}


def namespace_of(java_class: _core.Class) -> dict[str, Any]:
    namespace = attributes_of(java_class)
    if namespace["_constructors"] and not _is_throwable(java_class):
        namespace["__init__"] = namespace["_constructors"]
    return namespace | {
        "__slots__": (),
        "__module__": "" if java_class.name.startswith("[") else java_class.name.rpartition(".")[0],
        "__doc__": f"The Java class {java_class.name}.",
        "_java_class": java_class,
    }


def bases_of(java_class: _core.Class) -> tuple[type, ...]:
    name = java_class.name
    if name.startswith("["):
        return (JavaMatrix if name.startswith("[[") and not name.endswith(";") else JavaArray,)
    protocols = _protocols.of(java_class.supertypes())
    superclass = java_class.superclass() if _is_throwable(java_class) else None
    if superclass is None:
        return (*protocols, JavaObject)
    base = JavaThrowable if name == "java.lang.Throwable" else superclass.proxy_class()
    return (*(protocol for protocol in protocols if protocol not in base.__mro__), base)


def build(java_class: _core.Class) -> JavaClass:
    name = java_class.name if java_class.name.startswith("[") else java_class.name.rpartition(".")[2]
    cls: JavaClass = JavaClass(name, bases_of(java_class), namespace_of(java_class))
    return cls
