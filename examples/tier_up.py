"""Watch a Java method move from the interpreter to compiled code, lose that code to a wrong guess, and get new code."""

import subprocess
import tempfile
import time
from pathlib import Path

import tierup

TEXT = "the quick brown fox " * 150


def watch(vm, method, text):
    print(f"{'tier':>12} {'hotness':>8} {'microseconds':>13}")
    for _ in range(7):
        tier, hotness, start = method.tier, method.hotness, time.perf_counter()
        method(text)
        print(f"{tier:>12} {hotness:8} {(time.perf_counter() - start) * 1e6:13.1f}")
        vm.jit.wait()


with tempfile.TemporaryDirectory() as classes:
    subprocess.run(["javac", "-d", classes, Path(__file__).with_name("TierUp.java")], check=True)

    # ART's thresholds are high enough for the steps to show.
    with tierup.VM(classes, jit=tierup.JitOptions.art()) as vm:
        count_words = vm.method("TierUp.countWords")
        print("Every CharSequence so far is a String, so the JIT bets on that.")
        watch(vm, count_words, TEXT)

        print("\nA StringBuilder loses it the bet. The method is profiled again, and compiled for both.")
        watch(vm, count_words, vm.load_class("java.lang.StringBuilder")(TEXT))

        print(f"\n{count_words.explain()}\n\n{vm.code_cache.stats()}")
