"""The longest wait for a safepoint in each workload: `python -m benches.safepoints`.

While a workload runs, from its first class on, another thread stops the world every millisecond. The figure is CPU time
of the thread that was slowest to stop, so other load on the machine does not stretch it.
"""

import argparse
import threading

import tierup

from . import workloads

_PERIOD = 0.001


def longest_wait(name: str, iterations: int) -> float:
    """Return milliseconds."""
    with tierup.VM(*workloads.classpath(name)) as vm:
        list_threads = vm.method("java.lang.Thread.getThreads")  # it does little but stop the world
        is_over = threading.Event()

        def probe() -> None:
            while not is_over.wait(_PERIOD):
                list_threads()

        prober = threading.Thread(target=probe)
        prober.start()
        try:
            run = vm.method(f"{name}.run()J")
            if any(run() != workloads.CHECKSUMS[name] for _ in range(iterations)):
                raise AssertionError(f"{name} gave a wrong checksum")
        finally:
            is_over.set()
            prober.join()
        return vm.heap_stats().longest_safepoint_wait * 1e3


class Safepoints:
    params = sorted(workloads.CHECKSUMS)
    param_names = ("workload",)
    timeout = 600
    unit = "ms"

    def track_longest_wait(self, name):
        return longest_wait(name, 20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(workloads.CHECKSUMS), help="the default is all workloads")
    parser.add_argument("--iterations", type=int, default=20)
    args = parser.parse_args()
    waits = []
    for name in args.names:
        waits.append(longest_wait(name, args.iterations))
        print(f"{name:20}{waits[-1]:8.2f} ms", flush=True)
    print(f"{'longest':20}{max(waits):8.2f} ms")


if __name__ == "__main__":
    main()
