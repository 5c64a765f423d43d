"""The commands that run or combine interviews: ask, decide and simulate."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from typer import Argument, Option

from regretopt.cli import console
from regretopt.cli.console import executing, note, open_problem, plain, print_json, print_table, say
from regretopt.errors import InputError

if TYPE_CHECKING:
    from regretopt.interview.questions.strategies import StrategyName


def ask(
    file: console.File,
    k: console.QuestionSize = 2,
    strategy: console.StrategyName = "default",
    shape: console.Shape = None,
    openers: Annotated[
        bool | None,
        Option(help="Begin with the budget, favourites and ideal values. Default: on a pipe, only the budget."),
    ] = None,
    prior: console.Prior = None,
    context: Annotated[list[str] | None, Option(help="NAME=VALUE about the person, for a fitted prior.")] = None,
    tolerance: console.Tolerance = None,
    mistakes: console.Mistakes = 0,
    shortlist: Annotated[int, Option(help="How many options to recommend at the end.")] = 1,
    save: Annotated[Path | None, Option(help="Keep the interview in this file, and resume it if it exists.")] = None,
    solver: console.OwnSolver = None,
    load_time_limit: console.LoadTimeLimit = None,
    time_budget: console.TimeBudget = 2.0,
    plot: Annotated[Path | None, Option(help="Draw the options seen and the recommendation: PNG, SVG or PDF.")] = None,
    seed: console.Seed = 0,
    json: console.Json = False,
) -> None:
    """Answer a few questions and get a recommendation."""
    from regretopt import limits
    from regretopt.cli.terminal.dialogue import Dialogue
    from regretopt.interview.interview import Interview
    from regretopt.io.files import check_plot_path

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


def decide(
    file: console.File,
    saved: Annotated[
        list[Path], Argument(metavar="INTERVIEW...", help="Saved interviews, each named after its member.")
    ],
    solver: console.OwnSolver = None,
    time_limit: console.TimeLimit = 10.0,
    json: console.Json = False,
) -> None:
    """Join several people's interviews into the option whose greatest loss to any of them is least."""
    from regretopt.cli import output
    from regretopt.committee import decision
    from regretopt.interview.interview import Interview

    paths = _by_name(saved)
    problem = open_problem(file, solver=solver)
    interviews = {name: Interview.load(path, problem) for name, path in paths.items()}
    for name, interview in interviews.items():
        for lapsed in interview.set_aside:
            note(f"note: {name}: {lapsed.message}")
    result = decision.decide(interviews, time_limit=time_limit)
    if json:
        print_json(result.to_dict())
        return
    output.print_options(problem, [result.option])
    say(f"Nobody loses more than {output.loss(problem, result.max_regret)} by this.")
    if result.status == "optimal":
        say("No option that all accept has a smaller worst case.")
    else:
        say(f"Another option may have a smaller worst case, but none below about {output.loss(problem, result.lower)}.")
    rows = []
    for name, member in result.members.items():
        losses = (
            output.loss(problem, each) for each in (member.expected_loss, member.probable_loss, member.max_regret)
        )
        favourite = output.mention(problem, member.favourite) or output.summaries(problem, [member.favourite])[0]
        rows.append([name, str(member.answers), *losses, favourite])
    print_table(["member", "answers", "expected loss", "probable", "worst", "would choose alone"], rows, "left")
    if result.best_guess != result.option:
        guess = output.mention(problem, result.best_guess) or output.summaries(problem, [result.best_guess])[0]
        expected = output.loss(problem, result.best_guess_loss)
        say(plain(f"Probably better, but unproven: {guess}. Nobody is expected to lose more than {expected} by it."))
    for disagreement in result.disagreements:
        say(plain(disagreement.text))
    if result.ask_next is not None:
        say(plain(f"More answers from {result.ask_next} would help most."))
    say("Each loss is against that member's best of the options that all accept.", "dim")
    output.explain_scale(problem)


def _by_name(saved: list[Path]) -> dict[str, Path]:
    """A member is called by their file's stem, or by its whole path where stems repeat."""
    stems, places = [path.stem for path in saved], [path.resolve() for path in saved]
    for path, place in zip(saved, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"{path} is given twice")
    return {path.stem if stems.count(path.stem) == 1 else str(path): path for path in saved}


NAMES = {
    "loss": "true loss",
    "expected_loss": "expected loss",
    "probable_loss": "probable loss",
    "max_regret": "proven bound",
}


def simulate(
    file: console.File,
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
    k: console.QuestionSize = 2,
    strategy: console.StrategyName = "default",
    shape: console.Shape = None,
    prior: console.Prior = None,
    tolerance: console.Tolerance = None,
    mistakes: console.Mistakes = 0,
    choices: Annotated[Path | None, Option(help="Write what they chose here, as CSV for fit.")] = None,
    plot: console.Plot = None,
    workers: console.Workers = None,
    scheduler: console.Scheduler = None,
    solver: console.OwnSolver = None,
    time_budget: console.TimeBudget = 2.0,
    seed: console.Seed = 0,
    json: console.Json = False,
) -> None:
    """Interview simulated users, and show loss and bound against the number of questions."""
    from regretopt.bench import report, simulation
    from regretopt.io import files
    from regretopt.io.files import check_replaceable, write_text

    check_replaceable(choices, "question,")
    files.check_plot_path(plot)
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
        figure = report.chart(lines, problem.name, "questions", "mean loss")
        figure.axes[0].set_yscale("symlog", linthresh=1e-3 * problem.scale.unit)
        figure.axes[0].set_ylim(bottom=0)
        files.save_chart(figure, plot)
