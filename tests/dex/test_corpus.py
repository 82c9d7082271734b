"""The corpus as DEX gives what HotSpot gives for its class files."""

import pytest

from support import dex, engines
from support.corpus import CASES

# Cases whose output cannot be the same, and why.
DIFFERENT = {}
DIFFERENT_IF_DESUGARED = {
    "CallSites": "D8 cannot desugar it",
}
# A case that is new or has changed joins at the next `scripts/rebuild-dex`, so that editing one needs no D8.
CURRENT = [case for case in CASES if dex.record()["corpus"].get(case.name) == dex.digest(case.source)]


def check(case, mode, container):
    outcome = engines.tierup(*engines.MODES[mode], *case.arguments(dex.BUILT / container))
    assert (outcome.status, outcome.stdout) == case.expected(), outcome.stderr
    if mode in ("first_use", "eager"):
        assert outcome.stats["jit"]["compiled"] > 0
        assert outcome.stats["jit"]["failed"] == 0


def cases(*excluded):
    selected = [case for case in CURRENT if not any(case.name in names for names in excluded)]
    return pytest.mark.parametrize("case", selected, ids=lambda case: case.name)


@pytest.mark.parametrize("mode", engines.MODES)
@cases(DIFFERENT)
def test_as_written(case, mode):
    check(case, mode, "corpus.zip")


@cases(DIFFERENT, DIFFERENT_IF_DESUGARED)
def test_desugared(case):
    check(case, "eager", "corpus-desugared.zip")


def test_committed_dex_files_are_current():
    built = {target.name: dex.digest(*dex.sources(folder)) for target, folder in dex.FOLDERS.items()}
    assert built.items() <= dex.record().items(), "run scripts/rebuild-dex"
    assert len(CURRENT) > 0.7 * len(CASES), "run scripts/rebuild-dex"
