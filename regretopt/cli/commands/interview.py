"""The commands that run or combine interviews: ask, decide and simulate."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from typer import Argument, Option

from regretopt.cli import arguments
from regretopt.cli.arguments import open_problem
from regretopt.cli.console import executor_with_progress, note, plain, print_json, print_table, say
from regretopt.errors import InputError

if TYPE_CHECKING:
    from regretopt.committee.decision import Change, Decision
    from regretopt.interview.questions.strategies import StrategyName
    from regretopt.problem import Problem


CURVE_NAMES = {
    "loss": "true loss",
    "expected_loss": "expected loss",
    "probable_loss": "probable loss",
    "max_regret": "proven bound",
}

CertificatePath = Annotated[
    Path | None, Option(help="Write a proof of the bound to this JSON file, which `regretopt verify` checks.")
]
ReportPath = Annotated[
    Path | None, Option(help="Write the decision report to this HTML file, for someone who was not there.")
]


def ask(
    file: arguments.File,
    k: arguments.QuestionSize = 2,
    strategy: arguments.StrategyName = "default",
    shape: arguments.Shape = None,
    openers: Annotated[
        bool | None,
        Option(help="Begin with the budget, favourites and ideal values. Default: on a pipe, only the budget."),
    ] = None,
    configure: Annotated[
        bool,
        Option("--configure", help="Pick parts one by one, guided by past orders. Default without criteria."),
    ] = False,
    prior: arguments.Prior = None,
    context: Annotated[list[str] | None, Option(help="NAME=VALUE about the person, for a fitted prior.")] = None,
    tolerance: arguments.Tolerance = None,
    mistakes: arguments.Mistakes = 0,
    margin: arguments.Margin = None,
    shortlist: Annotated[int, Option(help="How many options to recommend at the end.")] = 1,
    save: Annotated[Path | None, Option(help="Keep the interview in this file, and resume it if it exists.")] = None,
    solver: arguments.SolverName = None,
    load_time_limit: arguments.LoadTimeLimit = None,
    time_budget: arguments.TimeBudget = 2.0,
    plot: Annotated[Path | None, Option(help="Draw the options seen and the recommendation: PNG, SVG or PDF.")] = None,
    certificate: CertificatePath = None,
    report: ReportPath = None,
    seed: arguments.Seed = 0,
    json: arguments.Json = False,
) -> None:
    """Answer a few questions and get a recommendation."""
    from regretopt import limits
    from regretopt.cli.terminal.configuring import ConfiguringDialogue
    from regretopt.cli.terminal.dialogue import Dialogue
    from regretopt.interview.interview import Interview
    from regretopt.io.files import check_plot_path

    check_plot_path(plot)
    limits.whole("shortlist", shortlist, 1, limits.SET_SIZE)
    if any("=" not in text for text in context or ()):
        raise InputError("write context as NAME=VALUE")
    problem = open_problem(file, solver=solver, time_limit=load_time_limit)
    if certificate or report or plot:
        problem.require_criteria()
    if configure and problem.orders is None:
        raise InputError(f"--configure suggests parts from past orders, and {problem.name} names none")
    _check_outputs(problem, certificate, report, save, plot)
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
                margin=margin,
                time_budget=time_budget,
            )
        kind = ConfiguringDialogue if configure or not problem.scale.criteria else Dialogue
        best = kind(interview, save).run(shortlist, openers)
    if json:
        found = {"answers": len(interview.answers), "stop_reason": interview.stop_reason}
        likely = {} if problem.orders is None else {"likely": asdict(interview.likely())}
        print_json({**found, "recommendation": best.to_dict(), **likely})
    if plot:
        interview.plot(plot)
    if certificate:
        _write_certificate(certificate, interview.certificate())
    if report:
        interview.report(report)
        note(f"Wrote the report to {report}.")


def _check_outputs(problem: "Problem", certificate: Path | None, report: Path | None, *others: Path | None) -> None:
    """Raises an error if the certificate or the report could not be written, so that nobody answers in vain."""
    from regretopt.certificates.checker import FORMAT
    from regretopt.certificates.description import listed_space
    from regretopt.interview.report.document import OPENING
    from regretopt.io.files import check_replaceable

    places = [each.resolve() for each in (certificate, report, *others) if each]
    for what, path, opening in (("certificate", certificate, FORMAT), ("report", report, OPENING)):
        if path is None:
            continue
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path}: name a file in a folder that exists")
        if places.count(path.resolve()) > 1:
            raise InputError(f"{path} is named twice; the {what} needs a file of its own")
        check_replaceable(path, opening)
    if certificate:
        listed_space(problem)


def _write_certificate(path: Path, certificate: dict[str, Any]) -> None:
    from regretopt.io.files import write_text

    write_text(path, dumps(certificate))
    note(f"Wrote the certificate to {path}.")


def decide(
    file: arguments.File,
    saved: Annotated[
        list[Path], Argument(metavar="INTERVIEW...", help="Saved interviews, each named after its member.")
    ],
    solver: arguments.SolverName = None,
    time_limit: arguments.TimeLimit = 10.0,
    certificate: CertificatePath = None,
    report: ReportPath = None,
    json: arguments.Json = False,
) -> None:
    """Join several people's interviews into the option whose greatest loss to any of them is least."""
    from regretopt.cli import output
    from regretopt.committee import decision
    from regretopt.explain import phrases
    from regretopt.explain.messages import message
    from regretopt.interview.interview import Interview

    paths = _by_name(saved)
    problem = open_problem(file, solver=solver)
    _check_outputs(problem, certificate, report)
    interviews = {name: Interview.load(path, problem) for name, path in paths.items()}
    for name, interview in interviews.items():
        for set_aside in interview.set_aside:
            note(f"note: {name}: {set_aside.message}")
    result = decision.decide(interviews, time_limit=time_limit)
    if certificate:
        _write_certificate(certificate, result.certificate())
    if report:
        result.report(report)
        note(f"Wrote the report to {report}.")
    if json:
        print_json(result.to_dict())
        return
    output.print_options(problem, [result.option])
    say(message("committeeBound", loss=phrases.loss(problem, result.max_regret)))
    if result.status == "optimal":
        say(message("committeeOptimal"))
    else:
        say(
            f"Another option may have a smaller worst case, but none below about {phrases.loss(problem, result.lower)}."
        )
    rows = []
    for name, member in result.members.items():
        losses = (
            phrases.loss(problem, each) for each in (member.expected_loss, member.probable_loss, member.max_regret)
        )
        favourite = phrases.mention(problem, member.favourite) or phrases.summaries(problem, [member.favourite])[0]
        rows.append([name, str(member.answers), *losses, favourite])
    print_table(["member", "answers", "expected loss", "probable", "worst", "would choose alone"], rows, "left")
    for name in result.members:
        _print_changes(problem, result, name)
    for disagreement in result.disagreements:
        say(plain(disagreement.text))
    if result.ask_next is not None:
        say(plain(message("committeeAskNext", name=result.ask_next)))
    say(message("committeeMeasure"), "dim")
    output.explain_scale(problem)


def _print_changes(problem: "Problem", decision: "Decision", name: str) -> None:
    """Prints what a member gives up and gains, against their own favourite."""
    from regretopt.explain.comparison import criterion_line
    from regretopt.explain.labels import format_value
    from regretopt.explain.messages import message

    member, option = decision.members[name], decision.option

    def in_words(change: "Change") -> str:
        line = criterion_line(problem, change.criterion, [member.favourite, option], [change.favourite, change.chosen])
        favourite, chosen = (line.value_labels[at] or format_value(line.values[at], line.unit) for at in (0, 1))
        return message("committeeChange", label=line.label, favourite=favourite, chosen=chosen)

    say(plain(name), "bold")
    given_up = "; ".join(map(in_words, member.gives_up)) or message("committeeNothing")
    say(plain(f"  {message('committeeGivesUp')}: {given_up}"))
    if member.gains:
        say(plain(f"  {message('committeeGains')}: {'; '.join(map(in_words, member.gains))}"))


def _by_name(saved: list[Path]) -> dict[str, Path]:
    """Names each member after their file's stem, or after its whole path where stems repeat."""
    stems, places = [path.stem for path in saved], [path.resolve() for path in saved]
    for path, place in zip(saved, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"{path} is given twice")
    return {path.stem if stems.count(path.stem) == 1 else str(path): path for path in saved}


def simulate(
    file: arguments.File,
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
    answers: Annotated[str, Option(help="What they say of each question: best, best-worst or ranking.")] = "best",
    misjudge: Annotated[float, Option(help="They misjudge each option's utility by up to this, either way.")] = 0.0,
    assume: Annotated[
        str | None, Option(help="The response model that the interview believes. Default: it learns.")
    ] = None,
    questions: Annotated[int | None, Option(help="The most questions for each user.")] = None,
    k: arguments.QuestionSize = 2,
    strategy: arguments.StrategyName = "default",
    shape: arguments.Shape = None,
    prior: arguments.Prior = None,
    tolerance: arguments.Tolerance = None,
    mistakes: arguments.Mistakes = 0,
    margin: arguments.Margin = None,
    choices: Annotated[Path | None, Option(help="Write what they chose here, as CSV for fit.")] = None,
    plot: arguments.Plot = None,
    workers: arguments.Workers = None,
    scheduler: arguments.Scheduler = None,
    solver: arguments.SolverName = None,
    time_budget: arguments.TimeBudget = 2.0,
    seed: arguments.Seed = 0,
    json: arguments.Json = False,
) -> None:
    """Interview simulated users, and show loss and bound against the number of questions."""
    from regretopt.bench import report, simulation
    from regretopt.io import files

    files.check_replaceable(choices, "question,")
    files.check_plot_path(plot)
    problem = open_problem(file, solver=solver)
    with executor_with_progress("users", workers, scheduler) as executor:
        result = simulation.simulate(
            problem,
            int(users) if users.removeprefix("-").isdecimal() else users,
            response,
            seed,
            values=cast('Literal["curved", "diminishing", "straight"] | None', values),
            openers=openers,
            answers=cast("simulation.AnswerForm", answers),
            misjudge=misjudge,
            shape=cast('Literal["curved", "straight"] | None', shape),
            assumed_response=assume,
            executor=executor,
            max_questions=questions,
            k=k,
            strategy=cast("StrategyName", strategy),
            prior=prior,
            tolerance=tolerance,
            mistakes=mistakes,
            margin=margin,
            time_budget=time_budget,
        )
    summary = result.to_dict()
    curves = {name: summary["curves"][measure] for measure, name in CURVE_NAMES.items()}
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
        files.write_text(choices, result.choices())
    if plot:
        lines = {name: (range(len(curve)), curve) for name, curve in curves.items()}
        figure = report.chart(lines, problem.name, "questions", "mean loss")
        figure.axes[0].set_yscale("symlog", linthresh=1e-3 * problem.scale.unit)
        figure.axes[0].set_ylim(bottom=0)
        files.save_chart(figure, plot)
