"""The Java classes of the JIT's tests, and ways to drive and watch them."""

from pathlib import Path

from benches import cache, many_methods


def classpath():
    return [cache.classes([Path(__file__).parent.parent / "java" / "Subject.java"]), many_methods.classes()]


def call(method, times, *arguments):
    """Call a method repeatedly, and return its last result."""
    return [method(*arguments) for _ in range(times)][-1]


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
