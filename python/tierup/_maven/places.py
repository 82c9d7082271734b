"""Where Maven's settings are, and how to write a file that others may be reading."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter


def settings_files() -> list[str]:
    """Return those that exist: the user's, which wins, and then the installation's."""
    paths = [os.path.expanduser("~/.m2/settings.xml")]
    if installation := os.environ.get("MAVEN_HOME") or os.environ.get("M2_HOME"):
        paths.append(os.path.join(installation, "conf", "settings.xml"))
    return list(filter(os.path.isfile, paths))


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[BufferedWriter]:
    """Open a file that appears at `path` only if the block succeeds."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    partial = f"{os.fspath(path)}.{os.urandom(8).hex()}.part"
    try:
        with open(partial, "xb") as file:
            yield file
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)
