"""The classes of tests/java/Sampled.java."""

from pathlib import Path

from benches import cache


def classes():
    return cache.classes([Path(__file__).parent.parent / "java" / "Sampled.java"])
