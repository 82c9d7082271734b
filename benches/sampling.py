"""What sampling costs, as a ratio to the same warm VM without it: `python -m benches.sampling [WORKLOAD...]`."""

import argparse
import statistics
import time
from collections.abc import Callable

import tierup

from . import workloads

_DEFAULT = ["IntArrays", "H2Sql", "ScalaCompile"]
_INTERVAL = 0.001
_ROUNDS = 21


def _seconds(work: Callable[[], object], times: int) -> float:
    started = time.perf_counter()
    for _ in range(times):
        work()
    return time.perf_counter() - started


def measure(name: str, warm_up_seconds: float, round_seconds: float) -> None:
    with tierup.VM(*workloads.classpath(name)) as vm:
        work = vm.method(f"{name}.run")
        end = time.perf_counter() + warm_up_seconds
        while time.perf_counter() < end:
            once = _seconds(work, 1)
        vm.jit.wait()
        times = max(1, round(round_seconds / once))
        ratios, rates = [], []
        # Each sampled round lies between two plain ones, so that a drift cancels.
        before = _seconds(work, times)
        for _ in range(_ROUNDS):
            with vm.sample(_INTERVAL) as samples:
                sampled = _seconds(work, times)
            after = _seconds(work, times)
            ratios.append(2 * sampled / (before + after))
            rates.append(samples.count / samples.seconds)
            before = after
    low, middle, high = statistics.quantiles(ratios)
    rate = statistics.median(rates)
    print(f"{name}: {middle:.3f} (quartiles {low:.3f} and {high:.3f}), at {rate:.0f} samples a CPU second", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=_DEFAULT)
    parser.add_argument("--warm-up", type=float, default=15, help="in seconds")
    parser.add_argument("--round", type=float, default=0.5, help="in seconds")
    args = parser.parse_args()
    for workload in args.workloads:
        measure(workload, args.warm_up, args.round)
