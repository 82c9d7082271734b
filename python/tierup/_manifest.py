"""The main section of a JAR's manifest."""

from __future__ import annotations

from ._core import read_manifest
from ._errors import FormatError


def parse(manifest: bytes) -> dict[str, str]:
    """Return the attributes by their names in lower case."""
    # A line wraps at 72 bytes, even inside a character, so lines are joined before they are decoded.
    section = b"\n".join(manifest.splitlines()).partition(b"\n\n")[0].replace(b"\n ", b"")
    lines = section.decode("utf-8", "replace").removeprefix("\ufeff").split("\n")
    return {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def main_attributes(jar: str) -> dict[str, str]:
    """Return the attributes for `tierup run -jar`. `main-class` is among them."""
    data = read_manifest(jar)
    if data is None:
        raise FormatError(f"{jar}: it has no manifest, and so no Main-Class")
    attributes = parse(data)
    if not attributes.get("main-class"):
        raise FormatError(f"{jar}: its manifest has no Main-Class")
    if (access := attributes.get("enable-native-access", "ALL-UNNAMED")) != "ALL-UNNAMED":
        raise FormatError(f"{jar}: its manifest's Enable-Native-Access must be ALL-UNNAMED, not {access!r}")
    return attributes
