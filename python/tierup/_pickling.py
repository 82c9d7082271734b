"""Pickles that hold Java objects.

All the Java objects of a value are serialized together, so that what they share stays shared. Python's pickle of
the value names each by its index. The result is a pickle of those two parts.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from typing import Any

from ._proxies import JavaClass
from ._subclasses import Subclass

LoadClass = Callable[[str], Any]

_MARK = "tierup.dumps 1"


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.objects: list[object] = []
        self._indices: dict[int, int] = {}

    def persistent_id(self, obj: Any) -> object:
        """Return the name of a class, or the index of an object with the attributes that Python has given it."""
        if isinstance(obj, JavaClass):
            return obj._java_class.name
        if not isinstance(type(obj), JavaClass):
            return None
        if id(obj) in self._indices:
            return self._indices[id(obj)], {}
        index = self._indices[id(obj)] = len(self.objects)
        self.objects.append(obj)
        attributes = vars(obj) if isinstance(type(obj), Subclass) else {}
        return index, {name: value for name, value in attributes.items() if name != "_proxy"}


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, objects: list[Any], load_class: LoadClass) -> None:
        super().__init__(io.BytesIO(data))
        self._objects = objects
        self._load_class = load_class

    def persistent_load(self, key: Any) -> object:
        if isinstance(key, str):
            return self._load_class(key)
        index, attributes = key
        if attributes:
            vars(self._objects[index]).update(attributes)
        return self._objects[index]


def object_input(load_class: LoadClass) -> Any:
    """Define an `ObjectInputStream` that finds classes on the class path. Java's own looks for its caller's."""
    for_name = load_class("java.lang.Class").forName
    loader = load_class("java.lang.ClassLoader").getSystemClassLoader()
    not_found = load_class("java.lang.ClassNotFoundException")

    class ObjectInput(load_class("java.io.ObjectInputStream")):  # type: ignore[misc]
        def resolveClass(self, description: Any) -> Any:
            try:
                return for_name(description.getName(), False, loader)
            except not_found:
                return super().resolveClass(description)  # it may be a primitive type

        def resolveProxyClass(self, names: Any) -> Any:
            interfaces = [for_name(name, False, loader) for name in names]
            return load_class("java.lang.reflect.Proxy").getProxyClass(loader, interfaces)

    return ObjectInput


def dumps(load_class: LoadClass, obj: object) -> bytes:
    python = io.BytesIO()
    pickler = _Pickler(python)
    pickler.dump(obj)
    java = load_class("java.io.ByteArrayOutputStream")()
    with load_class("java.io.ObjectOutputStream")(java) as stream:
        stream.writeInt(len(pickler.objects))
        for each in pickler.objects:
            stream.writeObject(each)
    return pickle.dumps((_MARK, bytes(java.toByteArray()), python.getvalue()))


def loads(input_class: Any, load_class: LoadClass, data: bytes) -> Any:
    match pickle.loads(data):
        case (str(mark), bytes(java), bytes(python)) if mark == _MARK:
            stream = input_class(load_class("java.io.ByteArrayInputStream")(java))
            objects = [stream.readObject() for _ in range(stream.readInt())]
            return _Unpickler(python, objects, load_class).load()
    raise pickle.UnpicklingError("this pickle was not written by vm.dumps")
