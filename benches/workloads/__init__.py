"""The Java workloads: their names, checksums and class paths. README.md beside this file describes them."""

from pathlib import Path

from .. import cache, maven

_HERE = Path(__file__).parent


def _rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text().splitlines()]


def _names(folder: str) -> list[str]:
    return sorted(source.stem for source in _HERE.glob(f"{folder}/*.java"))


CHECKSUMS = {name: int(checksum) for name, checksum in _rows(_HERE / "expected.tsv")}
KERNELS = _names("kernels")
PROGRAMS = _names("programs")
LIBRARIES = _names("libraries")
APPLICATIONS = _names("applications")
SMALL = sorted(KERNELS + LIBRARIES)


def jars(name: str) -> list[Path]:
    """Return the libraries that a driver needs, fetched into the local Maven repository."""
    rows = [row for table in _HERE.glob("*/jars.tsv") for row in _rows(table)]
    return [maven.jar(coordinates, sha256) for driver, coordinates, sha256 in rows if driver == name]


def classpath(name: str) -> list[Path]:
    """Return the class path of a workload, whose main class is `name`."""
    (source,) = _HERE.glob(f"*/{name}.java")
    if name in KERNELS + PROGRAMS:
        return [cache.classes([_HERE / "Harness.java", *sorted(source.parent.glob("*.java"))])]
    libraries = jars(name)
    return [cache.classes([source, _HERE / "Harness.java"], libraries), *libraries]
