"""Code that relies on the target of a call site, and the counts of calls from compiled code into the runtime."""

import threading
from pathlib import Path

import pytest

import tierup
from benches import cache
from support.subjects import call, reasons

OPTIONS = tierup.JitOptions(warmup_threshold=10, compile_threshold=100, sample_batch=1, background=False)


def start(**changes):
    classes = cache.classes([Path(__file__).parent.parent / "java" / "Sites.java"])
    return tierup.VM(classes, jit=OPTIONS.replace(**changes))


def test_a_target_is_a_constant_until_the_site_gets_another():
    with start() as vm:
        method = vm.method("Sites.call")
        vm.method("Sites.retarget")(42)
        assert (call(method, 200), method.tier) == (42, "optimized")
        assert "Return (42)" in method.disassemble("ir")

        vm.method("Sites.retarget")(7)
        assert (method.tier, method()) == ("interpreter", 7)
        assert reasons(vm, "invalidate", "Sites.call") == ["retargeted"]
        assert "a call site that it relied on got another target" in method.explain()


@pytest.mark.parametrize(("disabled", "invalidations"), [([], 4), (["call-sites"], 0)])
def test_a_site_that_keeps_changing_is_read_at_each_call(disabled, invalidations):
    with start(disabled_passes=disabled) as vm:
        method = vm.method("Sites.call")
        for result in range(10):
            vm.method("Sites.retarget")(result)
            assert (call(method, 500), method.tier) == (result, "optimized")
        assert reasons(vm, "invalidate", "Sites.call").count("retargeted") == invalidations


@pytest.mark.parametrize(
    ("name", "disabled", "reason", "count"),
    [
        ("square", [], "new-nested-array", 0),
        ("square", ["small-arrays"], "new-nested-array", 50),
        ("holdsLock", [], "native-call", 50),
    ],
)
def test_slow_paths_are_counted_also_on_threads_that_have_ended(name, disabled, reason, count):
    with start(only=["Sites.*", "java.lang.Thread.holdsLock"], disabled_passes=disabled) as vm:
        method = vm.method(f"Sites.{name}")
        call(method, 200)
        assert method.tier == "optimized"
        before = vm.jit.stats().slow_paths_by_reason.get(reason, 0)
        call(method, 20)
        thread = threading.Thread(target=call, args=(method, 30))
        thread.start()
        thread.join()
        assert vm.jit.stats().slow_paths_by_reason.get(reason, 0) - before == count
