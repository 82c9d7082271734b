"""The Java workloads: their names, checksums and class paths. README.md beside this file describes them."""

from pathlib import Path

from .. import cache, maven

_HERE = Path(__file__).parent


def _table(path: Path) -> dict[str, list[str]]:
    return {name: rest for name, *rest in (line.split("\t") for line in path.read_text().splitlines())}


CHECKSUMS = {name: int(checksum) for name, (checksum,) in _table(_HERE / "expected.tsv").items()}
KERNELS = sorted(source.stem for source in _HERE.glob("kernels/*.java"))
_JARS = _table(_HERE / "libraries" / "jars.tsv")
LIBRARIES = sorted(_JARS)


def jar(name: str) -> Path:
    """Return the library that a driver needs, fetched into the local Maven repository."""
    return maven.jar(*_JARS[name])


def classpath(name: str) -> list[Path]:
    """Return the class path of a workload, whose main class is `name`."""
    if name in KERNELS:
        return [cache.classes([_HERE / "Harness.java", *sorted(_HERE.glob("kernels/*.java"))])]
    library = jar(name)
    return [cache.classes([_HERE / "libraries" / f"{name}.java", _HERE / "Harness.java"], [library]), library]
