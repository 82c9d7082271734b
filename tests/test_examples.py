"""Each example runs, and shows what it says that it shows."""

import itertools
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(tmp_path):
    def words_by_line(name, *arguments):
        output = subprocess.check_output([sys.executable, EXAMPLES / name, *arguments], cwd=tmp_path, encoding="utf-8")
        return [line.split() for line in output.splitlines() if line]

    return words_by_line


def test_tier_up(run):
    tiers = [words[0] for words in run("tier_up.py") if words[0] in ("interpreter", "optimized")]
    assert [tier for tier, _ in itertools.groupby(tiers)] == ["interpreter", "optimized"] * 2


def test_collection_policies(run):
    evicts = {words[0]: int(words[-1]) > 0 for words in run("collection_policies.py")[1:]}
    assert evicts == {"aging": True, "flush": True, "off": False}


def test_evict_policy(run):
    evictions = {words[0]: int(words[-1]) for words in run("evict_policy.py", "--rounds=1", "--repeat=1")[1:]}
    assert list(evictions) == ["unbounded", "aging", "flush", "LRU-25%", "LRU-50%"]
    assert len(set(evictions.values())) == 5
    assert min(evictions, key=evictions.get) == "unbounded"


def test_tune_inlining(run):
    best, _, *rows = run("tune_inlining.py", "--trials=2", "--iterations=1", "--repeat=1")
    assert best[0].startswith("Allowance(trivial=")
    assert [group for group, name, ratio in rows if name == "mean" and float(ratio) > 0] == ["training", "unseen"]


def test_sweep_thresholds(run, tmp_path):
    assert [words[-1] for words in run("sweep_thresholds.py")[2:]] == ["4000.0"] * 8
    assert "<svg" in (tmp_path / "thresholds.svg").read_text()


def test_jdbc_pandas(run):
    assert run("jdbc_pandas.py")[2:] == [[fruit, "900", "2250.0"] for fruit in ("fig", "lime", "pear")]


def test_zygote(run):
    assert [words[2] for words in run("zygote.py") if words[0] == "worker"] == ["optimized"] * 4
