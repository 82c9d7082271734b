"""Compiles and runs many generated programs at once, since starting javac or a VM costs more than one program."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from benches import cache
from support import dex, engines

from . import program, tangles

_SHARED = [Path(__file__).with_name(name) for name in ("Common.java", "Tangle.java")]

OTHER_MODES = [mode for mode in engines.MODES if mode != "default"]


def other_mode(seed):
    """Return the mode in which this seed runs besides the default one."""
    return OTHER_MODES[seed % len(OTHER_MODES)]


@dataclass(frozen=True)
class Batch:
    directory: Path
    """Holds the sources and the class files."""
    classpath: Path
    names: dict[int, str]
    expected: dict[str, list[str]]
    """HotSpot's lines by program."""

    @classmethod
    def build(cls, seeds, tangled=False):
        """Make Java programs, or tangled bytecode, and run them on HotSpot."""
        names = {seed: (tangles if tangled else program).name(seed) for seed in seeds}
        files = {source.name: source.read_bytes() for source in _SHARED}
        for seed, name in names.items():
            if tangled:
                files[f"{name}.class"] = tangles.class_file(seed)
            else:
                files[f"{name}.java"] = program.source(seed).encode()

        def fill(directory):
            for name, data in files.items():
                (directory / name).write_bytes(data)
            cache.javac(sorted(directory.glob("*.java")), directory)
            # Programs this brief are over before C2 has paid for itself.
            outcome = engines.hotspot(
                "-XX:TieredStopAtLevel=1", "-cp", directory, "Common", *names.values(), timeout=600
            )
            if outcome.status:
                raise RuntimeError(f"a generated program fails on HotSpot:\n{outcome.stderr}")
            (directory / "expected").write_text(outcome.stdout)

        directory = cache.directory(cache.entry("generated", *files.values()), fill)
        return cls(directory, directory, names, _by_program((directory / "expected").read_text()))

    def as_dex(self):
        """Return the same programs, converted by one call of the command in `D8`."""
        dex.d8(dex.AS_WRITTEN, output := self.directory / "dex.zip", sorted(self.directory.glob("*.class")))
        return replace(self, classpath=output)

    def run(self, seeds, mode):
        """Run these seeds in one VM. Return its outcome, and the seeds whose output is not HotSpot's."""
        names = [self.names[seed] for seed in seeds]
        outcome = engines.tierup(*engines.MODES[mode], "-cp", self.classpath, "Common", *names, timeout=600)
        actual = _by_program(outcome.stdout)
        return outcome, [
            seed for seed, name in zip(seeds, names, strict=True) if actual.get(name) != self.expected[name]
        ]

    def command(self, seed, mode):
        """Return the command that finds the method and the pass behind one seed's failure."""
        return " ".join(["scripts/bisect", *engines.MODES[mode], "-cp", str(self.classpath), self.names[seed]])

    def discard(self):
        shutil.rmtree(self.directory)


def _by_program(stdout):
    lines = {}
    for line in stdout.splitlines():
        lines.setdefault(line.partition(" ")[0], []).append(line)
    return lines
