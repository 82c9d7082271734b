"""The class that the tests of debug information and listings look at."""

import subprocess
from pathlib import Path

from benches import cache

SOURCE = Path(__file__).parent.parent / "java" / "Debugged.java"


def classes(*, with_variables=False):
    def compile_into(output):
        options = ["-g"] if with_variables else []
        subprocess.run(["javac", "--release", "17", *options, "-d", output, SOURCE], check=True)

    return cache.directory(cache.entry("Debugged", SOURCE.read_bytes(), str(with_variables)), compile_into)


def line(marker):
    """Return the number of the line that ends in this comment."""
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    [number] = [number for number, text in lines if text.endswith(f"// {marker}")]
    return number
