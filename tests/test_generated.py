"""A quick, fixed set of generated programs. scripts/generate runs as many as you like."""

import pytest

from generator import program
from generator.batch import Batch
from support import engines

SEEDS = range(24)


@pytest.fixture(scope="module", params=["java", "tangled"])
def batch(request):
    return Batch.build(SEEDS, tangled=request.param == "tangled")


def test_a_seed_names_one_program():
    assert program.source(1) == program.source(1) != program.source(2).replace("Generated2", "Generated1")


@pytest.mark.parametrize("mode", engines.MODES)
def test_generated_programs_agree_with_hotspot(batch, mode):
    outcome, wrong = batch.run(SEEDS, mode)
    assert not wrong, f"{batch.command(wrong[0], mode)}\n{outcome.stderr[:3000]}"
    assert outcome.status == 0
    assert outcome.stats["jit"]["failed"] == 0
    assert (outcome.stats["jit"]["compiled"] == 0) == (mode == "interpreted")
    if mode == "eager":
        for count in "osr_entries", "inlined", "deoptimizations":
            assert outcome.stats["jit"][count] >= len(SEEDS), count
