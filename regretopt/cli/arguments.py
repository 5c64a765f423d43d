"""The arguments that several commands share, and the loading of the problem that FILE names."""

import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from regretopt.cli.console import activity_log, note
from regretopt.errors import InputError, located, unknown

if TYPE_CHECKING:
    from regretopt.problem import Problem


File = Annotated[Path, Argument(metavar="FILE", help="An instance or model file, model.py:function, or example:NAME.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option(help="Seeds everything random.")]
SetSize = Annotated[int, Option("--k", help="How many options.")]
SolverName = Annotated[str | None, Option(help="highs (the default), ortools, or any solver that Pyomo knows by name.")]
TimeBudget = Annotated[float, Option(min=0, help="Seconds for each step of an interview.")]
TimeLimit = Annotated[float | None, Option(help="Stop after this many seconds with the best answer so far.")]
LoadTimeLimit = Annotated[
    float | None, Option(min=0, help="Seconds for the solves that fix the scale. Default: 8 for each MIP.")
]
Mistakes = Annotated[int, Option(help="Make the bound hold even if this many answers are wrong.")]
Margin = Annotated[
    float | None, Option(help="Make the bound hold even if an answer is off by this much. Default: 0.5% of the scale.")
]
StrategyName = Annotated[str, Option(help="How questions are chosen; see docs/reference/settings.md.")]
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


def open_problem(
    file: Path, show_notes: bool = True, solver: str | None = None, time_limit: float | None = None
) -> "Problem":
    """Loads the problem that FILE names. Only on the command line may that be code, as `model.py:function`."""
    from regretopt.api.loading import load
    from regretopt.problem import Problem, with_solver

    def loaded(source: object) -> Problem:
        with activity_log("reading") as progress:
            return load(source, solver=solver or "highs", time_limit=time_limit, progress=progress)

    script, function = _split_function(file)
    if script.suffix != ".py":
        problem = loaded(file)
    else:
        with located(script):
            built = _call(script, function)
            problem = with_solver(built, solver) if isinstance(built, Problem) else loaded(built)
    for text in problem.notes if show_notes else ():
        note(f"note: {text}")
    return problem


def _split_function(file: Path) -> tuple[Path, str]:
    """Splits `model.py:build` into its file and its function. Any other path has an empty function."""
    name, _, function = file.name.rpartition(":")
    return (file.with_name(name), function) if name.endswith(".py") else (file, "")


def problem_name(file: Path) -> str:
    """Returns the name under which the service knows a problem: its file's stem."""
    return Path(_split_function(file)[0].name.removesuffix(".gz")).stem.removeprefix("example:")


@contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    """Turns a failed import of an extra's dependencies into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this command needs {error.name}: install regretopt[{extra}]") from None


def _call(script: Path, function: str) -> object:
    """Runs a script and returns the result of one of its functions."""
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
