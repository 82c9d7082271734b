from pathlib import Path

import pytest

import tierup
from benches import cache


@pytest.fixture(scope="session")
def classes():
    sources = sorted(Path(__file__).with_name("java").glob("*.java"))

    def compile_without_absent(output):
        cache.javac(sources, output)
        for file in list(output.rglob("Absent*.class")):
            file.unlink()

    return cache.directory(cache.entry("api", *(source.read_bytes() for source in sources)), compile_without_absent)


@pytest.fixture
def vm(classes):
    with tierup.VM(classes) as vm:
        yield vm


@pytest.fixture
def stressed_vm(classes):
    """A VM that moves its objects all the time, so that a reference kept outside a handle shows."""
    with tierup.VM(classes, stress=["gc"]) as vm:
        yield vm


@pytest.fixture
def eager_vm(classes):
    """A VM that compiles early, on the calling thread."""
    jit = tierup.JitOptions(background=False, sample_batch=16, warmup_threshold=32, compile_threshold=256)
    with tierup.VM(classes, jit=jit) as vm:
        yield vm
