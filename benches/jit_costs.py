"""What the JIT's own machinery costs, mostly as ratios to the plain interpreter: `python -m benches.jit_costs`."""

import statistics
import tempfile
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


def compiling() -> None:
    """One method of more and more statements, each with a branch, an array access and a call."""
    statement = "if ((x & {0}) == 0) a[x & 7] += mix(x, {0}); else x ^= a[{0} & 7];"
    with tempfile.TemporaryDirectory() as scratch:
        counts = 100, 400, 1600
        methods = [f"static int m{n}(int x) {{ {''.join(map(statement.format, range(n)))} return x; }}" for n in counts]
        source = Path(scratch, "Sizes.java")
        prelude = "static int[] a = new int[8]; static int mix(int x, int y) { return x * 31 + y; }"
        source.write_text(f"class Sizes {{ {prelude} {''.join(methods)} }}")
        cache.javac([source], Path(scratch))
        with tierup.VM(scratch, jit=tierup.JitOptions(warmup_threshold=0, compile_threshold=60_000)) as vm:
            for count in counts:
                method, times = vm.method(f"Sizes.m{count}"), []
                for x in range(1000):
                    method(x)
                for _ in range(3):
                    started = time.perf_counter()
                    if not method.compile():
                        raise RuntimeError(method.explain())
                    times.append(time.perf_counter() - started)
                    method.deoptimize()
                print(f"compiling {count} statements: {min(times) / count * 1e6:.0f} us each", flush=True)


if __name__ == "__main__":
    compiling()
    thrashing()
    profiling()
