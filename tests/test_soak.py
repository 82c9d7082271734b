"""A few seconds of the soak. scripts/soak runs for long enough to show a leak."""

import pytest

from soak import Soak, open_vm


@pytest.mark.parametrize("stress", [["verify"], ["gc", "deopt", "code-cache"]], ids="+".join)
def test_answers_hold_under_every_disturbance(stress):
    with open_vm(stress) as vm:
        soak = Soak(vm, seed=0)
        soak.run(seconds=6)
        jit = vm.jit.stats()
        assert jit.failed == 0
        assert min(soak.counts["jobs"], soak.counts["fork"], jit.deoptimizations, vm.code_cache.stats().evictions) > 0
