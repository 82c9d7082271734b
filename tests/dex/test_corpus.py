"""The corpus as DEX gives what HotSpot gives for its class files, apart from what `support.dex_corpus` lists.

Once translated, DEX is the same register code as a class file, so the modes here are only those that exercise the
translation: `first_use` compiles and checks every method, and `eager` also interprets, profiles and deoptimizes.
"""

import pytest

from support import dex, dex_corpus, engines
from support.corpus import CASES

# A case that is new or has changed joins at the next `scripts/rebuild-dex`, so that editing one needs no D8.
CURRENT = [case for case in CASES if dex.record()["corpus"].get(case.name) == dex.digest(case.source)]


def check(case, mode, container, expected):
    outcome = engines.tierup(*engines.MODES[mode], *case.arguments(dex.BUILT / container))
    assert (outcome.status, dex_corpus.without_lambda_numbers(outcome.stdout)) == expected, outcome.stderr
    assert outcome.stats["jit"]["compiled"] > 0
    assert outcome.stats["jit"]["failed"] == 0


def each_case(but):
    return pytest.mark.parametrize("case", [case for case in CURRENT if case.name not in but], ids=lambda it: it.name)


@pytest.mark.parametrize("mode", ["first_use", "eager"])
@each_case(but=dex_corpus.LEFT_OUT)
def test_as_written(case, mode):
    check(case, mode, "corpus.zip", dex_corpus.expected(case, desugared=False))


@each_case(but=dex_corpus.LEFT_OUT_IF_DESUGARED)
def test_desugared(case):
    check(case, "eager", "corpus-desugared.zip", dex_corpus.expected(case, desugared=True))


def test_committed_dex_files_are_current():
    built = {target.name: dex.digest(*dex.sources(folder)) for target, folder in dex.FOLDERS.items()}
    assert built.items() <= dex.record().items(), "run scripts/rebuild-dex"
    assert len(CURRENT) > 0.7 * len(CASES), "run scripts/rebuild-dex"
