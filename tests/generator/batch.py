"""Compiles and runs many generated programs at once, since starting javac or a VM costs more than one program."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from benches import cache
from support import engines

from . import program

_DRIVER = """\
public class Batch {
    public static void main(String[] names) throws Exception {
        for (String name : names) Class.forName(name).getMethod("main", String[].class).invoke(null, (Object) names);
    }
}
"""

OTHER_MODES = [mode for mode in engines.MODES if mode != "default"]


def other_mode(seed):
    """Return the mode in which this seed runs besides the default one."""
    return OTHER_MODES[seed % len(OTHER_MODES)]


@dataclass(frozen=True)
class Batch:
    directory: Path
    """Holds the sources and the class files."""
    expected: dict[str, list[str]]
    """HotSpot's lines by program."""

    @classmethod
    def build(cls, seeds):
        sources = {program.name(seed): program.source(seed) for seed in seeds}

        def fill(directory):
            for name, text in (sources | {"Batch": _DRIVER}).items():
                (directory / f"{name}.java").write_text(text)
            cache.javac(sorted(directory.glob("*.java")), directory)
            # Programs this brief are over before C2 has paid for itself.
            outcome = engines.hotspot("-XX:TieredStopAtLevel=1", "-cp", directory, "Batch", *sources)
            if outcome.status:
                raise RuntimeError(f"a generated program fails on HotSpot:\n{outcome.stderr}")
            (directory / "expected").write_text(outcome.stdout)

        directory = cache.directory(cache.entry("generated", *sources.values()), fill)
        return cls(directory, _by_program((directory / "expected").read_text()))

    def run(self, seeds, mode):
        """Run these seeds in one VM. Return its outcome, and the seeds whose output is not HotSpot's."""
        names = [program.name(seed) for seed in seeds]
        outcome = engines.tierup(*engines.MODES[mode], "-cp", self.directory, "Batch", *names, timeout=600)
        actual = _by_program(outcome.stdout)
        return outcome, [
            seed for seed, name in zip(seeds, names, strict=True) if actual.get(name) != self.expected[name]
        ]

    def command(self, seed, mode):
        """Return the command that finds the method and the pass behind one seed's failure."""
        return " ".join(["scripts/bisect", *engines.MODES[mode], "-cp", str(self.directory), program.name(seed)])

    def discard(self):
        shutil.rmtree(self.directory)


def _by_program(stdout):
    lines = {}
    for line in stdout.splitlines():
        lines.setdefault(line.partition(" ")[0], []).append(line)
    return lines
