"""Warm one VM up, then fork workers that start with its compiled code."""

import multiprocessing
import subprocess
import tempfile
import time
from pathlib import Path

import tierup


def report(who: str) -> None:
    tier, start = steps.tier, time.perf_counter()
    steps(20_000)
    print(f"{who:12} {tier:12} {(time.perf_counter() - start) * 1e3:6.2f} ms", flush=True)


with tempfile.TemporaryDirectory() as classes:
    subprocess.run(["javac", "-d", classes, Path(__file__).with_name("TierUp.java")], check=True)

    with tierup.VM(classes) as vm:
        steps = vm.method("TierUp.collatzSteps")
        report("cold parent")
        for _ in range(5):
            steps(1000)
            vm.jit.wait()
        report("warm parent")

        for number in range(4):
            worker = multiprocessing.get_context("fork").Process(target=report, args=[f"worker {number}"])
            worker.start()
            worker.join()
        print(f"{vm.code_cache.stats().frozen_bytes} bytes of code were shared")
