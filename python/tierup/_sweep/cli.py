"""`tierup sweep`: runs a Java program once for each combination of JIT options."""

import argparse
import io
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial

from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._errors import Error, JavaExit
from .._launcher import Launch, parse, parse_value
from .._options import JitOptions
from .._outputs import check_writable
from .._vm import VM
from .driver import sweep
from .plot import plot_sweep
from .trial import Row

_COLUMNS = ("seconds", "compiled", "deoptimizations", "code_cache_evictions")
_PRESETS = {"default": JitOptions(), "art": JitOptions.art()}


def _axis(text: str) -> tuple[str, Iterable[object]]:
    name, _, values = text.partition("=")
    if not values:
        raise argparse.ArgumentTypeError(f"expected OPTION=VALUE,VALUE..., not {text!r}")
    if name.strip() == "jit":
        for unknown in (value for value in values.split(",") if value not in _PRESETS):
            raise argparse.ArgumentTypeError(f"jit takes any of {', '.join(_PRESETS)}, not {unknown!r}")
        return "jit", {value: _PRESETS[value] for value in values.split(",")}
    return name.strip().replace("-", "_"), [parse_value(value.strip()) for value in values.split(",")]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tierup sweep",
        usage="%(prog)s --grid OPTION=VALUE,... [options] -- ARGUMENTS_OF_TIERUP_RUN",
        description="Run a Java program once for each combination of JIT options. Its own output is discarded.",
    )
    parser.add_argument("--grid", type=_axis, action="extend", nargs="+", required=True, metavar="OPTION=VALUE,...")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="trials for each combination")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for each trial")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="trials at a time on this machine")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the trials on a Dask cluster instead")
    parser.add_argument("--results", metavar="FILE.jsonl", help="append rows here, and resume from it")
    parser.add_argument("--plot", metavar="FILE.svg", help="plot the times; also .png or .pdf")
    parser.add_argument("program", nargs="+", help=argparse.SUPPRESS)
    return parser


class _Discard(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


def _check_plot(path: str) -> None:
    """Raise now what drawing the plot would raise after the trials."""
    from .._report.charts import new_axes

    formats = new_axes("")[0].canvas.get_supported_filetypes()
    if (suffix := os.path.splitext(path)[1][1:].lower()) and suffix not in formats:
        raise ValueError(f"cannot write {path}: a plot's format is one of {', '.join(formats)}")
    check_writable(path)


def _run_main(main_class: str, args: Sequence[str], vm: VM) -> int:
    if status := vm.run_main(main_class, *args):
        raise JavaExit(status)
    return status


def _sweep(args: argparse.Namespace, launch: Launch) -> list[Row]:
    with ExitStack() as stack:
        client = None
        if args.scheduler:
            from distributed import Client

            client = stack.enter_context(Client(args.scheduler))  # type: ignore[no-untyped-call]
        return sweep(
            partial(_run_main, launch.main_class, launch.args),
            dict(args.grid),
            launch.classpath,
            args.repeat,
            client,
            args.results,
            jit=launch.jit,
            timeout=args.timeout,
            jobs=args.jobs,
            max_heap=launch.max_heap,
            stack_size=launch.stack_size,
            assertions=launch.asserts_by_default,
            properties=dict(launch.properties),
            profile=launch.profile,
            saver=launch.saver,
            stress=launch.stress,
            seed=launch.seed,
            stdin=io.StringIO(),
            stdout=_Discard(),
        )


def _table(options: Sequence[str], rows: Sequence[Row]) -> Table:
    columns = [*options, *_COLUMNS, *["error"] * any(row["error"] for row in rows)]
    table = Table(box=None, pad_edge=False)
    for name in columns:
        table.add_column(
            name.removeprefix("code_cache_"), justify="left" if name == "error" else "right", overflow="fold"
        )
    for row in rows:
        values = (row.get(name) for name in columns)
        table.add_row(*(Text(f"{v:.3f}" if isinstance(v, float) else "" if v is None else str(v)) for v in values))
    return table


def main(arguments: Sequence[str]) -> int:
    """Run `tierup sweep`. The exit status is 1 if a trial failed, and 2 if the sweep could not run."""
    args = _parser().parse_args(arguments)
    try:
        if args.plot:
            _check_plot(args.plot)
        launch = parse(args.program)
        if launch.report or launch.stats:
            raise ValueError("a trial writes no --report or --stats; its statistics are in the rows of --results")
        rows = _sweep(args, launch)
        Console(width=None if sys.stdout.isatty() else 1000).print(_table(list(dict(args.grid)), rows))
        if args.plot:
            plot_sweep(rows).savefig(args.plot)
    except (Error, OSError, ValueError, ImportError) as error:
        print(f"tierup sweep: {error}", file=sys.stderr)
        return 2
    return int(any(row["error"] for row in rows))
