"""Search an inlining policy's parameters with Optuna on some programs, and judge the best on others."""

import argparse
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import optuna

import tierup

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benches import workloads

TRAINING = ["JsonReader", "RayTracer", "RedBlackSet", "TinyLisp"]
UNSEEN = ["BankQueue", "DocumentVisitors", "Flocking", "OrderWorkflow", "RegexEngine", "Spreadsheet"]


@dataclass
class Allowance(tierup.Policy):
    """A callee may be the larger the more often it is called, until the graph is full."""

    trivial: int
    """The bytes of bytecode that are inlined anywhere."""
    allowance: float
    """The bytes for a call that runs once for each entry of the compiled method."""
    exponent: float
    nodes: int

    def inline(self, site):
        if site.reason == "it asks to be inlined" or site.bytecode_size <= self.trivial:
            return site.depth < 12
        return site.graph_size < self.nodes and site.bytecode_size <= self.allowance * site.frequency**self.exponent


def measure(names, policies, repeat):
    """Return, by policy and by program, the least CPU time of a fresh VM's first iterations, compiling included."""

    def work(vm):
        start, run = time.process_time(), vm.method(f"{name}.run")
        assert {run() for _ in range(arguments.iterations)} == {workloads.CHECKSUMS[name]}
        return time.process_time() - start

    seconds = {policy: {} for policy in policies}
    for name in names:
        classpath, options = workloads.classpath(name), tierup.JitOptions(background=False)
        rows = tierup.sweep(work, {"policy": policies}, classpath, repeat, jit=options, progress=False)
        for policy in policies:
            seconds[policy][name] = min(row["result"] for row in rows if row["policy"] == policy)
    return seconds


def objective(trial):
    policy = Allowance(
        trivial=trial.suggest_int("trivial", 4, 40, log=True),
        allowance=trial.suggest_int("allowance", 20, 1000, log=True),
        exponent=trial.suggest_float("exponent", 0.125, 1, step=0.125),
        nodes=trial.suggest_int("nodes", 100, 3000, log=True),
    )
    return statistics.geometric_mean(measure(TRAINING, {"tried": policy}, 1)["tried"].values())


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=20, help="of the search")
parser.add_argument("--iterations", type=int, default=10, help="of each program")
parser.add_argument("--repeat", type=int, default=2, help="of each measurement of the best policy")
arguments = parser.parse_args()

optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=8))
study.optimize(objective, n_trials=arguments.trials)
best = Allowance(**study.best_params)
print(best)

# The best trial was also the luckiest, so the training programs are measured anew too.
print(f"{'':26}time against the built-in policy")
for group, names in ("training", TRAINING), ("unseen", UNSEEN):
    seconds = measure(names, {"built-in": None, "best": best}, arguments.repeat)
    ratios = {name: seconds["best"][name] / seconds["built-in"][name] for name in names}
    for name, ratio in [*ratios.items(), ("mean", statistics.geometric_mean(ratios.values()))]:
        print(f"{group:9}{name:17}{ratio:.2f}", flush=True)
