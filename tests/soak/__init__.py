"""The soak: Java's and Python's threads run self-checking jobs, while the main thread disturbs them in every way."""

import os
import sys
import time
import traceback
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

import tierup
from benches import cache

_METHODS = ("price", "prices", "chains", "descend", "drive")
_JIT = tierup.JitOptions(
    sample_batch=16, warmup_threshold=32, compile_threshold=512, max_capacity="512k", thread_priority=0
)


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float
    descriptors: int


class Soak:
    def __init__(self, vm, seed):
        self.vm, self.java, self.random = vm, vm.load_class("Soak"), Random(seed)
        self.counts = Counter()
        self.usage = []

    def run(self, seconds, watch=lambda usage: None):
        """Run for this long, and measure the process a hundred times. A wrong answer raises."""
        rare = [self.fork, self.other_vm, self.flush, self.deoptimize_all, self.sample]
        often = [self.collect, self.sweep, self.hook, self.trace, self.compile, self.budget, self.callback, self.pin]
        self.java.alone(0)
        started = time.monotonic()
        with ThreadPoolExecutor(2) as pool:
            ours = [pool.submit(self.work, Random(self.random.random())) for _ in range(2)]
            theirs = [self.java.start(self.random.getrandbits(63)) for _ in range(2)]
            try:
                while (elapsed := time.monotonic() - started) < seconds:
                    for disturb in self.random.sample(rare + 3 * often, len(rare + 3 * often)):
                        disturb()
                        self.counts[disturb.__name__] += 1
                        time.sleep(self.random.uniform(0, 0.02))
                    if any(task.done() for task in ours) or any(task.isDone() for task in theirs):
                        break
                    if elapsed >= len(self.usage) * seconds / 100:
                        self.usage.append(_measure(elapsed))
                        watch(self.usage[-1])
            finally:
                self.java.stopping = True
        self.counts["jobs"] = sum(task.result() for task in ours) + sum(task.get() for task in theirs)

    def work(self, random):
        done = 0
        while not self.java.stopping:
            self.java.job(random.getrandbits(63))
            done += 1
        return done

    def job(self):
        self.java.alone(self.random.getrandbits(63))

    def method(self):
        return self.vm.method(f"Soak.{self.random.choice(_METHODS)}")

    def collect(self):
        self.vm.gc()

    def sweep(self):
        self.vm.code_cache.collect()

    def flush(self):
        self.vm.code_cache.collect(full=True)

    def deoptimize_all(self):
        self.vm.jit.deoptimize_all()

    def compile(self):
        self.method().compile(self.random.choice(["baseline", "optimized"]))

    def pin(self):
        with self.method().pinned():
            self.job()

    def hook(self):
        calls = []
        with self.vm.hook("Soak.price", lambda call: calls.append(1) or call.proceed(*call.args)):
            self.job()
        assert calls, "a hook was passed over"

    def trace(self):
        events = []
        with self.vm.trace("Soak.price*", events.append):
            self.job()
        assert events, "a trace was passed over"

    def budget(self):
        with suppress(tierup.BudgetExceeded), self.vm.budget(steps=self.random.randrange(1, 20_000)):
            self.job()

    def callback(self):
        self.java.callback = lambda x, ballast=bytes(100_000): -x

    def sample(self):
        with self.vm.sample(0.0001):
            for disturb in self.job, self.flush, self.job, self.collect, self.deoptimize_all, self.job:
                disturb()

    def other_vm(self):
        with tierup.VM(*self.vm.classpath, max_heap="32m") as other:
            other.load_class("Soak").alone(1)

    def fork(self):
        with warnings.catch_warnings(action="ignore"):  # about the threads, which are the point
            child = os.fork()
        if child == 0:
            try:
                for disturb in self.job, self.collect, self.flush, self.compile, self.job:
                    disturb()
                os._exit(0)
            except BaseException:
                traceback.print_exc(file=sys.__stderr__)
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status == 0, f"a forked child ended with status {status}"


def open_vm(stress=(), seed=0):
    classes = cache.classes([Path(__file__).with_name("Soak.java")])
    return tierup.VM(classes, jit=_JIT, max_heap="64m", stress=stress, seed=seed)


def _measure(seconds):
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return Usage(seconds, pages * os.sysconf("SC_PAGE_SIZE") / 2**20, len(os.listdir("/proc/self/fd")))
