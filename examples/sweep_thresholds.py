"""Time a short program under several compile thresholds, at both tiers, and plot that in thresholds.svg."""

import pandas

import tierup


def work(vm):
    pattern = vm.load_class("java.util.regex.Pattern").compile(r"(\w+)@(\w+)\.com")
    text = "write to ada@example.com or call " * 20
    return sum(pattern.matcher(text).results().count() for _ in range(200))


grid = {"compile_threshold": [512, 2048, 8192, 32_768], "max_tier": ["baseline", "optimized"]}
rows = tierup.sweep(work, grid, repeat=2)

print(pandas.DataFrame(rows).groupby(list(grid))[["seconds", "compiled", "result"]].median())
tierup.plot_sweep(rows).savefig("thresholds.svg")
