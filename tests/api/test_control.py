"""Hooks, traces, budgets and `deny`."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tierup


@pytest.fixture
def vm(eager_vm):
    return eager_vm


@pytest.fixture
def work(vm):
    return vm.load_class("demo.Work")


def test_a_hook_sees_and_changes_a_call(vm, work):
    with vm.hook("demo.Work.plus", lambda call: call.proceed(call.args[0] * 2) + call.this.base):
        assert work().plus(1) == 22
        outer = vm.hook("demo.Work.plus", lambda call: -call.proceed())
        assert work().plus(1) == -22
    assert work().plus(1) == -11
    outer.remove()
    outer.remove()
    assert work().plus(1) == 11


def test_values_that_a_hook_passes_on_keep_their_identity(vm, work):
    with vm.hook("demo.Work.same", lambda call: call.proceed(*call.args)):
        assert work.keepsIdentity()


def test_java_exceptions_pass_through_a_hook(vm, work):
    with vm.hook("demo.Work.divide", lambda call: call.proceed()):
        assert work.safely(1, 0) == -1
        with pytest.raises(tierup.JavaException) as caught:
            work.divide(1, 0)
    assert caught.value.stack_trace.count("Work.divide") == 1


def test_a_hook_must_fit_its_method(vm, work):
    with vm.hook("demo.Work.leaf", lambda call: None), pytest.raises(TypeError, match="must be int, not None"):
        work.leaf(1)
    with vm.hook("demo.Work.leaf", lambda call: call.proceed(1, 2)), pytest.raises(TypeError, match="not 2"):
        work.leaf(1)
    with pytest.raises(ValueError, match="no body"):
        vm.hook("java.lang.Runnable.run", print)


@pytest.mark.parametrize(
    ("caller", "callee", "argument", "plain", "hooked"),
    [("loop", "demo.Work.leaf", 3, 6, 21), ("magnitude", "java.lang.Math.abs(I)I", -3, 3, 7)],
)
def test_a_hook_reaches_inlined_code(vm, caller, callee, argument, plain, hooked):
    method = vm.method(f"demo.Work.{caller}")
    for expected, hook in (plain, None), (hooked, lambda call: 7), (plain, None):
        handle = hook and vm.hook(callee, hook)
        assert {method(argument) for _ in range(2000)} == {expected}
        assert method.tier == "optimized"
        if handle:
            handle.remove()


def test_a_hook_reaches_a_running_loop(vm, work):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work.untilChanged)
        while not vm.jit.stats().osr_entries:
            time.sleep(0.01)
        vm.hook("demo.Work.leaf", lambda call: 5)
        assert running.result() == 5


def test_a_hook_replaces_a_native(vm):
    with vm.hook("java.lang.System.currentTimeMillis", lambda call: 86_400_000):
        assert vm.load_class("java.util.Date")().getTime() == 86_400_000


def test_trace_reports_entries_exits_and_throws(vm, work):
    events = []
    with vm.trace("demo.Work.[ds][ia]*", events.append):
        work.safely(1, 0)
    work.safely(1, 0)
    assert [(event.kind, event.method, event.args, event.result) for event in events] == [
        ("entry", "demo.Work.safely(II)I", (1, 0), None),
        ("entry", "demo.Work.divide(II)I", (1, 0), None),
        ("throw", "demo.Work.divide(II)I", (), None),
        ("exit", "demo.Work.safely(II)I", (), -1),
    ]
    assert events[2].exception.getMessage() == "/ by zero"


def test_trace_reaches_compiled_code_and_later_classes(vm, work):
    work.loop(10_000)
    assert vm.method("demo.Work.loop").tier == "optimized"
    events = []
    with vm.trace("demo.Work.leaf", events.append), vm.trace("demo.Work$Late.*", events.append):
        work.loop(500)
        work.late()
    assert (len(events), events[-1].result) == (1002, 42)


def test_trace_of_instructions(vm, work):
    events = []
    with vm.trace("demo.Work.loop", events.append, instructions=True):
        assert work.loop(1000) == 500_500
    steps = [event for event in events if event.kind == "instruction"]
    assert sum("leaf" in event.instruction for event in steps) == 1000
    assert len({event.line for event in steps}) == 3
    assert steps[0].offset < steps[-1].offset


def test_tracing_the_library_does_not_trace_the_tracer(vm):
    texts = []
    builder = vm.load_class("java.lang.StringBuilder")("a")
    with vm.trace("java.lang.StringBuilder.*", lambda event: texts.append(str(builder))):
        builder.reverse()
    assert texts == ["a", "a"]


def test_an_error_in_a_trace_function_ends_the_call(vm, work):
    with vm.trace("demo.Work.divide", lambda event: 1 / 0), pytest.raises(ZeroDivisionError):
        work.safely(1, 1)


def test_a_time_budget_stops_compiled_code_and_frees_its_monitors(vm, work):
    with pytest.raises(tierup.BudgetExceeded, match="time"), vm.budget(seconds=0.3):
        work.forever()
    assert vm.jit.stats().osr_entries
    assert not work.holdsLock()


def test_a_time_budget_stops_a_sleep_and_short_calls(vm, work):
    with pytest.raises(tierup.BudgetExceeded), vm.budget(seconds=0.05, steps=10**6):
        work.sleep()
    with pytest.raises(tierup.BudgetExceeded), vm.budget(seconds=0.05), vm.budget(seconds=600):
        while True:
            work.leaf(1)


def test_steps_are_exact_in_any_tier(vm, work):
    work.loop(0)  # the class initialiser takes steps too
    for _ in range(2):
        with vm.budget(steps=2001):
            work.loop(1000)
        with pytest.raises(tierup.BudgetExceeded, match="steps"), vm.budget(steps=2000):
            work.loop(1000)
        work.loop(100_000)
    assert vm.method("demo.Work.loop").tier == "optimized"


def test_inner_steps_count_against_the_outer_budget(vm, work):
    with vm.budget(steps=30):
        with vm.budget(steps=1000):
            work.loop(10)
        with pytest.raises(tierup.BudgetExceeded):
            work.loop(10)


def test_a_short_initialiser_finishes_before_the_stop(vm, work):
    with pytest.raises(tierup.BudgetExceeded), vm.budget(steps=100):
        work.SlowStart.total()
    assert work.SlowStart.total() == 500_500


def test_bad_budgets(vm):
    for limits in {"seconds": -1}, {"seconds": float("nan")}, {"steps": 1.5}, {"seconds": "1"}:
        with pytest.raises(ValueError, match="at least 0"):
            vm.budget(**limits)


def test_deny(classes, tmp_path):
    with tierup.VM(deny=["files"]) as vm:
        with pytest.raises(tierup.JavaException, match="SecurityException"):
            vm.load_class("java.io.FileOutputStream")(tmp_path / "new")
        vm.add_classpath(classes)
        assert vm.method("demo.Work.leaf")(1) == 2
    assert not list(tmp_path.iterdir())
