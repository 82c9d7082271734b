"""Warm one VM up, then fork workers that start with its compiled code."""

import multiprocessing
import subprocess
import tempfile
import time
from pathlib import Path

import tierup


def report(who: str) -> None:
    tier, start = count_words.tier, time.perf_counter()
    count_words(text)
    print(f"{who:12} {tier:12} {(time.perf_counter() - start) * 1e3:6.2f} ms", flush=True)


with tempfile.TemporaryDirectory() as classes:
    subprocess.run(["javac", "-d", classes, Path(__file__).with_name("TierUp.java")], check=True)

    with tierup.VM(classes) as vm:
        count_words = vm.method("TierUp.countWords")
        builder = vm.load_class("java.lang.StringBuilder")
        line, text = builder("the quick brown fox "), builder("the quick brown fox " * 50_000)
        report("cold parent")
        for _ in range(1000):
            count_words(line)
            vm.jit.wait()
        report("warm parent")

        for number in range(4):
            worker = multiprocessing.get_context("fork").Process(target=report, args=[f"worker {number}"])
            worker.start()
            worker.join()
        print(f"{vm.code_cache.stats().frozen_bytes} bytes of code were shared")
