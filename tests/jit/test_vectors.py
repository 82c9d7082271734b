"""The corpus's array loops get vectors, and give HotSpot's results at either width."""

import io
from pathlib import Path

import pytest

import tierup
from support.corpus import CASES

HAS_AVX2 = " avx2 " in Path("/proc/cpuinfo").read_text()
LOOPS = 33
# A product of longs has no wide form, and the other loop has no effect.
NOT_WIDE = {10, 31}


@pytest.mark.parametrize("disabled", [[], ["wide-vectors"]])
def test_loops_are_vectorised(disabled):
    case = next(case for case in CASES if case.name == "VectorLoops")
    stdout = io.StringIO()
    options = tierup.JitOptions(background=False, disabled_passes=disabled)
    with tierup.VM(*case.classpath_in_turn(), jit=options, stdout=stdout) as vm:
        assert (vm.run_main(case.name), stdout.getvalue()) == case.expected()
        loops = [vm.method(f"VectorLoops.lambda$static${index}") for index in range(LOOPS)]
        assert {loop.tier for loop in loops} == {"optimized"}
        wide = {index for index, loop in enumerate(loops) if "ymm" in loop.disassemble("native")}
        assert wide == (set(range(LOOPS)) - NOT_WIDE if HAS_AVX2 and not disabled else set())
        assert "vpaddb" in loops[0].disassemble("native") or not HAS_AVX2
