"""Class path entries of the form `maven:group:artifact:version`.

Resolving needs the `maven` extra, and takes far longer than a VM's start. So its result is kept in tierup's cache,
and serves for as long as the user's settings are the same and all its files are there.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress

from .._core import VERSION
from .coordinates import Coordinates
from .places import settings_files, written_whole


def resolve(entries: Sequence[str], cache: str | None) -> list[list[str]]:
    """Return the JARs of each entry. They are resolved together, so that no library is there in two versions."""
    roots = [Coordinates.parse(entry) for entry in entries]
    record = cache and os.path.join(cache, "maven", f"{_key(entries)}.json")
    if record and (known := _recall(record)):
        return known

    try:
        from .graph import fetch_all
    except ModuleNotFoundError as error:
        message = f"{entries[0]} needs {error.name}: install tierup with its `maven` extra"
        raise ModuleNotFoundError(message, name=error.name) from None
    jars = fetch_all(roots)

    # `mvn install` may give a snapshot other dependencies at any time.
    if record and not any("-SNAPSHOT" in os.path.basename(jar) for own in jars for jar in own):
        with suppress(OSError), written_whole(record) as file:
            file.write(json.dumps(jars).encode())
    return jars


def _key(entries: Sequence[str]) -> str:
    settings = [(path, os.stat(path).st_mtime_ns) for path in settings_files()]
    inputs = VERSION, list(entries), settings, os.environ.get("M2_REPO"), os.path.expanduser("~")
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:32]


def _recall(record: str) -> list[list[str]] | None:
    with suppress(OSError, ValueError, TypeError), open(record, "rb") as file:
        jars: list[list[str]] = json.load(file)
        # Whoever wrote the record chooses the code that runs.
        is_ours = os.fstat(file.fileno()).st_uid == os.geteuid()
        if is_ours and all(os.path.isfile(jar) for own in jars for jar in own):
            return jars
    return None
