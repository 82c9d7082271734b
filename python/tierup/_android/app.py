"""The parts of the app on a class path: its base APK, and the splits that add to it. Each is read at its first use."""

from __future__ import annotations

import os
import re
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from .. import _core
from .._errors import Error, FormatError
from .values import Element, Reference, Resource, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_MANIFEST = "AndroidManifest.xml"
_LARGEST_ENTRY = 512 << 20
_LONGEST_CHAIN_OF_REFERENCES = 20


class Certificates(NamedTuple):
    """They differ only if the app's key has been rotated."""

    original: list[bytes]
    current: list[bytes]


class Apk:
    def __init__(self, path: str) -> None:
        self.path = path
        self._archive = _core.Archive(path)
        self.names = dict.fromkeys(name for name, _ in self._archive.entries())

    @contextmanager
    def _reading(self, part: str) -> Iterator[None]:
        try:
            yield
        except ImportError:
            raise
        except Exception as error:  # the libraries let all kinds through
            raise FormatError(f"{self.path}: its {part} is damaged ({error or type(error).__name__})") from error

    def read(self, name: str) -> bytes:
        with self._reading(f"entry {name}"):
            data = self._archive.read(name, _LARGEST_ENTRY)
        if data is None:
            raise FormatError(f"{self.path}: {name} is larger than the limit of {_LARGEST_ENTRY >> 20} MB")
        return data

    @cached_property
    def manifest(self) -> Element:
        data = self.read(_MANIFEST)
        with self._reading("manifest"):
            # A protocol buffer starts with the tag of its first field.
            if data.startswith(b"\n"):
                from .proto import manifest
            else:
                from .binary import manifest
            root = manifest(data)
            if not root.attributes.get("package"):
                raise ValueError("it names no package")
            return root

    @cached_property
    def resources(self) -> dict[int, Resource]:
        if (name := next((name for name in ("resources.arsc", "resources.pb") if name in self.names), None)) is None:
            return {}
        data = self.read(name)
        with self._reading("resource table"):
            if name.endswith(".pb"):
                from .proto import resources
            else:
                from .binary import resources
            return resources(data)

    @cached_property
    def certificates(self) -> Certificates:
        """The signatures are not verified, so a patched APK still gives the certificate that it had."""
        from . import binary

        with self._reading("signature"):
            v2, v3 = binary.block_certificates(self.path)
            files = () if v2 else (name for name in self.names if re.fullmatch(r"META-INF/[^/]*\.(RSA|DSA|EC)", name))
            older = v2 or [binary.signer_certificate(self.read(name)) for name in files]
        if not older and not v3:
            raise Error(f"{self.path} is not signed")
        return Certificates(original=older or v3, current=v3 or older)


class App:
    def __init__(self, classpath: Iterable[str]) -> None:
        self._apks = []
        # A JAR of the framework has a manifest and resources too.
        for path in (path for path in classpath if os.path.isfile(path) and not path.lower().endswith(".jar")):
            with suppress(ValueError):  # a DEX file is no zip
                self._apks.append(Apk(path))

    @cached_property
    def base(self) -> Apk:
        apks = [apk for apk in self._apks if _MANIFEST in apk.names]
        for apk in apks:
            if len(apks) == 1 or "split" not in apk.manifest.attributes:
                return apk
        raise Error(f"no base APK on the class path has an {_MANIFEST}")

    @property
    def package(self) -> str:
        return str(self.base.manifest.attributes["package"])

    def attribute(self, element: str, name: str) -> Value:
        """Return an attribute of the manifest's root, or of a child of that."""
        root = self.base.manifest
        found = [root] if element == "manifest" else root.named(element)
        return self.resolve(found[0].attributes.get(name)) if found else None

    def meta_data(self) -> dict[str, Value]:
        """An entry that gives a `resource` has that resource's id."""
        entries = [it.attributes for app in self.base.manifest.named("application") for it in app.named("meta-data")]
        return {
            str(self.resolve(entry.get("name"))): (
                resource.id
                if isinstance(resource := entry.get("resource"), Reference)
                else self.resolve(entry.get("value"))
            )
            for entry in entries
        }

    @cached_property
    def resources(self) -> dict[int, Resource]:
        """The base APK's win, since a split for a language or a screen has other values for the same ids."""
        found: dict[int, Resource] = {}
        for apk in [*self._apks, *([self.base] if len(self._apks) > 1 else [])]:
            found |= apk.resources
        return found

    def resolve(self, value: Value) -> Value:
        """Follow references. One that leads nowhere, as into the system's resources, gives `None`."""
        for _ in range(_LONGEST_CHAIN_OF_REFERENCES):
            if not isinstance(value, Reference):
                return value
            value = self.resources[value.id].value if value.id in self.resources else None
        return None

    def file(self, name: str) -> bytes | None:
        return next((apk.read(name) for apk in self._apks if name in apk.names), None)

    def folder(self, name: str) -> list[str]:
        paths = (path for apk in self._apks for path in apk.names if path.startswith(f"{name}/"))
        return sorted({path[len(name) + 1 :].partition("/")[0] for path in paths} - {""})
