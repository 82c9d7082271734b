"""Real libraries, pinned in jars.tsv, and the scenarios that drive them from Python."""

from pathlib import Path

from benches import maven


def classpath(name):
    rows = (line.split("\t") for line in Path(__file__).with_name("jars.tsv").read_text().splitlines())
    return [maven.jar(coordinates, sha256) for library, coordinates, sha256 in rows if library == name]
