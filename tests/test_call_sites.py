"""The two ways to link a call site, by generated code and through java.lang.invoke, give the same results."""

import pytest

from support import engines
from support.corpus import CASES

LIBRARY_ONLY = "-Dtierup.invoke.libraryOnly=true"
NAMES = ["CallSites", "Concatenation", "Lambdas", "PatternSwitches", "RecordsAndEnums"]


def corpus_case(name):
    return next(case for case in CASES if case.name == name)


@pytest.mark.parametrize("mode", ["interpreted", "eager"])
@pytest.mark.parametrize("name", NAMES)
def test_library_linkage_matches_hotspot(name, mode):
    case = corpus_case(name)
    outcome = engines.tierup(*engines.MODES[mode], LIBRARY_ONLY, *case.arguments())
    assert (outcome.status, outcome.stdout) == case.expected(), outcome.stderr


@pytest.mark.parametrize(("flags", "uses_handles"), [([], False), ([LIBRARY_ONLY], True)])
def test_only_library_linkage_calls_through_method_handles(flags, uses_handles):
    outcome = engines.tierup(*flags, *corpus_case("CallSites").arguments(), "frames")
    assert "CallSites.main" in outcome.stdout
    assert ("LambdaForm$" in outcome.stdout) == uses_handles
