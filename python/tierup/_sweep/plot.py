"""A picture of a sweep's rows. Only drawing it needs the `report` extra."""

import statistics
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._options import JitOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_sweep(rows: Sequence[Mapping[str, Any]], x: str | None = None, y: str = "seconds") -> "Figure":
    """Return a matplotlib figure of column `y` against option `x`, by default the first that the sweep varied.

    Each combination of the other options has a line through its medians, and each trial a dot. Failures are left out.
    """
    from .._report.charts import new_axes

    good = [row for row in rows if not row["error"]]
    if not good:
        raise ValueError("the sweep has no trial that succeeded")
    options = [name for name in good[0] if name in JitOptions.__annotations__]
    varied = [name for name in options if len({str(row[name]) for row in good}) > 1]
    x = x or [*varied, *options, "repeat"][0]
    for column in {x, y} - good[0].keys():
        raise ValueError(f"the rows have no column {column}; they have {', '.join(good[0])}")

    ticks = list(dict.fromkeys(str(row[x]) for row in good))
    lines: dict[str, dict[int, list[float]]] = {}
    for row in good:
        label = ", ".join(f"{name}={row[name]}" for name in varied if name != x)
        lines.setdefault(label, {}).setdefault(ticks.index(str(row[x])), []).append(row[y])

    figure, axes = new_axes(y, size=(8, 4.5))
    for label, samples in lines.items():
        places = sorted(samples)
        medians = [statistics.median(samples[place]) for place in places]
        (line,) = axes.plot(places, medians, marker="o", label=label.replace("$", r"\$"))
        dots = [(place, value) for place in places for value in samples[place]]
        axes.plot(*zip(*dots, strict=True), ".", color=line.get_color(), alpha=0.4)
    axes.set_xticks(range(len(ticks)), ticks, parse_math=False)
    axes.set_xlabel(x)
    axes.set_ylim(bottom=0)
    if len(lines) > 1:
        axes.legend(frameon=False)
    return figure
