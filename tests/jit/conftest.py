from contextlib import ExitStack

import pytest

import tierup
from support import subjects


@pytest.fixture
def start():
    """Start VMs that compile synchronously, at exact thresholds of 10, 20 and 40, and only the tests' own classes."""
    exact = {"warmup_threshold": 10, "compile_threshold": 20, "sample_batch": 1, "background": False}
    with ExitStack() as stack:

        def start(stress=(), **changes):
            options = tierup.JitOptions(**exact | {"only": ["Subject*", "Many*"]} | changes)
            return stack.enter_context(tierup.VM(*subjects.classpath(), jit=options, stress=stress))

        yield start


@pytest.fixture
def vm(start):
    return start()
