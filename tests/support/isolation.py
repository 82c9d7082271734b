"""Tests that lower the process's limits, or that would crash it by failing, run in a process of their own."""

import functools
import os
import pickle
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import tierup

_CHILD = """\
import pickle, runpy, sys
path, name, arguments = pickle.load(sys.stdin.buffer)
runpy.run_path(path)[name].__wrapped__(**arguments)
"""


def isolated(test):
    """Run a test in a new Python, which must end well and print no error. Its arguments must pickle."""

    @functools.wraps(test)
    def run(**arguments):
        done = subprocess.run(
            [sys.executable, "-X", "faulthandler", "-c", _CHILD],
            input=pickle.dumps((test.__code__.co_filename, test.__name__, arguments)),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            timeout=240,
        )
        assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode(errors="replace")

    return run


@contextmanager
def limit(kind, value):
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (value, hard))
    try:
        yield
    finally:
        resource.setrlimit(kind, (soft, hard))


def spare_memory(megabytes):
    """Cap the address space at what the process has now, and this much more."""
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    return limit(resource.RLIMIT_AS, pages * resource.getpagesize() + (megabytes << 20))


def on_stack_of(kilobytes, function):
    threading.stack_size(kilobytes << 10)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def throws(pattern):
    return pytest.raises(tierup.JavaException, match=pattern)
