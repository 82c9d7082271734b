"""Packs tests/java/Launched.java as users would bring it."""

import zipfile
from pathlib import Path

from benches import cache


def classes():
    return cache.classes([Path(__file__).parent.parent / "java" / "Launched.java"])


def write_jar(path, manifest="Main-Class: Launched\n", with_classes=True):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\n{manifest}")
        for file in classes().iterdir() if with_classes else ():
            jar.write(file, file.name)
    return path
