"""Traps, their history, and code that a new class or a request invalidates."""

import time

import tierup
from benches import cache
from support.subjects import ENOUGH_TO_GUESS, call, compile_waiter, events, kinds, reasons


def test_a_failed_guess_resets_the_counter_and_is_not_made_twice(start):
    vm = start(compile_threshold=ENOUGH_TO_GUESS)
    sign = vm.method("Subject.sign")
    call(sign, ENOUGH_TO_GUESS, 1)
    assert (sign(-5), sign.tier, sign.hotness) == (-1, "interpreter", 10)
    assert kinds(vm, "Subject.sign") == ["profile", "compile", "deoptimize", "invalidate"]
    assert vm.jit.stats().deoptimizations_by_reason == {"untaken-branch": 1}

    # The history outlives the profile, whose successor again sees only one side.
    vm.code_cache.collect(full=True)
    assert sign.profile is None
    call(sign, ENOUGH_TO_GUESS + 10, 1)
    assert (sign(-5), sign.tier, vm.jit.stats().deoptimizations) == (-1, "optimized", 1)


def test_a_trap_is_recorded_in_the_inlined_method_with_its_root(start):
    vm = start(compile_threshold=ENOUGH_TO_GUESS)
    sign, sign_of = vm.method("Subject.sign"), vm.method("Subject.signOf")
    call(sign_of, ENOUGH_TO_GUESS - 10, 1)  # so that `sign` is not about to be compiled itself
    assert sign_of.compile()
    assert sign_of(-1) == -1
    [trap] = sign.profile.traps
    assert (trap.offset, trap.reason, trap.count, trap.root) == (1, "untaken-branch", 1, "Subject.signOf(I)I")
    assert not trap.recompiled
    assert "deoptimized at offset 1 of Subject.sign(I)I, because a branch was taken" in sign_of.explain()
    call(sign_of, ENOUGH_TO_GUESS, 1)
    assert sign.profile.traps[0].recompiled


def test_a_site_without_a_profile_is_not_untaken(vm):
    sign = vm.method("Subject.sign")
    sign.compile()
    assert (sign(1), sign(-1), sign.tier, vm.jit.stats().deoptimizations) == (1, -1, "optimized", 0)


def test_a_method_that_keeps_deoptimizing_ends_in_baseline_code(tmp_path):
    count = 40
    getters = "".join(f"static int get{i}(int k) {{ return 1 / (k - {i}); }}" for i in range(count))
    terms = " + ".join(f"get{i}(k)" for i in range(count))
    (tmp_path / "Flaky.java").write_text(
        f"""public class Flaky {{
            {getters}
            static int sum(int k) {{ return {terms}; }}
            static void fail(int k) {{ try {{ sum(k); }} catch (ArithmeticException e) {{}} }}
        }}"""
    )
    cache.javac([tmp_path / "Flaky.java"], tmp_path)
    options = tierup.JitOptions(warmup_threshold=2, compile_threshold=8, sample_batch=1, background=False)
    with tierup.VM(tmp_path, jit=options.replace(only=["Flaky.get*", "Flaky.sum"])) as vm:
        total = vm.method("Flaky.sum")
        for k in range(count):
            assert call(total, 10, 1000) == 0
            vm.method("Flaky.fail")(k)
        assert total.tier == "baseline"
        assert len(events(vm, "invalidate", "Flaky.sum")) == 32
        assert "without speculation" in total.explain()


def test_a_new_class_invalidates_code_even_on_another_threads_stack(vm):
    subject, value, inside = vm.load_class("Subject"), vm.method("Subject.baseValue"), vm.method("Subject.waitInside")
    assert (subject.baseValue(), value.compile(), compile_waiter(vm)) == (1, True, True)
    subject.startWaiter()
    assert (value.tier, inside.tier) == ("optimized", "optimized")
    subject.loadLate()
    assert (value.tier, inside.tier) == ("interpreter", "interpreter")
    assert {event.details["class"] for event in events(vm, "invalidate")} == {"Subject$Late"}
    assert (subject.finishWaiter(), value()) == (42, 2)
    assert reasons(vm, "deoptimize", "Subject.waitInside") == ["invalidated"]


def test_deoptimizing_on_request(vm):
    subject, inside = vm.load_class("Subject"), vm.method("Subject.waitInside")
    add, other = vm.method("Subject.add"), vm.method("Subject.other")
    assert add.compile() and other.compile() and compile_waiter(vm)
    add.deoptimize()
    assert (add.tier, add.hotness, other.tier) == ("interpreter", 10, "optimized")
    subject.startWaiter()
    vm.jit.deoptimize_all()
    assert (other.tier, inside.tier, subject.finishWaiter()) == ("interpreter", "interpreter", 41)
    assert reasons(vm, "invalidate") == 3 * ["requested"]
    assert reasons(vm, "deoptimize", "Subject.waitInside") == ["invalidated"]


def test_a_compilation_under_way_does_not_install_a_guess_that_has_just_failed(tmp_path):
    steps = "".join(f"x = x * 31 + (x >>> {i % 31}) ^ data[x & 7];" for i in range(600))
    (tmp_path / "Slow.java").write_text(
        f"""public class Slow {{
            static int[] data = new int[8];
            static int run(int x) {{
                try {{ x = 100 / x; }} catch (ArithmeticException zero) {{ return -1; }}
                {steps}
                return x;
            }}
        }}"""
    )
    options = tierup.JitOptions(warmup_threshold=10, compile_threshold=200, sample_batch=1, only=["Slow.*"])
    overlaps = 0
    for delay in 0, 0.002, 0.005, 0.01, 0.02:
        with tierup.VM(cache.classes([tmp_path / "Slow.java"]), jit=options) as vm:
            run = vm.method("Slow.run")
            with vm.jit.paused():
                call(run, 200, 1)
            time.sleep(delay)
            assert run(0) == -1
            if vm.jit.stats().compiled == 0:  # so the division failed before any code was installed
                overlaps += 1
                vm.jit.wait()
                assert (run(0), run.tier, vm.jit.stats().deoptimizations) == (-1, "optimized", 0)
    assert overlaps
