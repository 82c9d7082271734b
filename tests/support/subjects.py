"""The Java classes of the JIT's tests, and ways to drive and watch them."""

from pathlib import Path

from benches import cache, many_methods

# A compile threshold at which a profile has enough samples for the compiler to rely on.
ENOUGH_TO_GUESS = 100


def classpath():
    return [cache.classes([Path(__file__).parent.parent / "java" / "Subject.java"]), many_methods.classes()]


def call(method, times, *arguments):
    """Call a method repeatedly, and return its last result."""
    return [method(*arguments) for _ in range(times)][-1]


def compile_waiter(vm):
    """Compile `Subject.waitInside` after one run, without which its code would leave at its first call."""
    subject = vm.load_class("Subject")
    subject.startWaiter()
    subject.finishWaiter()
    return vm.method("Subject.waitInside").compile()


def events(vm, kind=None, method=""):
    """Return the events of one kind, for the methods whose names start like `method`."""
    return [
        event for event in vm.jit.events() if kind in (None, event.kind) and (event.method or "").startswith(method)
    ]


def kinds(vm, method):
    return [event.kind for event in events(vm, method=method + "(")]


def reasons(vm, kind, method=""):
    return [event.details["reason"] for event in events(vm, kind, method)]


def many(vm, index):
    return vm.method(f"Many.m{index}")
