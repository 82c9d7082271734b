"""Tells the formats apart, and sends a file's bytes to the right reader and a profile to the right writer."""

import io
import os
from collections.abc import Callable
from enum import StrEnum
from functools import partial

from .._core import Archive
from .._errors import ProfileDataError, ProfileError, ProfileMismatchError, ProfileVersionError
from . import art_common, art_lines, art_sections, art_sidecars, native, text
from .binary import Reader
from .data import MAX_BYTES, Contents, Dropped


class ProfileFormat(StrEnum):
    """The formats in which a profile can be saved."""

    TIERUP = "tierup"
    ART_001 = "art-001"
    ART_005 = "art-005"
    ART_009 = "art-009"
    ART_010 = "art-010"
    ART_015 = "art-015"
    ART_BOOT = "art-boot"
    TEXT = "text"


_ART_VERSIONS: dict[str, tuple[Callable[[Reader], Contents], Callable[[Contents, Dropped], bytes]]] = {
    "001": (art_lines.read_001, art_lines.write_001),
    **{f"{v:03}": (partial(art_lines.read, version=v), partial(art_lines.write, version=v)) for v in (5, 9, 10)},
    "015": (art_sections.read, art_sections.write),
}

# Where a .dm file and an APK keep their profile. Its metadata has an "m" more.
_ZIP_ENTRIES = ("primary.prof", "assets/dexopt/baseline.prof", "assets/art-profile/baseline.prof")


def encode(contents: Contents, format: ProfileFormat, dropped: Dropped) -> bytes:
    """For ART's binary formats, `contents` must have been through `binding.to_indexes`."""
    writers = {"tierup": native.write, "text": text.write, "art-boot": art_sidecars.write_boot}
    if format in writers:
        return writers[format](contents, dropped)
    version = format.removeprefix("art-")
    dropped["places in the order of compilation"] += len(contents.order)
    return art_common.MAGIC + version.encode() + b"\0" + _ART_VERSIONS[version][1](contents, dropped)


def detect(data: bytes, path: str) -> ProfileFormat:
    if data.startswith(native.MAGIC):
        return ProfileFormat.TIERUP
    if data.startswith(art_common.MAGIC):
        version = Reader(data).take(8)[4:].decode("latin-1").removesuffix("\0")
        if version not in _ART_VERSIONS:
            raise ProfileVersionError(f"it has ART's version {version!r}, not one of {', '.join(_ART_VERSIONS)}")
        return ProfileFormat(f"art-{version}")
    # A boot profile has no magic number. It has a length, a DEX file's location, and a zero byte somewhere after.
    location = data[1 : 1 + data[0]] if data else b""
    if path.endswith(".bprof") or (b"\0" in data and location.endswith((b".apk", b".dex", b".jar", b".zip"))):
        return ProfileFormat.ART_BOOT
    return ProfileFormat.TEXT


def decode(data: bytes, path: str) -> Contents:
    if data.startswith(art_sidecars.METADATA_MAGIC):
        return art_sidecars.read_metadata(data)
    match format := detect(data, path):
        case ProfileFormat.TIERUP:
            return native.read(data)
        case ProfileFormat.TEXT:
            return text.read(data)
        case ProfileFormat.ART_BOOT:
            return art_sidecars.read_boot(data)
    reader = Reader(data)
    reader.take(8)
    return _ART_VERSIONS[format.removeprefix("art-")][0](reader)


def read_limited(file: io.BufferedIOBase) -> bytes:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise _too_large()
    return data


def _too_large() -> ProfileDataError:
    return ProfileDataError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")


def load(path: str, metadata_path: str | None = None) -> Contents:
    """Read a profile of any format, with the metadata that is given, or else lies beside it. Errors name the file."""
    blamed = path
    try:
        with open(path, "rb") as file:
            data, metadata = _unzip(path) if file.peek(4).startswith(b"PK\3\4") else (read_limited(file), b"")
        contents = decode(data, path)

        if metadata_path or (data.startswith(art_common.MAGIC) and os.path.isfile(f"{path}m")):
            with open(blamed := metadata_path or f"{path}m", "rb") as file:
                metadata = read_limited(file)
        belongs = bool(metadata) and art_sidecars.attach_metadata(contents, art_sidecars.read_metadata(metadata))
        if metadata_path and not belongs:
            raise ProfileMismatchError(f"it is not the metadata of {path}")
    except ProfileError as error:
        raise type(error)(f"{blamed}: {error}") from None
    return contents


def _unzip(path: str) -> tuple[bytes, bytes]:
    def read(name: str) -> bytes:
        if (data := archive.read(name, MAX_BYTES)) is None:
            raise _too_large()
        return data

    try:
        archive = Archive(path)
        entries = dict(archive.entries())
        for name in _ZIP_ENTRIES:
            if name in entries:
                return read(name), read(f"{name}m") if f"{name}m" in entries else b""
    except ProfileError:
        raise
    except (ValueError, OSError) as error:
        raise ProfileDataError(f"it is a damaged zip file ({error})") from None
    raise ProfileDataError(f"it is a zip file with none of {', '.join(_ZIP_ENTRIES)}")
