"""regretopt simulate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from typer import Option

from regretopt.cli import flags
from regretopt.cli.console import open_problem, print_json, print_table, say
from regretopt.cli.progress import executing

if TYPE_CHECKING:
    from regretopt.interview.strategies import StrategyName

NAMES = {
    "loss": "true loss",
    "expected_loss": "expected loss",
    "probable_loss": "probable loss",
    "max_regret": "proven bound",
}


def simulate(
    file: flags.File,
    users: Annotated[
        str, Option(help="How many random users, a table of their weights, or one of ratings: person, item, rating.")
    ] = "20",
    values: Annotated[
        str | None,
        Option(help="curved, diminishing or straight: how the users' values bend. Default: random users' do."),
    ] = None,
    openers: Annotated[bool, Option("--openers", help="Users first state their favourites and ideal values.")] = False,
    response: Annotated[
        str, Option(help="How they answer: noiseless, constant:P, logistic:G or indifferent:G.")
    ] = "noiseless",
    assume: Annotated[
        str | None, Option(help="The response model that the interview believes. Default: it learns.")
    ] = None,
    questions: Annotated[int | None, Option(help="The most questions for each user.")] = None,
    k: flags.QuestionSize = 2,
    strategy: flags.StrategyName = "default",
    shape: flags.Shape = None,
    prior: flags.Prior = None,
    tolerance: flags.Tolerance = None,
    mistakes: flags.Mistakes = 0,
    choices: Annotated[Path | None, Option(help="Write what they chose here, as CSV for fit.")] = None,
    plot: flags.Plot = None,
    workers: flags.Workers = None,
    scheduler: flags.Scheduler = None,
    solver: flags.OwnSolver = None,
    time_budget: flags.TimeBudget = 2.0,
    seed: flags.Seed = 0,
    json: flags.Json = False,
) -> None:
    """Interview simulated users, and show loss and bound against the number of questions."""
    from regretopt.bench import plots, simulation
    from regretopt.io import charts
    from regretopt.io.writing import check_replaceable, write_text

    check_replaceable(choices, "question,")
    charts.check_plot_path(plot)
    problem = open_problem(file, solver=solver)
    with executing("users", workers, scheduler) as executor:
        result = simulation.simulate(
            problem,
            int(users) if users.removeprefix("-").isdecimal() else users,
            response,
            seed,
            values=cast('Literal["curved", "diminishing", "straight"] | None', values),
            openers=openers,
            shape=cast('Literal["curved", "straight"] | None', shape),
            assumed_response=assume,
            executor=executor,
            max_questions=questions,
            k=k,
            strategy=cast("StrategyName", strategy),
            prior=prior,
            tolerance=tolerance,
            mistakes=mistakes,
            time_budget=time_budget,
        )
    summary = result.to_dict()
    curves = {name: summary["curves"][measure] for measure, name in NAMES.items()}
    if json:
        print_json(summary)
    else:
        say(f"{problem.name}: means over {summary['users']} users", "bold")
        rows = enumerate(zip(*curves.values(), strict=True))
        print_table(["questions", *curves], ([str(at), *(f"{value:.4f}" for value in row)] for at, row in rows))
        say(f"They answered {summary['questions']:.1f} questions; the median took {summary['median_seconds']:.3f} s.")
        probable, proven = (f"{100 * summary[key]:.3g}%" for key in ("beyond_probable_loss", "beyond_max_regret"))
        say(f"In the end, {probable} lost more than their probable loss, which allows for 10%.")
        say(f"{proven} lost more than their proven bound, which assumes right answers and the model's kind of values.")
    if choices:
        write_text(choices, result.choices())
    if plot:
        lines = {name: (range(len(curve)), curve) for name, curve in curves.items()}
        figure = plots.chart(lines, problem.name, "questions", "mean loss")
        figure.axes[0].set_yscale("symlog", linthresh=1e-3 * problem.scale.unit)
        figure.axes[0].set_ylim(bottom=0)
        charts.save_chart(figure, plot)
