"""The corpus as DEX gives what HotSpot gives for its class files."""

import functools

import pytest

from support import dex, engines
from support.corpus import CASES

# Cases whose output D8 changes, and how. The interpreter's output for the DEX stands in for HotSpot's.
DIFFERENT = {
    "Annotations": "DEX has no type annotations or record components",
    "Assertions": "assertions are removed",
    "ClassLoaders": "it reads its own class files",
    "ClassUnloading": "it reads its own class files",
    "Initialisation": "an initialiser's stores become static values",
    "InlinedExceptions": "it prints null messages, which are ART's",
    "NullMessages": "it prints null messages, which are ART's",
    "RecordsAndEnums": "records become plain classes",
    "Reflection": "nests, sealing and records are dropped",
    "ResolutionRaces": "it reads its own class files",
    "Serialization": "a default serialVersionUID depends on synthetic members",
}
DIFFERENT_IF_DESUGARED = DIFFERENT | dict.fromkeys(
    ["Concatenation", "Lambdas", "Management", "StackTraces", "ThreadLifecycle"],
    "call sites become classes, with other names, frames and orders of evaluation",
)
# A case that is new or has changed joins at the next `scripts/rebuild-dex`, so that editing one needs no D8.
CURRENT = [case for case in CASES if dex.record()["corpus"].get(case.name) == dex.digest(case.source)]


@functools.cache
def interpreted(case, container):
    outcome = engines.tierup("-Xint", *case.arguments(dex.BUILT / container))
    assert outcome.stdout or outcome.stderr
    assert "VerifyError" not in outcome.stderr
    assert (outcome.status, outcome.stdout) != case.expected(), "it agrees with HotSpot: take it off the list"
    return outcome.status, outcome.stdout


def check(case, mode, container, different):
    expected = interpreted(case, container) if case.name in different else case.expected()
    outcome = engines.tierup(*engines.MODES[mode], *case.arguments(dex.BUILT / container))
    assert (outcome.status, outcome.stdout) == expected, outcome.stderr
    if mode in ("first_use", "eager"):
        assert outcome.stats["jit"]["compiled"] > 0
    assert outcome.stats["jit"]["failed"] == 0


@pytest.mark.parametrize("mode", engines.MODES)
@pytest.mark.parametrize("case", CURRENT, ids=lambda case: case.name)
def test_as_written(case, mode):
    check(case, mode, "corpus.zip", DIFFERENT)


@pytest.mark.parametrize(
    "case", [case for case in CURRENT if case.name not in dex.NOT_DESUGARED], ids=lambda case: case.name
)
def test_desugared(case):
    check(case, "eager", "corpus-desugared.zip", DIFFERENT_IF_DESUGARED)


def test_committed_dex_files_are_current():
    built = {target.name: dex.digest(*dex.sources(folder)) for target, folder in dex.FOLDERS.items()}
    assert built.items() <= dex.record().items(), "run scripts/rebuild-dex"
    assert len(CURRENT) > 0.7 * len(CASES), "run scripts/rebuild-dex"
