"""Arguments that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from regretopt.errors import InputError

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
