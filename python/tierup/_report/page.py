"""Gathers what a VM's JIT has done into one page, which loads nothing and runs no script."""

import html
from collections import Counter
from dataclasses import dataclass, field
from importlib.resources import files

import jinja2

from .. import _core
from .._heap import HeapStats
from .._jit import CodeCache, Jit
from .._jit.results import EventKind
from . import charts

_ROWS = 25


@dataclass(frozen=True)
class Report:
    """A self-contained HTML page. A notebook shows it in place."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        frame = (
            '<iframe title="tierup report" sandbox style="width: 100%; height: 48em; border: 0" srcdoc="{}"></iframe>'
        )
        return frame.format(html.escape(self.html))


def report(jit: Jit, code_cache: CodeCache, heap: HeapStats, profiles: _core.Profiles) -> Report:
    # All at once, since the compiler goes on while the charts are drawn.
    entries = code_cache.entries()
    stats = jit.stats()
    cache = code_cache.stats()
    events = jit.events()
    pauses = jit.pauses()
    end = max([0.001, *(event.time for event in events[-1:]), *(pause.time for pause in pauses[-1:])]) * 1.02
    deoptimizations = [event for event in events if event.kind == EventKind.DEOPTIMIZE]

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    page = template.render(
        options=jit.options,
        jit=stats,
        cache=cache,
        heap=heap,
        timeline=charts.timeline(events, end),
        cache_chart=charts.cache(events, cache.code_bytes + cache.data_bytes, cache.capacity, end),
        pause_chart=charts.pauses(pauses, end),
        hottest=_samples(profiles).most_common(_ROWS),
        code={entry.method: entry for entry in sorted(entries, key=lambda e: not e.osr) if entry.valid},
        compilations=Counter(event.method for event in events if event.kind in (EventKind.COMPILE, EventKind.OSR)),
        deoptimized=Counter(event.method for event in deoptimizations),
        traps=Counter(
            (event.details["site"], event.details["offset"], event.details["reason"]) for event in deoptimizations
        ).most_common(_ROWS),
    )
    return Report(page)


def _samples(profiles: _core.Profiles) -> Counter[str]:
    """Return the entries and branches that each method's profile has counted."""
    methods, _, _ = profiles.export(None)
    return Counter(
        {
            name: sum(sum(site["counts"]) for place, site in sites if place.startswith(("entry", "branch@", "switch@")))
            for name, _, sites in methods
            if sites
        }
    )
