"""What every command shares: its arguments, its source file, safe printing and progress.

Printing. Whatever came from a user's file is shown as text, never as markup or terminal codes.

What FILE names on the command line. Only here can it be code: `model.py:function`.
"""

from __future__ import annotations

import io
import json
import re
import runpy
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.console import Console
from rich.text import Text
from typer import Argument, Option

from regretopt.api.loading import load
from regretopt.errors import InputError, located, unknown
from regretopt.problem import Problem, with_solver

if TYPE_CHECKING:
    from regretopt.bench.executor import Executor
    from regretopt.problem import Problem


CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str, keep_lines: bool = False) -> str:
    return CONTROL.sub("\ufffd", text if keep_lines else text.replace("\n", " "))


def escape_what_cannot_be_shown() -> None:
    """A letter that the output's encoding lacks is written as its code, as Python does on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str = "") -> None:
    console().print(Text(plain(text, keep_lines=True), style))


def note(text: str) -> None:
    print(plain(text), file=sys.stderr)


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps(data, allow_nan=False))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from regretopt.io.tables.csv import csv_text

    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)  # data must lose nothing
    print(csv_text(header, ([plain(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)), end="")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | Text]], justify: Any = "right") -> None:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for at, title in enumerate(header):
        table.add_column(Text(plain(title)), justify=justify if at else "left", overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(plain(cell)) for cell in row))
    console().print(table)


def open_problem(
    file: Path, show_notes: bool = True, solver: str | None = None, time_limit: float | None = None
) -> Problem:
    problem = load_source(file, solver, time_limit)
    for text in problem.notes if show_notes else ():
        note(f"note: {text}")
    return problem


ACTIVITY_LOG_SECONDS = 3.0


@contextmanager
def bounds_log() -> Iterator[Callable[[float, float], None]]:
    """Logs the latest bounds to standard error, at most once a second, so a quick solve stays silent."""
    started, done, latest = time.perf_counter(), threading.Event(), list[tuple[float, float]]()

    def watch() -> None:
        shown = None
        while not done.wait(1):
            if latest and latest[0] != shown:
                lower, upper = shown = latest[0]
                seconds = time.perf_counter() - started
                note(f"{seconds:7.1f} s   lower {lower:<12.6g} upper {upper:<12.6g} gap {upper - lower:.3g}")

    def update(lower: float, upper: float) -> None:
        latest[:] = [(lower, upper)]

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield update
    finally:
        done.set()


@contextmanager
def activity_log(activity: str) -> Iterator[Callable[[str], None]]:
    """In a terminal, logs the latest activity to standard error every few seconds, so quick work stays silent."""
    started, done, latest = time.perf_counter(), threading.Event(), [activity]

    def watch() -> None:
        while not done.wait(ACTIVITY_LOG_SECONDS):
            note(f"{time.perf_counter() - started:7.1f} s   {latest[-1]}")

    if sys.stderr.isatty():
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield latest.append
    finally:
        done.set()


@contextmanager
def executing(what: str, workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    """With a progress bar."""
    from rich.progress import MofNCompleteColumn, Progress

    from regretopt.bench.executor import Executor

    errors = console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task(what, total=None)
        yield Executor(workers, scheduler, lambda done, total: bar.update(task, completed=done, total=total))


File = Annotated[Path, Argument(metavar="FILE", help="An instance or model file, model.py:function, or example:NAME.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option(help="Seeds everything random.")]
SetSize = Annotated[int, Option("--k", help="How many options.")]
OwnSolver = Annotated[str | None, Option(help="highs (the default), ortools, or any solver that Pyomo knows by name.")]
TimeBudget = Annotated[float, Option(min=0, help="Seconds for each step of an interview.")]
TimeLimit = Annotated[float | None, Option(help="Stop after this many seconds with the best answer so far.")]
LoadTimeLimit = Annotated[
    float | None, Option(min=0, help="Seconds for the solves that fix the scale. Default: 8 for each MIP.")
]
Mistakes = Annotated[int, Option(help="Make the bound hold even if this many answers are wrong.")]
StrategyName = Annotated[str, Option(help="How questions are chosen; see docs/interviews.md.")]
Shape = Annotated[
    str | None, Option(help="curved or straight: whether values may bend, where the instance does not say.")
]
Tolerance = Annotated[float | None, Option(help="Go on until the worst case is proven to be at most this.")]
QuestionSize = Annotated[int, Option("--k", help="Options in each question.")]
Prior = Annotated[str | None, Option(help="default, uniform, a prior in TOML or JSON, or a table of scenarios.")]
Samples = Annotated[int | None, Option(help="How many weight vectors to draw from the prior. Default: 1,000.")]
Scenarios = Annotated[Path | None, Option(help="A table of equally likely weight vectors, one column a parameter.")]
ResponseModel = Annotated[str, Option(help="How people choose: noiseless, constant:P or logistic:G.")]
Plot = Annotated[Path | None, Option(help="Draw the curves to this PNG, SVG or PDF file.")]
Workers = Annotated[int | None, Option(min=1, help="Local processes. Default: one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Database = Annotated[str, Option(envvar="REGRETOPT_DATABASE", help="An SQLite file, or PostgreSQL's URL or settings.")]


def split_function(file: Path) -> tuple[Path, str]:
    """`model.py:build` as its file and its function. Anything else has no function."""
    name, _, function = file.name.rpartition(":")
    return (file.with_name(name), function) if name.endswith(".py") else (file, "")


def problem_name(file: Path) -> str:
    return Path(split_function(file)[0].name.removesuffix(".gz")).stem.removeprefix("example:")


@contextmanager
def needing_server() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this command needs {error.name}: install regretopt[serve]") from None


def load_source(file: Path, solver: str | None, time_limit: float | None = None) -> Problem:
    def loaded(source: object) -> Problem:
        with activity_log("reading") as progress:
            return load(source, solver=solver or "highs", time_limit=time_limit, progress=progress)

    script, function = split_function(file)
    if script.suffix != ".py":
        return loaded(file)
    with located(script):
        built = _call(script, function)
        return with_solver(built, solver) if isinstance(built, Problem) else loaded(built)


def _call(script: Path, function: str) -> object:
    if not function:
        raise InputError(f"name the function that returns the model, as in {script.name}:build")
    if not script.is_file():
        raise InputError("there is no such file")
    sys.path.insert(0, str(script.resolve().parent))  # as under `python model.py`, it can import its neighbours
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not spoil --json
            names = runpy.run_path(str(script), run_name=script.stem)
            if not callable(names.get(function)):
                raise unknown("function", function, [n for n, v in names.items() if callable(v) and n[0] != "_"])
            built = names[function]()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(script)]
        raise InputError(f"{f'line {lines[-1]}: ' if lines else ''}{type(error).__name__}: {error}") from None
    if built is None:
        raise InputError(f"{function} returned nothing; it must return a model or a problem")
    return built
