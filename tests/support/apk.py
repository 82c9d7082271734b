"""The committed app of tests/android, and the strings that it hides. `scripts/rebuild-apk` makes it."""

import zipfile
from pathlib import Path

SOURCES = Path(__file__).parent.parent / "android"
BUILT = SOURCES / "built"
APK = BUILT / "secrets.apk"
SPLIT = BUILT / "split_de.apk"
BUNDLE = BUILT / "secrets.aab"
CERTIFICATE = BUILT / "certificate.der"
MAPPING = BUILT / "mapping.txt"
PROBE = BUILT / "probe.dex"

SCHEMES = ("xor", "bySignature", "byCaller")
SECRETS = [f"secret {number} ✓" for number in range(500)]
"""The schemes take them in turn."""


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return path
