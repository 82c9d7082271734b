"""JIT policies for the tests."""

import random
from collections import Counter

import tierup


def policy(**functions):
    """Return a policy whose methods are these functions of one argument."""
    return type("Custom", (tierup.Policy,), {name: staticmethod(function) for name, function in functions.items()})()


class Defaults(tierup.Policy):
    """Overrides every decision with the built-in one."""

    def __init__(self):
        self.asked = Counter()

    def compile(self, request):
        self.asked["compile"] += 1
        return request.default

    def inline(self, site):
        self.asked["inline"] += 1
        return site.default

    def evict(self, pressure):
        self.asked["evict"] += 1
        return pressure.default


class Random(tierup.Policy):
    """Answers at random, and now and then raises or returns nonsense."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.asked = Counter()

    def compile(self, request):
        return self._answer("compile", self.random.choice(["interpreter", "baseline", "optimized", "optimized"]))

    def inline(self, site):
        return self._answer("inline", self.random.random() < 0.55)

    def evict(self, pressure):
        share = self.random.random()
        return self._answer("evict", [entry for entry in pressure.entries if self.random.random() < share])

    def _answer(self, name, sensible):
        self.asked[name] += 1
        draw = self.random.random()
        if draw < 0.05:
            raise self.random.choice([ValueError, StopIteration, SystemExit, MemoryError, tierup.BudgetExceeded])("no")
        if draw < 0.1:
            return self.random.choice([None, 3.5, "fast", b"x", [None], {}, object(), self, -1, [[]]])
        return sensible
