"""The charts. Each series is one path, so that a long run makes a small page.

Those over time have the same limits and the same margins, so that one instant is at one place in all of them.
"""

import io
import math
import operator
from collections.abc import Sequence
from itertools import accumulate

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .._jit.results import Event, EventKind, Pause
from .._samples.tree import CallTree
from . import colours

_BLUE, _GREEN, _RED, _GREY, _PURPLE = "#2166ac", "#1b9e77", "#d6404e", "#777777", "#7b4fa3"
_MOST_COLUMNS = 120
_SAMPLES_PER_COLUMN = 16
_TIMELINE = {
    EventKind.COMPILE: ("compilations", _BLUE),
    EventKind.OSR: ("OSR compilations", _GREEN),
    EventKind.RESTORE: ("restored", _PURPLE),
    EventKind.DEOPTIMIZE: ("deoptimizations", _RED),
    EventKind.EVICT: ("evictions", _GREY),
}


def new_axes(y_label: str, size: tuple[float, float] = (9, 2.6)) -> tuple[Figure, Axes]:
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.add_subplot(ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    return figure, axes


def _time_axes(y_label: str) -> tuple[Figure, Axes]:
    figure, axes = new_axes(y_label, size=(9, 2.2))
    figure.set_layout_engine("none")
    axes.set_position((0.09, 0.21, 0.89, 0.65))
    axes.yaxis.set_label_coords(-0.08, 0.5)
    return figure, axes


def _over_time(figure: Figure, axes: Axes, end: float) -> str:
    """Finish a chart on the clock that all of a page's share, and return it as an SVG element."""
    axes.set(xlabel="seconds since the VM started", xlim=(0, end))
    axes.set_ylim(bottom=0)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False, borderaxespad=0)
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def warm_up(samples: CallTree, end: float) -> str:
    """Stack the tiers' CPU time for each second on the clock, so that 1 is one busy core."""
    figure, axes = _time_axes("cores")
    steps = samples.timeline.steps
    # Columns are several samples wide, or they would show mostly chance.
    joined = math.ceil(len(steps) / min(_MOST_COLUMNS, math.ceil(samples.count / _SAMPLES_PER_COLUMN)))
    columns = [steps[first : first + joined] for first in range(0, len(steps), joined)]
    lengths = [len(column) * samples.timeline.step for column in columns]
    edges = list(accumulate(lengths, initial=samples.timeline.start))
    below = [0.0] * len(columns)
    for index, (tier, seconds) in enumerate(samples.by_tier().items()):
        rates = [sum(step[index] for step in column) / length for column, length in zip(columns, lengths, strict=True)]
        above = list(map(operator.add, below, rates))
        label = f"{tier} ({seconds / samples.seconds:.0%})"
        axes.stairs(above, edges, baseline=below, fill=True, color=colours.OF_TIERS[tier], label=label, zorder=2)
        below = above
    return _over_time(figure, axes, end)


def timeline(events: Sequence[Event], end: float) -> str:
    figure, axes = _time_axes("so far")
    for kind, (label, colour) in _TIMELINE.items():
        times = [event.time for event in events if event.kind == kind]
        if kind == EventKind.RESTORE and not times:
            continue
        counts = [*range(len(times) + 1), len(times)]
        axes.step([0, *times, end], counts, where="post", color=colour, label=f"{label} ({len(times)})")
    axes.yaxis.set_major_locator(MaxNLocator(nbins=5, integer=True))
    return _over_time(figure, axes, end)


def cache(events: Sequence[Event], used: int, capacity: int, end: float) -> str:
    """`used` and `capacity` are the present figures, with which the lines end."""
    figure, axes = _time_axes("KB")
    points = [(e.time, e.cache_used, e.cache_capacity) for e in events if e.cache_capacity] + [(end, used, capacity)]
    times, uses, capacities = zip((0, 0, points[0][2]), *points, strict=True)
    axes.step(times, [size / 1024 for size in uses], where="post", color=_BLUE, label="code and data")
    axes.step(times, [size / 1024 for size in capacities], where="post", color=_GREY, linestyle="--", label="capacity")
    return _over_time(figure, axes, end)


def pauses(all_pauses: Sequence[Pause], end: float) -> str:
    figure, axes = _time_axes("milliseconds")
    for full, label, colour in (False, "young", _BLUE), (True, "full", _RED):
        chosen = [pause for pause in all_pauses if pause.full == full]
        times = [time for pause in chosen for time in (pause.time, pause.time, math.nan)]
        heights = [height for pause in chosen for height in (0, pause.seconds * 1e3, math.nan)]
        axes.plot(times, heights, color=colour, solid_capstyle="butt", label=f"{label} ({len(chosen)})")
    return _over_time(figure, axes, end)
