"""What a policy costs the first ten iterations of H2Sql, as ratios to none: `python -m benches.policy_costs`."""

import argparse
import statistics
import time

import tierup

from . import workloads

_NAME = "H2Sql"


class Defaults(tierup.Policy):
    def compile(self, request):
        return request.default

    def inline(self, site):
        return site.default

    def evict(self, pressure):
        return pressure.default


def _first_ten(vm: tierup.VM) -> float:
    """Return the CPU seconds of all threads."""
    started = time.process_time()
    run = vm.method(f"{_NAME}.run()J")
    if {run() for _ in range(10)} != {workloads.CHECKSUMS[_NAME]}:
        raise AssertionError(f"{_NAME} gave a wrong checksum")
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=7)
    # The second shows the noise.
    policies = {"none": None, "none again": None, "overrides nothing": tierup.Policy(), "overrides all": Defaults()}
    grid = {"background": [True, False], "policy": policies}
    rows = tierup.sweep(_first_ten, grid, workloads.classpath(_NAME), parser.parse_args().repeat)
    for row in (row for row in rows if row["error"]):
        raise RuntimeError(row["error"])

    def median(column: str, background: bool, policy: str) -> float:
        return statistics.median(
            row[column] for row in rows if (row["background"], row["policy"]) == (background, policy)
        )

    for background in True, False:
        print(f"background={background}: {median('seconds', background, 'none'):.2f} s without a policy")
        for policy in list(policies)[1:]:
            wall, cpu = (
                median(it, background, policy) / median(it, background, "none") for it in ("seconds", "result")
            )
            print(f"  {policy:18} time {wall:.3f}, CPU time {cpu:.3f}")


if __name__ == "__main__":
    main()
