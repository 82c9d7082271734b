"""Compare an eviction policy with aging and flush, on a mix of programs in a cache too small for all their code."""

import argparse
import statistics
import sys
import time
from pathlib import Path

import tierup

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benches import workloads

# A few programs come up again and again, and the others take turns in between.
REGULARS = ["JsonReader", "TinyLisp", "OrderWorkflow"]
VISITORS = ["AccessLog", "Spreadsheet", "RegexEngine", "LoanLedger", "DocumentVisitors", "WireProtocol"]


class LeastRecentlyUsed(tierup.Policy):
    """Frees a share of the code: the longest idle first, and among equals what is cheapest to compile for its size."""

    def __init__(self, share):
        self.share = share

    def evict(self, pressure):
        wanted = max(pressure.needed, self.share * sum(entry.size for entry in pressure.entries))
        # The compiler's memory stands for its time, and is the same on every run.
        for entry in sorted(pressure.entries, key=lambda it: (-it.idle_collections, it.peak_memory / it.size)):
            if wanted > 0:
                wanted -= entry.size
                yield entry


def work(vm):
    """Return the CPU seconds, those of compiling included."""
    start = time.process_time()
    for turn, visitor in enumerate(VISITORS * arguments.rounds):
        for name in REGULARS[turn % len(REGULARS)], visitor, visitor:
            assert vm.method(f"{name}.run")() == workloads.CHECKSUMS[name]
    return time.process_time() - start


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--capacity", default="512k", help="of the code cache")
parser.add_argument("--rounds", type=int, default=4, help="through all the programs")
parser.add_argument("--repeat", type=int, default=3, help="trials for each row")
arguments = parser.parse_args()

small = tierup.JitOptions(max_capacity=arguments.capacity, background=False)
presets = {
    "unbounded": tierup.JitOptions(max_capacity="64m"),
    "aging": small,
    "flush": small.replace(collection="flush"),
}
policies = {"LRU-25%": LeastRecentlyUsed(0.25), "LRU-50%": LeastRecentlyUsed(0.5)}

print(f"{'':10}{'CPU seconds':>12}{'compiled':>10}{'collections':>13}{'evictions':>11}")
for axis, named in ("jit", presets), ("policy", policies):
    rows = tierup.sweep(work, {axis: named}, workloads.classpath("TinyLisp"), arguments.repeat, jit=small)
    for name in named:
        trials = [row for row in rows if row[axis] == name]
        seconds = statistics.median(row["result"] for row in trials)
        counts = trials[0]  # they are the same in each
        print(
            f"{name:10}{seconds:12.2f}{counts['compiled']:10}"
            f"{counts['code_cache_collections']:13}{counts['code_cache_evictions']:11}"
        )
