"""The classes of tests/java/Trained.java."""

from pathlib import Path

from benches import cache

OUTPUT = "Table is initialised\n210000\n"


def classes():
    return cache.classes([Path(__file__).parent.parent / "java" / "Trained.java"])
