"""JARs from Maven Central, fetched into the local Maven repository."""

import hashlib
from pathlib import Path

from . import cache


def jar(coordinates: str, sha256: str) -> Path:
    """Return the JAR `group:artifact:version[:classifier]`, which must have this digest."""
    from jgo.maven import MavenContext

    group, artifact, version, *classifier = coordinates.split(":")
    with cache.lock("maven"):
        path = MavenContext(timeout=60).project(group, artifact).at_version(version).artifact(*classifier).resolve()
    if hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise RuntimeError(f"{path} is not the pinned build of {coordinates}; delete it to fetch it again")
    return path
