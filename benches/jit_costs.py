"""What the JIT's own machinery costs, as ratios to the plain interpreter: `python -m benches.jit_costs`."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import tierup

from . import cache, many_methods

_WORKLOADS = Path(__file__).parent / "workloads"
_INTERPRETER = tierup.JitOptions(enabled=False)


def _seconds(classes: Path, options: tierup.JitOptions, work: Callable[[tierup.VM], object]) -> float:
    with tierup.VM(classes, jit=options) as vm:
        started = time.perf_counter()
        work(vm)
        return time.perf_counter() - started


def _ratio(classes: Path, options: tierup.JitOptions, work: Callable[[tierup.VM], object]) -> float:
    runs = [[_seconds(classes, choice, work) for choice in (options, _INTERPRETER)] for _ in range(3)]
    with_options, interpreted = map(min, zip(*runs, strict=True))
    return with_options / interpreted


def profiling() -> None:
    """The kernels, interpreted, with every warm method profiled."""
    sources = sorted((_WORKLOADS / "kernels").glob("*.java"))
    classes = cache.classes([_WORKLOADS / "Harness.java", *sources])
    ratios = []
    for name in (source.stem for source in sources):
        ratios.append(_ratio(classes, _INTERPRETER.replace(profiling=True), lambda vm: vm.method(f"{name}.run")()))  # noqa: B023
        print(f"profiling {name}: {ratios[-1]:.2f}", flush=True)
    print(f"profiling, geometric mean: {statistics.geometric_mean(ratios):.2f}")


def thrashing() -> None:
    """3,000 equally hot methods in a cache that holds about a hundred."""
    for policy in "flush", "aging":
        for background in True, False:
            options = tierup.JitOptions(max_capacity="64k", collection=policy, background=background)
            ratio = _ratio(many_methods.classes(), options, lambda vm: vm.method("Many.run")(30, 2000))
            print(f"3,000 hot methods in 64 KB, {policy}, background={background}: {ratio:.2f}", flush=True)


if __name__ == "__main__":
    thrashing()
    profiling()
