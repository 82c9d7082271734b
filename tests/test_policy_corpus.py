"""The corpus under a random policy that also raises and returns nonsense, in a small cache."""

import pytest

from support import engines
from support.corpus import CASES

# The launcher gives each case its flags and the process's streams. Only the policy is added.
LAUNCHER = """
import functools, sys, time, warnings
sys.path.insert(0, {tests!r})
import tierup._cli, tierup._obey
from support.policies import Random

def at_end(vm, *arguments, write_statistics=tierup._obey.at_end):
    while vm.jit.stats().queued:  # a short program can end before a compiler thread has got anywhere
        time.sleep(0.005)
    write_statistics(vm, *arguments)

tierup._obey.at_end = at_end
warnings.simplefilter("ignore")
tierup.VM.__init__ = functools.partialmethod(tierup.VM.__init__, policy=Random({seed!r}))
sys.exit(tierup._cli.main())
"""
SMALL = ["-Xjitsamplebatch:16", "-Xjitwarmupthreshold:32", "-Xjitthreshold:256", "-Xjitmaxsize:48k"]


def run_and_compare(case, *flags):
    launcher = LAUNCHER.format(tests=str(case.source.parents[2]), seed=case.name)
    outcome = engines.tierup(*SMALL, *flags, *case.arguments(), python=["-c", launcher])
    assert (outcome.status, outcome.stdout) == case.expected(), outcome.stderr
    assert outcome.stats["jit"]["failed"] == 0
    return outcome.stats["jit"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_with_several_compiler_threads(case):
    jit = run_and_compare(case, "-Xjitthreads:3", "-Xjitpthreadpriority:0")
    assert jit["compiled"] or "policy" in jit["refusals_by_reason"]


@pytest.mark.parametrize("case", [case for case in CASES if case.group == "jit"][::3], ids=lambda case: case.name)
def test_on_the_programs_threads(case):
    """Here the code is sure to run, however slow the machine, and a failure repeats."""
    jit = run_and_compare(case, "-Xjitbackground:false", "--stress", "verify")
    assert 0 < jit["baseline_compiled"] < jit["compiled"]
    assert "policy" in jit["refusals_by_reason"]
