"""The entries of a class path as profiles see them: a key, a checksum, and the classes and methods defined there.

The core parses and sums the files. Opening one reads only what its checksum needs. Its classes are listed when
they are first asked for.
"""

import errno
import glob
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from .. import _core
from .._errors import FormatError
from .names import class_name, split_method

StrPath = str | os.PathLike[str]

_MAX_ENTRY_BYTES = 256 << 20


class Container:
    def __init__(self, path: str, checksum: int | None, suffix: str = "") -> None:
        self.path = path
        self.key = os.path.basename(os.path.abspath(path)) + suffix
        self.checksum = checksum

    @cached_property
    def definitions(self) -> dict[str, list[str]]:
        """The methods of each class."""
        with _reading(self.path):
            return dict(self._list())

    @cached_property
    def methods(self) -> frozenset[str]:
        return frozenset(method for methods in self.definitions.values() for method in methods)

    def _list(self) -> Iterable[tuple[str, list[str]]]:
        raise NotImplementedError


class Jar(Container):
    def __init__(self, path: str, entries: Iterable[str]) -> None:
        super().__init__(path, _core.jar_checksum(path))
        self.entries = frozenset(entries)

    def _list(self) -> Iterator[tuple[str, list[str]]]:
        with zipfile.ZipFile(self.path) as archive:
            for entry in archive.infolist():
                if entry.filename.endswith(".class") and not entry.filename.endswith("module-info.class"):
                    if entry.file_size > _MAX_ENTRY_BYTES:
                        raise _too_large(entry.filename)
                    yield from _list_class(entry.filename, archive.read(entry))


class Directory(Container):
    def _list(self) -> Iterator[tuple[str, list[str]]]:
        for name in glob.glob("**/*.class", root_dir=self.path, recursive=True):
            if not name.endswith("module-info.class"):
                with open(os.path.join(self.path, name), "rb") as file:
                    yield from _list_class(name, file.read())

    def class_checksum(self, name: str) -> int | None:
        return _core.class_checksum(self.path, name)


class DexNames:
    """The names behind a DEX file's indexes."""

    def __init__(self, tables: _core.DexTables) -> None:
        self._tables = tables
        self.types = [class_name(descriptor) for descriptor in tables.types()]
        self.methods = [f"{self.types[owner]}.{member}" for owner, member in tables.methods()]
        self.class_defs = [self.types[index] for index in tables.class_defs()]
        self.defined_methods = {self.methods[index]: index for index in tables.defined_methods()}

    def virtual_calls(self, method: str) -> dict[int, str]:
        """Return the class that each virtual or interface call in a method declares, by its offset."""
        if method not in self.defined_methods:
            return {}
        calls = self._tables.virtual_calls(self.defined_methods[method])
        return {offset: self.types[declared] for offset, declared in calls.items()}


class Dex(Container):
    """`read` returns the file's tables, and is called when they are first needed."""

    def __init__(self, path: str, checksum: int, read: Callable[[], _core.DexTables], suffix: str = "") -> None:
        super().__init__(path, checksum, suffix)
        self._read = read

    @cached_property
    def tables(self) -> DexNames:
        with _reading(self.path):
            return DexNames(self._read())

    def virtual_calls(self, method: str) -> dict[int, str]:
        with _reading(self.path):
            return self.tables.virtual_calls(method)

    def _list(self) -> Iterable[tuple[str, list[str]]]:
        classes: dict[str, list[str]] = {name: [] for name in self.tables.class_defs}
        for method in self.tables.defined_methods:
            classes.setdefault(split_method(method)[0], []).append(method)
        return classes.items()


def open_all(classpath: StrPath | Iterable[StrPath], after: Iterable[Container] = ()) -> list[Container]:
    """Open the entries of a class path, and list them after others. An APK gives a container per DEX file."""
    containers = list(after)
    entries = [classpath] if isinstance(classpath, str | os.PathLike) else classpath
    for entry in (os.fspath(entry) for entry in entries):
        if os.path.basename(entry) == "*":
            folder = os.path.dirname(entry) or "."
            paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.lower().endswith(".jar")]
        elif os.path.exists(entry):
            paths = [entry]
        else:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), entry)
        for container in (container for path in paths for container in _open(os.path.abspath(path))):
            # Two modules' directories may both be called `classes`.
            namesakes = sum(other.key.partition("~")[0] == container.key for other in containers)
            container.key += f"~{namesakes + 1}" if namesakes else ""
            containers.append(container)
    return containers


def _open(path: str) -> list[Container]:
    if os.path.isdir(path):
        return [Directory(path, None)]
    with _reading(path), open(path, "rb") as file:
        if file.peek(4).startswith(b"dex\n"):
            tables = _core.DexTables(file.read())
            return [Dex(path, tables.checksum(), lambda: tables)]
        crcs = dict(_core.Archive(path).entries())
        dex_files = [name for name in crcs if re.fullmatch(r"classes\d*\.dex", name)]
        dex_files.sort(key=lambda name: (len(name), name))
        return [_zipped_dex(path, name, crcs[name]) for name in dex_files] or [Jar(path, crcs)]


def _zipped_dex(path: str, entry: str, crc: int) -> Dex:
    def read() -> _core.DexTables:
        if (data := _core.Archive(path).read(entry, _MAX_ENTRY_BYTES)) is None:
            raise _too_large(entry)
        return _core.DexTables(data)

    return Dex(path, crc, read, suffix="" if entry == "classes.dex" else f"!{entry}")


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, RuntimeError) as error:
        raise FormatError(f"{path}: truncated or malformed ({error})") from None


def _too_large(name: str) -> ValueError:
    return ValueError(f"{name} is larger than the limit of {_MAX_ENTRY_BYTES >> 20} MB")


def _list_class(file_name: str, data: bytes) -> Iterator[tuple[str, list[str]]]:
    """Yield a class file's name and methods, unless it is for a Java that the VM cannot run."""
    try:
        listing = _core.list_class(data)
    except ValueError as error:
        raise ValueError(f"{file_name}: {error}") from None
    if listing:
        internal_name, members = listing
        owner = internal_name.replace("/", ".")
        yield owner, [f"{owner}.{member}" for member in members]
