"""Every program of tests/corpus, in every mode, against HotSpot. Select with `-k "Switches and first_use"`."""

import difflib
import hashlib
import itertools

import pytest

from support import engines
from support.corpus import CASES


def run_and_compare(case, mode):
    """Return the JIT's statistics."""
    status, stdout = case.expected()
    arguments = [*engines.MODES[mode], *case.arguments()]
    outcome = engines.tierup(*arguments)

    if (outcome.status, outcome.stdout) != (status, stdout):
        diff = difflib.unified_diff(
            stdout.split("\n"), outcome.stdout.split("\n"), "HotSpot", "tierup", n=1, lineterm=""
        )
        report = [
            f"exit status {outcome.status}, HotSpot's {status}: python -m tierup run {' '.join(map(str, arguments))}",
            *itertools.islice(diff, 30),
            outcome.stderr[:3000],
        ]
        pytest.fail("\n".join(report), pytrace=False)
    assert outcome.stats["jit"]["failed"] == 0  # which counts what the IR checker finds
    return outcome.stats["jit"]


@pytest.mark.parametrize("mode", engines.MODES)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_corpus(case, mode):
    jit = run_and_compare(case, mode)
    if mode == "interpreted":
        assert jit["compiled"] == 0
    elif mode != "default":
        assert jit["compiled"] > 0
    elif case.group == "jit":  # other cases may well end before the background thread has compiled
        # On a busy machine so may these. Every attempt must give the right output.
        assert jit["compiled"] or any(run_and_compare(case, mode)["compiled"] for _ in range(10))
    if mode == "eager":
        assert [count for count in case.directive("reaches") if not jit[count]] == []


@pytest.mark.parametrize("case", [case for case in CASES if case.group == "java25"], ids=lambda case: case.name)
def test_committed_class_files_are_current(case):
    digest = hashlib.sha256(case.source.read_bytes()).hexdigest()
    assert digest in (case.classes() / "SOURCES").read_text(), "run tests/corpus/java25/rebuild"
