"""Shows how far a sweep has come: as a bar in a terminal or a notebook, and elsewhere as a line now and then."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

# How often the bar is drawn, and how often at most a line is written in its place.
_FRAME_SECONDS = 0.5
_LINE_SECONDS = 5.0


class SweepProgress:
    def __init__(self, total: int, done: int, *, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._console = Console(stderr=True)
        self._has_bar = is_shown and (self._console.is_terminal or self._console.is_jupyter)
        # No refreshing thread and no redirected streams, since the children would inherit both.
        self._bar = Progress(
            TextColumn("trials"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}"),
            console=self._console,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
            speed_estimate_period=float("inf"),
            disable=not self._has_bar,
        )
        self._task = self._bar.add_task("", total=total, completed=done)
        self._failures = 0
        self._last_shown = time.monotonic()

    def __enter__(self) -> Self:
        if self._has_bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_bar:
            self._bar.stop()

    def note(self, text: str) -> None:
        if self._is_shown:
            self._console.print(text, markup=False, highlight=False, soft_wrap=True)

    def tick(self) -> None:
        """Keep the bar's clock going while trials run."""
        if self._has_bar and self._is_due(_FRAME_SECONDS):
            self._bar.refresh()

    def advance(self, *, has_failed: bool) -> None:
        self._failures += has_failed
        failures = f"{self._failures} failed" if self._failures else ""
        self._bar.update(self._task, advance=1, description=failures, refresh=True)
        if not self._has_bar and self._is_due(_LINE_SECONDS):
            (task,) = self._bar.tasks
            left = f"about {timedelta(seconds=round(task.time_remaining))} left" if task.time_remaining else ""
            self.note(", ".join(filter(None, [f"sweep: {task.completed}/{task.total} trials", failures, left])))

    def _is_due(self, period: float) -> bool:
        is_due = time.monotonic() >= self._last_shown + period
        if is_due:
            self._last_shown = time.monotonic()
        return is_due
