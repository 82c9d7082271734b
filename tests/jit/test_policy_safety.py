"""No policy that returns can deadlock the VM. Each test has a process of its own, in case one does."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import pytest

import tierup
from support import subjects
from support.isolation import isolated
from support.policies import Defaults, policy
from support.subjects import call, many

both_ways = pytest.mark.parametrize("background", [False, True])


def open_vm(background, chosen=None, **changes):
    exact = {"warmup_threshold": 10, "compile_threshold": 20, "sample_batch": 1, "only": ["Subject*", "Many*"]}
    options = tierup.JitOptions(**exact | changes, background=background)
    return tierup.VM(*subjects.classpath(), jit=options, policy=chosen)


def heat(vm, name="Subject.caller"):
    method = vm.method(name)
    result = call(method, 30, 1)
    vm.jit.wait()
    assert method.tier == "optimized"
    return result


def fill(vm):
    for index in range(100):
        call(many(vm, index), 30, 1)
        vm.jit.wait()


def everywhere(function):
    """Return a policy that calls `function(decision)` in each decision."""

    def decide(name):
        return lambda question: (function(name), question.default)[1]

    return policy(**{name: decide(name) for name in ("compile", "inline", "evict")})


@both_ways
@isolated
def test_a_policy_may_read_but_not_act(background):
    vm = open_vm(background, max_capacity="16k")
    other, seen = vm.method("Subject.other"), {}
    actions = {
        "run Java": lambda: other(1),
        "wait for its JIT": vm.jit.wait,
        "pause its JIT": lambda: vm.jit.paused().__enter__(),
        "close it": vm.close,
        "compile a method": other.compile,
        "collect its garbage": vm.gc,
        "steer its JIT": vm.code_cache.collect,
    }

    def meddle(decision):
        if decision in seen:
            return
        for what, action in actions.items():
            with pytest.raises(tierup.Error, match=f"a policy may read the VM, but not {what}"):
                action()
        with pytest.raises(LookupError, match="a policy cannot load one"):
            vm.method("Subject$Late.value")
        method = vm.method("Subject.caller(I)I")
        reports = vm.jit.stats(), vm.jit.events(), vm.code_cache.entries(), vm.heap_stats(), vm.jit.dump()
        assert "return" in method.disassemble("bytecode")
        seen[decision] = method.hotness, method.tier, method.profile, method.explain(), reports

    vm.jit.policy = everywhere(meddle)
    assert heat(vm) == 2
    fill(vm)
    assert seen.keys() == {"compile", "inline", "evict"}
    assert other(1) == 3


@both_ways
@isolated
def test_a_policy_may_replace_itself(background):
    vm = open_vm(background)
    vm.jit.policy = everywhere(lambda _: setattr(vm.jit, "policy", None))
    assert (heat(vm), vm.jit.policy) == (2, None)


@both_ways
@isolated
def test_javas_threads_ask_while_python_is_busy_and_the_heap_is_collected(background):
    defaults = Defaults()
    vm = open_vm(background, defaults, threads=3, max_capacity="16k", only=[])
    is_done = threading.Event()

    def disturb():
        while not is_done.is_set():
            sum(range(100_000))
            vm.gc()

    disturber = threading.Thread(target=disturb)
    disturber.start()
    try:
        assert vm.method("Subject.sidesOnThreads")(4, 20_000) == 4 * 30_000
        vm.jit.wait()
    finally:
        is_done.set()
        disturber.join()
    assert defaults.asked["compile"] > 0


@both_ways
@isolated
def test_a_child_of_a_fork_has_the_policy(background):
    defaults = Defaults()
    vm = open_vm(background, defaults)
    heat(vm)
    for index in range(20):
        call(many(vm, index), 25, 1)
    if (child := os.fork()) == 0:
        defaults.asked.clear()
        heat(vm, "Subject.signOf")
        os._exit(0 if defaults.asked["inline"] else 1)
    assert os.waitpid(child, 0)[1] == 0
    assert heat(vm, "Subject.signOf") == 1


@isolated
def test_a_fork_does_not_wait_for_a_policy_that_waits_for_the_fork():
    lock, is_asked = threading.Lock(), threading.Event()

    def need_lock(_):
        is_asked.set()
        with lock:
            pass

    vm = open_vm(True, everywhere(need_lock))
    with lock:
        call(vm.method("Subject.other"), 30, 1)
        is_asked.wait()
        child = os.fork()
    status = int(heat(vm) != 2)
    if child == 0:
        os._exit(status)
    assert (status, os.waitpid(child, 0)[1]) == (0, 0)


@both_ways
@isolated
def test_a_policy_may_fork_but_its_child_has_no_vm(background):
    statuses = []

    def fork(_):
        for is_to_return in False, True:
            if (child := os.fork()) == 0:
                if is_to_return:
                    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                    return
                os._exit(7 * vm.closed)
            statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

    vm = open_vm(background, everywhere(fork))
    assert heat(vm) == 2
    assert statuses[:2] == [7, 1]


@both_ways
@isolated
def test_closing_while_the_policy_is_asked(background):
    is_asked, errors = threading.Event(), []

    def dawdle(_):
        is_asked.set()
        time.sleep(0.2)

    def work():
        try:
            vm.method("Many.run")(30, 100_000)
        except tierup.ClosedError as error:
            errors.append(error)

    vm = open_vm(background, everywhere(dawdle), threads=3)
    worker = threading.Thread(target=work)
    worker.start()
    is_asked.wait()
    vm.close()
    worker.join()
    assert errors


@isolated
def test_a_signal_inside_a_policy_reaches_the_program():
    def on_alarm(*_):
        raise TimeoutError

    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, on_alarm)
    for number, error in (signal.SIGINT, KeyboardInterrupt), (signal.SIGALRM, TimeoutError):
        vm = open_vm(False, everywhere(lambda _, number=number: signal.raise_signal(number)))
        with pytest.raises(error):
            vm.method("Many.run")(1, 1 << 30)
        vm.jit.policy = None
        assert heat(vm) == 2


@isolated
def test_ctrl_c_inside_a_policy_at_the_end_of_a_pause():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    vm = open_vm(False, policy(compile=lambda _: signal.raise_signal(signal.SIGINT)))
    other = vm.method("Subject.other")
    with pytest.raises(KeyboardInterrupt), vm.jit.paused():
        call(other, 30, 1)
    assert (other(1), other.tier) == (3, "optimized")


@both_ways
@isolated
def test_a_vm_that_only_its_policy_and_subscriber_hold_is_collected(background):
    vm = open_vm(background, Defaults())
    vm.jit.policy.vm = vm
    vm.jit.subscribe(lambda event, vm=vm: None)
    heat(vm)
    reference = weakref.ref(vm)
    del vm
    deadline = time.monotonic() + 60
    while (reference() or threading.active_count() > 1) and time.monotonic() < deadline:
        gc.collect()
    assert (reference(), threading.active_count()) == (None, 1)


AT_EXIT = """
import sys, threading, time, tierup

is_asked, main = threading.Event(), threading.get_ident()

class Slow(tierup.Policy):
    def inline(self, site):
        if threading.get_ident() != main:  # which may help the compiler threads
            is_asked.set()
            time.sleep(float(sys.argv[1]))
        return site.default

vm = tierup.VM(jit=tierup.JitOptions(threads=3), policy=Slow())
vm.jit.subscribe(repr)
while not is_asked.is_set():
    vm.load_class("java.lang.String").format("%d", 1)
"""


@pytest.mark.parametrize("seconds", [0.001, 0.21, 1000])
def test_python_exits_while_the_policy_is_asked(seconds):
    done = subprocess.run([sys.executable, "-c", AT_EXIT, str(seconds)], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


@isolated
def test_a_thread_that_is_short_of_stack():
    vm = open_vm(False, Defaults())
    assert vm.method("Subject.loopAtEveryDepth")(3) > 100

    def descend():
        try:
            return descend()
        except RecursionError:
            for _ in range(30):
                result = other(1)
            return result

    other = vm.method("Subject.other")
    assert (descend(), other.tier) == (3, "optimized")
