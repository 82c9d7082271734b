"""The entries of a class path as profiles see them: a key, a checksum, and the classes and methods defined there.

Opening one reads only what its checksum needs. Its classes are listed when they are first asked for.
"""

import errno
import glob
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from .._core import Archive
from .._errors import FormatError
from .dex import DexTables, decode_name
from .names import split_method

StrPath = str | os.PathLike[str]

_MAX_ENTRY_BYTES = 256 << 20
# The bytes after the tag of each kind of constant but text.
_CONSTANT_SIZES = dict.fromkeys((7, 8, 16, 19, 20), 2) | dict.fromkeys((3, 4, 9, 10, 11, 12, 17, 18), 4)
_CONSTANT_SIZES |= {5: 8, 6: 8, 15: 3}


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
    def __init__(self, path: str, entries: dict[str, int]) -> None:
        listing = "".join(sorted(f"{name} {crc:08x}\n" for name, crc in entries.items()))
        super().__init__(path, zlib.crc32(listing.encode()))
        self.entries = entries

    def _list(self) -> Iterator[tuple[str, list[str]]]:
        with zipfile.ZipFile(self.path) as archive:
            for entry in archive.infolist():
                if entry.filename.endswith(".class") and not entry.filename.endswith("module-info.class"):
                    if entry.file_size > _MAX_ENTRY_BYTES:
                        raise _too_large(entry.filename)
                    yield _list_class(archive.read(entry))


class Directory(Container):
    def _list(self) -> Iterator[tuple[str, list[str]]]:
        for name in glob.glob("**/*.class", root_dir=self.path, recursive=True):
            with open(os.path.join(self.path, name), "rb") as file:
                yield _list_class(file.read())

    def class_checksum(self, name: str) -> int | None:
        path = os.path.join(self.path, *name.replace("/", ".").split(".")) + ".class"
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return zlib.crc32(file.read())


class Dex(Container):
    def __init__(self, path: str, checksum: int, entry: str | None) -> None:
        super().__init__(path, checksum, "" if entry in (None, "classes.dex") else f"!{entry}")
        self.entry = entry

    @cached_property
    def tables(self) -> DexTables:
        with _reading(self.path):
            if self.entry is None:
                with open(self.path, "rb") as file:
                    return DexTables(file.read())
            if (data := Archive(self.path).read(self.entry, _MAX_ENTRY_BYTES)) is None:
                raise _too_large(self.entry)
            return DexTables(data)

    def virtual_calls(self, method: str) -> dict[int, str]:
        with _reading(self.path):
            return self.tables.virtual_calls(method)

    def _list(self) -> Iterable[tuple[str, list[str]]]:
        classes: dict[str, list[str]] = {name: [] for name in self.tables.class_defs}
        for method in self.tables.code:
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
        header = file.read(12)
        if header.startswith(b"dex\n"):
            return [Dex(path, struct.unpack_from("<I", header, 8)[0], None)]
        dex_files = {name: crc for name, crc in Archive(path).entries() if re.fullmatch(r"classes\d*\.dex", name)}
        if dex_files:
            return [Dex(path, dex_files[name], name) for name in sorted(dex_files, key=lambda name: (len(name), name))]
        with zipfile.ZipFile(file) as archive:
            return [Jar(path, {entry.filename: entry.CRC for entry in archive.infolist()})]


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, LookupError, ValueError, RuntimeError) as error:
        raise FormatError(f"{path}: truncated or malformed ({error})") from None


def _too_large(name: str) -> ValueError:
    return ValueError(f"{name} is larger than the limit of {_MAX_ENTRY_BYTES >> 20} MB")


def _list_class(data: bytes) -> tuple[str, list[str]]:
    """Return a class file's name and methods."""

    def u16(offset: int) -> int:
        return data[offset] << 8 | data[offset + 1]

    def text(index: int) -> str:
        start = constants[index]
        return decode_name(data[start + 2 : start + 2 + u16(start)])

    constants, at = [0], 10
    while len(constants) < u16(8):
        tag = data[at]
        constants += [at + 1] * (2 if tag in (5, 6) else 1)  # a long or a double takes two indexes
        at += 1 + (2 + u16(at + 1) if tag == 1 else _CONSTANT_SIZES[tag])
    owner = text(u16(constants[u16(at + 2)])).replace("/", ".")
    at += 8 + 2 * u16(at + 6)

    for _ in "fields", "methods":
        count, members, at = u16(at), [], at + 2
        for _member in range(count):
            members.append(f"{owner}.{text(u16(at + 2))}{text(u16(at + 4))}")
            attributes, at = u16(at + 6), at + 8
            for _attribute in range(attributes):
                at += 6 + (u16(at + 2) << 16 | u16(at + 4))
    return owner, members
