"""Call one Java method again and again, and watch it move from the interpreter to compiled code."""

import subprocess
import tempfile
import time
from pathlib import Path

import tierup

with tempfile.TemporaryDirectory() as classes:
    subprocess.run(["javac", "-d", classes, Path(__file__).with_name("TierUp.java")], check=True)

    # ART's thresholds are high enough for the steps to show.
    with tierup.VM(classes, jit=tierup.JitOptions.art()) as vm:
        steps = vm.method("TierUp.collatzSteps")
        print(f"{'call':>4} {'tier':>12} {'hotness':>8} {'microseconds':>13}")
        for call in range(1, 11):
            tier, hotness = steps.tier, steps.hotness
            start = time.perf_counter()
            steps(80)
            print(f"{call:4} {tier:>12} {hotness:8} {(time.perf_counter() - start) * 1e6:13.1f}")
            vm.jit.wait()

        print(f"\n{steps.explain()}\n\n{vm.code_cache.stats()}")
