"""A picture of a sweep's rows. Only drawing it needs the `report` extra."""

import statistics
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from .grid import AXES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Rows = Sequence[Mapping[str, Any]]

_SIZE = (8, 4.5)
# Curves that span more than this factor get a logarithmic axis, or their ends could not be told apart.
_WIDE_RANGE = 20


def plot_sweep(rows: Rows, x: str | None = None, y: str | None = None) -> "Figure":
    """Return a matplotlib figure of column `y` against option `x`, by default the first that the sweep varied.

    Each combination of the other options has a line through its medians, and each trial a dot. Failures are left out.

    A column of series, such as times by iteration, gives warm-up curves: for each combination, a line through the
    medians in a band from the least to the greatest. `y` is "result" if those are lists of numbers and there is no `x`,
    and otherwise "seconds".
    """
    from .._report.charts import new_axes

    good = [row for row in rows if not row["error"]]
    if not good:
        raise ValueError("the sweep has no trial that succeeded")
    options = [name for name in good[0] if name in AXES]
    varied = [name for name in options if len({str(row[name]) for row in good}) > 1]
    # A tuple is more likely a record.
    has_series = all(_is_series(row.get("result")) and not isinstance(row["result"], tuple) for row in good)
    y = y or ("result" if has_series and x is None else "seconds")
    x = x or [*varied, *options, "repeat"][0]
    for column in {x, y} - good[0].keys():
        raise ValueError(f"the rows have no column {column}; they have {', '.join(good[0])}")

    figure, axes = new_axes(y, size=_SIZE)
    if all(_is_series(row[y]) for row in good):
        _draw_curves(axes, _grouped(good, varied), y)
    else:
        for value in (row[y] for row in good if not isinstance(row[y], Real)):
            raise ValueError(f"the column {y} must hold numbers or series of numbers, not {value!r}")
        ticks = list(dict.fromkeys(str(row[x]) for row in good))
        _draw_points(axes, _grouped(good, [name for name in varied if name != x]), ticks, x, y)
    if len(axes.get_legend_handles_labels()[1]) > 1:
        axes.legend(frameon=False)
    return figure


def _is_series(value: Any) -> bool:
    is_sequence = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
    return is_sequence and len(value) > 0 and all(isinstance(item, Real) for item in value)


def _grouped(rows: Rows, names: Sequence[str]) -> Mapping[str, Rows]:
    """Return the rows by a label of their values for these options."""
    groups: dict[str, list[Mapping[str, Any]]] = {}
    for row in rows:
        label = ", ".join(f"{name}={row[name]}" for name in names)
        groups.setdefault(label.replace("$", r"\$"), []).append(row)
    return groups


def _draw_points(axes: "Axes", groups: Mapping[str, Rows], ticks: list[str], x: str, y: str) -> None:
    for label, rows in groups.items():
        dots = sorted((ticks.index(str(row[x])), row[y]) for row in rows)
        places = sorted({place for place, _ in dots})
        medians = [statistics.median(value for at, value in dots if at == place) for place in places]
        (line,) = axes.plot(places, medians, marker="o", label=label)
        axes.plot(*zip(*dots, strict=True), ".", color=line.get_color(), alpha=0.4)
    axes.set_xticks(range(len(ticks)), ticks, parse_math=False)
    axes.set_xlabel(x)
    axes.set_ylim(bottom=0)


def _draw_curves(axes: "Axes", groups: Mapping[str, Rows], y: str) -> None:
    from matplotlib.ticker import MaxNLocator

    for label, rows in groups.items():
        trials = [list(row[y]) for row in rows]
        places = range(max(map(len, trials)))
        samples = [[trial[place] for trial in trials if place < len(trial)] for place in places]
        iterations = [place + 1 for place in places]
        (line,) = axes.plot(iterations, list(map(statistics.median, samples)), label=label)
        least, greatest = list(map(min, samples)), list(map(max, samples))
        axes.fill_between(iterations, least, greatest, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set_xlabel("iteration")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    values = [value for rows in groups.values() for row in rows for value in row[y]]
    if min(values) > 0 and max(values) > _WIDE_RANGE * min(values):
        axes.set_yscale("log")
    else:
        axes.set_ylim(bottom=min(0, *values))
