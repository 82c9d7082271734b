"""The compiler's throughput, the code cache, the garbage collector, memory, and calls from Python."""

import tierup

from .programs import Workload

CALLS = 100_000


def unit(name):
    def mark(benchmark):
        benchmark.unit = name
        return benchmark

    return mark


class Compiler(Workload):
    """Synchronous, so that every run compiles the same methods."""

    params = ("H2Sql", "RhinoScript", "StreamPipelines")
    options = tierup.JitOptions(background=False)

    def setup(self, name):
        super().setup(name)
        self.iterate(name, 5)

    @unit("milliseconds")
    def track_time_per_method(self, name):
        stats = self.vm.jit.stats()
        return stats.compile_seconds * 1e3 / stats.compiled

    @unit("seconds")
    def track_total_time(self, name):
        return self.vm.jit.stats().compile_seconds

    @unit("bytes")
    def track_code_size(self, name):
        return self.vm.code_cache.stats().code_bytes

    @unit("deoptimizations")
    def track_deoptimizations(self, name):
        return self.vm.jit.stats().deoptimizations


class SmallCodeCache(Workload):
    params = ("aging", "flush", "off")
    param_names = ("collection",)
    rounds, repeat, number, warmup_time = 1, 3, 1, 0

    def setup(self, collection):
        self.options = tierup.JitOptions(initial_capacity="64k", max_capacity="512k", collection=collection)
        super().setup("H2Sql")

    def time_ten_iterations_of_h2(self, collection):
        self.iterate("H2Sql", 10)


class Heap(Workload):
    params = ("TreeChurn", "BoxedCollections", "H2Sql")

    @unit("seconds")
    def track_pauses_in_twenty_iterations(self, name):
        self.iterate(name, 20)
        return self.vm.heap_stats().pause_seconds

    def peakmem_twenty_iterations(self, name):
        self.iterate(name, 20)


class Calls:
    """Each times many calls, since asv would start a new VM for each of its own repetitions."""

    rounds, repeat, number, warmup_time = 1, 5, 1, 0

    def setup(self):
        self.vm = tierup.VM()
        self.math = self.vm.load_class("java.lang.Math")
        self.absolute = self.vm.method("java.lang.Math.abs(I)I")
        self.quote = self.vm.method("java.util.regex.Pattern.quote")

    def teardown(self):
        self.vm.close()

    def time_one_method(self):
        for _ in range(CALLS):
            self.absolute(-1)

    def time_overloaded(self):
        for _ in range(CALLS):
            self.math.max(1.0, 2.0)

    def time_string_both_ways(self):
        for _ in range(CALLS):
            self.quote("a line of ordinary length, to Java and back")

    def time_full_collection_of_an_idle_vm(self):
        self.vm.gc()

    def peakmem_idle_vm(self):
        self.absolute(-1)
