"""Gathers what a VM's JIT has done into one page, which loads nothing and runs no script."""

import html
from dataclasses import dataclass, field
from importlib.resources import files

import jinja2

from .. import _core
from .._heap import HeapStats
from .._jit import CodeCache, Jit
from .._samples.tree import CallTree
from . import cache_map, charts, colours, flames, hot


@dataclass(frozen=True)
class Report:
    """A self-contained HTML page. A notebook shows it in place."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        frame = (
            '<iframe title="tierup report" sandbox style="width: 100%; height: 48em; border: 0" srcdoc="{}"></iframe>'
        )
        return frame.format(html.escape(self.html))


def report(machine: _core.Machine, jit: Jit, code_cache: CodeCache, heap: HeapStats) -> Report:
    # All at once, since the compiler goes on while the charts are drawn.
    entries = code_cache.entries()
    stats = jit.stats()
    cache = code_cache.stats()
    events = jit.events()
    pauses = jit.pauses()
    samples = CallTree.from_core(_core.Sampling.all_of(machine))
    ranking = hot.Ranking(_core.Jit(machine), entries, events)
    last_times = [event.time for event in events[-1:]] + [pause.time for pause in pauses[-1:]]
    end = max(0.001, samples.timeline.end, *last_times) * 1.02

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    page = template.render(
        options=jit.options,
        jit=stats,
        cache=cache,
        heap=heap,
        samples=samples,
        tier_colours=colours.OF_TIERS,
        warm_up=samples.count and charts.warm_up(samples, end),
        timeline=charts.timeline(events, end),
        cache_chart=charts.cache(events, cache.code_bytes + cache.data_bytes, cache.capacity, end),
        pause_chart=charts.pauses(pauses, end),
        flames=flames.boxes(samples),
        flame_colours=flames.COLOURS,
        map=entries and cache_map.lay_out(entries),
        map_colours=cache_map.COLOURS,
        map_width=cache_map.WIDTH,
        hottest=ranking.by_samples(samples) if samples.count else ranking.by_counts(_core.Profiles(machine)),
        traps=ranking.traps()[: hot.ROWS],
    )
    return Report(page)
