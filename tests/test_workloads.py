"""The benchmark programs give HotSpot's checksums, also when the code cache or the heap is small."""

import pytest

from benches import workloads
from support import engines


def run(name, iterations, *flags):
    outcome = engines.tierup(*flags, "-cp", engines.join(workloads.classpath(name)), name, str(iterations))
    assert outcome.status == 0, outcome.stderr
    assert [int(line.split()[2]) for line in outcome.stdout.splitlines()] == [workloads.CHECKSUMS[name]] * iterations
    return outcome.stats


@pytest.mark.parametrize("name", workloads.SMALL)
def test_interpreted(name):
    assert run(name, 1, *engines.MODES["interpreted"])["jit"]["compiled"] == 0


@pytest.mark.parametrize("mode", ["default", "first_use"])
@pytest.mark.parametrize("name", workloads.SMALL)
def test_compiled(name, mode):
    jit = run(name, 4, *engines.MODES[mode])["jit"]
    assert jit["compiled"] > 0
    assert jit["failed"] == 0


def test_a_small_code_cache_grows_collects_and_evicts():
    cache = run("H2Sql", 4, "-Xjitinitialsize:64k", "-Xjitmaxsize:256k", "-Xjitbackground:false")["code_cache"]
    assert cache["capacity"] == cache["max_capacity"] == 256 << 10
    assert cache["collections"] > 0
    assert cache["evictions"] > 0


def test_a_small_heap_is_enough_for_short_lived_trees():
    heap = run("TreeChurn", 10, "-Xmx128m")["heap"]
    assert heap["collections"] > 0
    assert heap["capacity"] <= 128 << 20
