"""regretopt ask"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from typer import Option

from regretopt.cli import flags
from regretopt.cli.console import open_problem, print_json, say
from regretopt.errors import InputError

if TYPE_CHECKING:
    from regretopt.interview.strategies import StrategyName


def ask(
    file: flags.File,
    k: flags.QuestionSize = 2,
    strategy: flags.StrategyName = "default",
    shape: flags.Shape = None,
    openers: Annotated[
        bool | None,
        Option(help="Begin with the budget, favourites and ideal values. Default: on a pipe, only the budget."),
    ] = None,
    prior: flags.Prior = None,
    context: Annotated[list[str] | None, Option(help="NAME=VALUE about the person, for a fitted prior.")] = None,
    tolerance: flags.Tolerance = None,
    mistakes: flags.Mistakes = 0,
    shortlist: Annotated[int, Option(help="How many options to recommend at the end.")] = 1,
    save: Annotated[Path | None, Option(help="Keep the interview in this file, and resume it if it exists.")] = None,
    solver: flags.OwnSolver = None,
    load_time_limit: flags.LoadTimeLimit = None,
    time_budget: flags.TimeBudget = 2.0,
    plot: Annotated[Path | None, Option(help="Draw the options seen and the recommendation: PNG, SVG or PDF.")] = None,
    seed: flags.Seed = 0,
    json: flags.Json = False,
) -> None:
    """Answer a few questions and get a recommendation."""
    from regretopt import limits
    from regretopt.cli.terminal.dialogue import Dialogue
    from regretopt.interview.interview import Interview
    from regretopt.io.charts import check_plot_path

    check_plot_path(plot)
    limits.whole("shortlist", shortlist, 1, limits.SET_SIZE)
    if any("=" not in text for text in context or ()):
        raise InputError("write context as NAME=VALUE")
    problem = open_problem(file, solver=solver, time_limit=load_time_limit)
    with redirect_stdout(sys.stderr if json else sys.stdout):
        if save and save.exists():
            interview = Interview.load(save, problem)
            say(f"Resuming after {len(interview.answers)} answers, with the settings saved in {save}.")
            if tolerance is not None:
                interview.go_on(tolerance)
        else:
            interview = Interview(
                problem,
                k,
                seed,
                strategy=cast("StrategyName", strategy),
                shape=cast('Literal["curved", "straight"] | None', shape),
                prior=prior,
                context={name: value for name, _, value in (text.partition("=") for text in context or ())},
                tolerance=tolerance,
                mistakes=mistakes,
                time_budget=time_budget,
            )
        best = Dialogue(interview, save).run(shortlist, openers)
    if json:
        print_json(
            {"answers": len(interview.answers), "stop_reason": interview.stop_reason, "recommendation": best.to_dict()}
        )
    if plot:
        interview.plot(plot)
