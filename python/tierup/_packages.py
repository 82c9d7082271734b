"""Which Java packages a VM has, and what is in each. A class loader cannot list them, so this reads the files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from . import _classpath, _core, _manifest
from ._errors import FormatError, JavaException
from ._proxies import JavaClass

_PUBLIC = 1


class Packages:
    """The library and each archive are read once. Directories are looked at each time, since they may change."""

    def __init__(self, machine: _core.Machine, classpath: Callable[[], tuple[str, ...]]) -> None:
        self._machine = machine
        self._classpath = classpath
        # The simple names of each package's classes and packages.
        self._contents: dict[str, set[str]] = {}
        self._directories: list[str] = []
        self._entries_read: set[str] = set()
        self._classpath_read: tuple[str, ...] = ()
        self._add(name.replace("/", ".") for name in machine.library_classes())

    def _add(self, class_names: Iterable[str]) -> None:
        for name in class_names:
            is_new = "$" not in name
            while name and is_new:
                name, _, member = name.rpartition(".")
                is_new = name not in self._contents
                self._contents.setdefault(name, set()).add(member)

    def _follow_classpath(self) -> None:
        classpath = self._classpath()
        if classpath == self._classpath_read:
            return
        pending = list(classpath)
        seen = set(self._entries_read)
        while pending:
            entry = pending.pop()
            if entry in seen:
                continue
            seen.add(entry)
            if os.path.isdir(entry):
                self._directories.append(entry)
            else:
                self._add(_classpath.class_names(entry))
                pending += _manifest_classpath(entry)
        self._entries_read = seen
        self._classpath_read = classpath

    def _folders(self, package: str) -> Iterator[str]:
        return filter(os.path.isdir, (os.path.join(entry, *package.split(".")) for entry in self._directories))

    def has(self, package: str) -> bool:
        self._follow_classpath()
        return package in self._contents or any(map(_has_classes, self._folders(package)))

    def names_in(self, package: str) -> list[str]:
        """Return the simple names of its packages and of its classes, nested ones aside."""
        self._follow_classpath()
        names = set(self._contents.get(package, ()))
        for folder in self._folders(package):
            for entry in os.scandir(folder):
                if entry.name.endswith(".class") or (entry.is_dir() and _has_classes(entry.path)):
                    names.add(entry.name.removesuffix(".class"))
        return sorted(name for name in names if name.isidentifier())

    def public_classes_in(self, package: str) -> Iterator[str]:
        """Yield the simple names of those that can be loaded."""
        for name in self.names_in(package):
            with suppress(JavaException):
                found = _core.find_class(self._machine, f"{package}.{name}".replace(".", "/"))
                if found and found.modifiers & _PUBLIC:
                    found.link()
                    yield name

    def find_class(self, name: str) -> JavaClass | None:
        """Return the class with this binary name. Raises `ImportError` for one that is there but cannot be loaded."""
        try:
            found = _core.find_class(self._machine, name.replace(".", "/"))
            if found:
                found.link()
        except JavaException as error:
            raise ImportError(f"cannot load the Java class {name}: {error}") from error
        return found.proxy_class() if found else None


def _has_classes(folder: str) -> bool:
    return any(name.endswith(".class") for _, _, names in os.walk(folder) for name in names)


def _manifest_classpath(jar: str) -> list[str]:
    try:
        attributes = _manifest.parse(_core.read_manifest(jar) or b"")
    except (OSError, FormatError):  # such as a DEX file
        return []
    paths = (unquote(url).removeprefix("file:") for url in attributes.get("class-path", "").split())
    return [os.path.normpath(os.path.join(os.path.dirname(jar), path)) for path in paths]
