"""The sweep that chose the JIT's defaults: `python -m benches.defaults [RESULTS_FOLDER]`.

Each option varies alone, over twenty iterations of each library workload in a fresh VM.
"""

import statistics
import sys
from pathlib import Path

import tierup

from . import workloads

CANDIDATES = {
    "warmup_threshold": [128, 256, 1024],
    "baseline_threshold": [0, 128, 512, 1024],
    "compile_threshold": [512, 1024, 2048, 4096, 10_240],
    "initial_capacity": ["64k", "1m", "4m"],
}


def seconds(name: str, option: str, folder: Path | None) -> list[float]:
    """Return the best time for each candidate."""

    def work(vm: tierup.VM) -> None:
        run = vm.method(f"{name}.run()J")
        if {run() for _ in range(20)} != {workloads.CHECKSUMS[name]}:
            raise AssertionError(f"{name} gave a wrong checksum")

    results = folder and folder / f"{name}-{option}.jsonl"
    values = CANDIDATES[option]
    rows = tierup.sweep(work, {option: values}, classpath=workloads.classpath(name), repeat=3, results=results)
    if errors := [row["error"] for row in rows if row["error"]]:
        raise RuntimeError(errors[0])
    return [min(row["seconds"] for row in rows if row[option] == value) for value in values]


def main(folder: Path | None = None) -> None:
    for option, values in CANDIDATES.items():
        columns = zip(*(seconds(name, option, folder) for name in workloads.LIBRARIES), strict=True)
        means = [statistics.geometric_mean(column) for column in columns]
        print(
            option, *(f"{value}: {mean / min(means):.2f}" for value, mean in zip(values, means, strict=True)), sep="  "
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
