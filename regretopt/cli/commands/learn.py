"""The commands that learn from or measure many people: fit, study and bench."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Context, Option, Typer

from regretopt.cli import arguments
from regretopt.cli.arguments import open_problem
from regretopt.cli.console import executor_with_progress, note, print_csv, print_json, print_table, say
from regretopt.errors import InputError

if TYPE_CHECKING:
    from regretopt.learning.experiments.study import StudyModel


STANDARD_ERRORS = {
    "clustered": "Standard errors are clustered by person.",
    "robust": "Standard errors allow for the weights, and treat all choices as independent.",
    "classical": "Standard errors treat all choices as independent. Clustering needs --person, and ten people.",
}


study = Typer(rich_markup_mode=None)

State = Annotated[Path, Argument(metavar="STUDY", help="The study's file.")]
People = Annotated[Path, Option(help="A table with the column person, and numeric context.")]
Personal = Annotated[bool, Option("--personal", help="Give each person their own design.")]


def fit(
    table: Annotated[
        Path | None, Argument(help="Recorded choices: a long or wide survey table, or the service's export.")
    ] = None,
    choice: Annotated[str, Option(help="The column that says what was chosen.")] = "choice",
    question: Annotated[str | None, Option(help="In a long table, the column that tells questions apart.")] = None,
    person: Annotated[str | None, Option(help="The column that tells people apart.")] = None,
    features: Annotated[str | None, Option(help="The columns that describe options, as a,b.")] = None,
    context: Annotated[str | None, Option(help="The columns that describe people, as a,b.")] = None,
    options: Annotated[
        str | None, Option(help="The names in a wide table's headers, as a,b, in the order that a choice counts them.")
    ] = None,
    alternative: Annotated[str | None, Option(help="In a long table, the column that names each option.")] = None,
    available: Annotated[
        str | None, Option(help="The column, or the stem of columns, that says what was on offer; or 'all'.")
    ] = None,
    placeholder: Annotated[
        str | None, Option(help="What fills an option that was not on offer: 0, blank or price=999; or 'none'.")
    ] = None,
    constants: Annotated[bool, Option("--constants", help="Give each alternative but the first a constant.")] = False,
    categorical: Annotated[str | None, Option(help="Features whose numbers are codes for levels, as a,b.")] = None,
    partial: Annotated[str | None, Option(help="Features that some alternatives lack, as a,b.")] = None,
    none: Annotated[str | None, Option(help="The choice, or the alternative, that means 'none of these'.")] = None,
    weights: Annotated[str | None, Option(help="The column of each person's survey weight.")] = None,
    price: Annotated[str | None, Option(help="The feature in which to measure willingness to pay.")] = None,
    instance: Annotated[Path | None, Option(help="Use this instance's criteria as the features.")] = None,
    database: Annotated[str | None, Option(help="Learn from the service's database, in place of a table.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write a prior for the instance here.")] = None,
    seed: arguments.Seed = 0,
    json: arguments.Json = False,
) -> None:
    """Fit a logit, a population and a response model to recorded choices."""
    from regretopt.io.files import check_replaceable
    from regretopt.learning.fitting.fit import fit as fit_choices

    check_replaceable(output, "regretopt prior")
    if output and not instance:
        raise InputError("a prior needs the instance that it is for: add --instance FILE")
    problem = open_problem(instance) if instance else None
    fitted = fit_choices(
        _recorded(table, database, instance),
        choice,
        question,
        person,
        _names(features or ""),
        None if context is None else _names(context),
        problem,
        seed,
        options=_names(options or ""),
        alternative=alternative,
        available=available,
        placeholder=_names(placeholder or ""),
        constants=constants,
        categorical=_names(categorical or ""),
        partial=_names(partial or ""),
        none=none,
        weights=weights,
        price=price,
    )
    if output:
        fitted.save(output)
        note(f"Wrote {output}. Use it with --prior.")
    (print_json if json else _print_fit)(fitted.to_dict())


def _recorded(table: Path | None, database: str | None, instance: Path | None) -> Any:
    """Returns the choices to fit: the table's path, or the database's interviews for the instance."""
    if (table is None) == (database is None):
        raise InputError("give a table of choices, or else --database")
    if database is None:
        return table
    if instance is None:
        raise InputError("say whose interviews to read: add --instance FILE")
    with arguments.requires_extra("serve"):
        from regretopt.service.storage.database import Storage

    if not (records := list(Storage(database, create=False).records(arguments.problem_name(instance)))):
        raise InputError("the database holds no interview for that instance")
    return records


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _estimate(summary: dict[str, Any], key: str, name: str) -> list[str]:
    """Formats one of the population's estimates and its interval as two cells."""
    low, high = summary["population_intervals"][key][name]
    return [f"{summary['population'][key][name]:.4g}", f"{low:.3g} to {high:.3g}"]


def _print_fit(summary: dict[str, Any]) -> None:
    def rows(*columns: dict[str, float | None]) -> list[list[str]]:
        return [[name, *("-" if c[name] is None else f"{c[name]:.4g}" for c in columns)] for name in columns[0]]

    say(f"{summary['questions']:,} choices by {summary['people']:,} people", "bold")
    print_table(["", "logit", "standard error"], rows(summary["coefficients"], summary["standard_errors"]))
    say(f"The plain logit's log-likelihood is {summary['log_likelihood']:.4f}.")
    say(STANDARD_ERRORS[summary["standard_errors_kind"]])
    if worth := summary["willingness_to_pay"]:
        say(f"Willingness to pay for one more unit, in units of {summary['price']}:")
        columns = ({name: each[key] for name, each in worth.items()} for key in ("amount", "standard_error"))
        print_table(["", "amount", "standard error"], rows(*columns))
    population = [
        [name, *(cell for key in ("mean", "sd") for cell in _estimate(summary, key, name))]
        for name in summary["coefficients"]
    ]
    print_table(["", "people's mean", "90% interval", "their spread", "90% interval"], population)
    response = summary["response"]
    say(f"People respond like {response['model']}: about {response['error_rate']:.1%} of choices were not their best.")
    clear = {name: effect["change"] for name, effect in summary["context"].items() if effect["clear"]}
    if clear:
        say("The mean changes by this much for one standard deviation of context:")
        print_table(["", *clear], rows(*clear.values()))
    if unclear := [name for name in summary["context"] if name not in clear]:
        say(f"No clear effect: {', '.join(unclear)}.")
    for text in summary["notes"]:
        say(f"note: {text}")


@study.callback(invoke_without_command=True)
def compare_study_methods(
    invocation: Context,
    data: Annotated[str, Option(help="nearly-linear, non-linear, or an .npz file of investors.")] = "nearly-linear",
    method: Annotated[
        list[str] | None, Option(help="Repeat it to compare, or say all. Default: ours and Random.")
    ] = None,
    seeds: Annotated[int, Option(help="Runs of each method.")] = 3,
    periods: Annotated[int, Option(help="Each brings 50 people.")] = 15,
    scoring: Annotated[str, Option(help="own predictions, the paper's fresh network, or both.")] = "both",
    personal: Personal = False,
    plot: arguments.Plot = None,
    workers: arguments.Workers = None,
    scheduler: arguments.Scheduler = None,
    json: arguments.Json = False,
) -> None:
    """Design experiments that learn preferences from context. With no command, compare methods in simulation."""
    if invocation.invoked_subcommand:
        return
    from regretopt.bench import report, studies
    from regretopt.context import METHODS
    from regretopt.io import files

    files.check_plot_path(plot)
    methods = list(METHODS) if method == ["all"] else method or ["default", "Random"]
    settings = {"periods": periods, "scoring": scoring, "personal": personal, "curve": plot is not None}
    with executor_with_progress("runs", workers, scheduler) as executor:
        result = studies.compare_methods(data, methods, seeds, executor, **settings)
    summary = result["methods"]
    if json:
        print_json(result)
    for name, title in (("own", "each method's own predictions"), ("paper", "a fresh network on the collected data")):
        if not json and scoring in (name, "both"):
            say(f"After {periods} periods, scored by {title}", "bold")
            keys = (f"{name}_nll", f"{name}_risk_mse", f"{name}_rationality_mse")
            rows = [
                [m, *("{mean:.3f} ± {sd:.3f}".format(**scores[key]) for key in keys)] for m, scores in summary.items()
            ]
            print_table(["method", "test NLL", "risk MSE", "rationality MSE"], rows)
    if plot:
        lines = {name: (range(1, periods + 1), scores["curve"]["mean"]) for name, scores in summary.items()}
        files.save_chart(report.chart(lines, Path(data).stem, "periods", "test NLL"), plot)


@study.command()
def ask(
    state: State,
    people: People,
    designs: Annotated[Path, Option(help="A table with design, mean and variance: one row an option.")],
    method: Annotated[str, Option(help="For a new study.")] = "default",
    model: Annotated[str, Option(help="For a new study: mean-variance or linear.")] = "mean-variance",
    personal: Personal = False,
    seed: arguments.Seed = 0,
    json: arguments.Json = False,
) -> None:
    """Start a period, and the study if it is new. Prints each person's design."""
    from regretopt.context import Study
    from regretopt.learning.experiments.study import assign

    running = Study.load(state) if state.exists() else Study(seed, method, cast("StudyModel", model))
    assigned = assign(running, people, designs, personal)
    running.save(state)
    print_json({"designs": assigned}) if json else print_csv(["person", "design"], assigned.items())


@study.command()
def tell(
    state: State,
    choices: Annotated[Path, Option(help="A table with person and choice: the option's row in its design, from 1.")],
    json: arguments.Json = False,
) -> None:
    """End a period with the choices that people made."""
    from regretopt.context import Study
    from regretopt.learning.experiments.study import record

    running = Study.load(state)
    answered, silent = record(running, choices)
    running.save(state)
    if json:
        print_json({"answered": answered, "unanswered": silent})
    else:
        note(f"Recorded {answered} choices; {silent} people gave none.")


@study.command()
def estimate(state: State, people: People, json: arguments.Json = False) -> None:
    """Print each person's estimated parameters."""
    from regretopt.context import Study
    from regretopt.learning.experiments.study import read_people

    running = Study.load(state)
    names, contexts = read_people(running, people)
    estimates = running.parameters(contexts).tolist()
    numbered = [f"weight {at + 1}" for at in range(len(estimates[0]))]
    header = running.notes.get("features", numbered) if running.model == "linear" else ["risk_aversion", "rationality"]
    if json:
        print_json(
            {"people": {name: dict(zip(header, row, strict=True)) for name, row in zip(names, estimates, strict=True)}}
        )
    else:
        print_csv(["person", *header], ([name, *row] for name, row in zip(names, estimates, strict=True)))


def bench(
    suite: Annotated[Path, Argument(help="A TOML file; see docs/guides/benchmarking.md.")],
    output: Annotated[Path | None, Option("--output", "-o", help="A folder. Default: SUITE-results, here.")] = None,
    workers: Annotated[int, Option(min=1, help="Runs at once. More than one disturbs the timings.")] = 1,
    scheduler: arguments.Scheduler = None,
    json: arguments.Json = False,
) -> None:
    """Compare methods and solvers on a suite of instances. Run it again to resume."""
    from regretopt.bench.report import shown, summary
    from regretopt.bench.runner import run_suite

    folder = output or Path(f"{suite.stem}-results")
    with executor_with_progress("runs", workers, scheduler) as executor:
        rows = run_suite(suite, folder, executor)
    lines = summary(rows)
    if json:
        print_json({"summary": lines, "runs": rows})
        return
    if lines:
        print_table(list(lines[0]), ([shown(value) for value in line.values()] for line in lines))
    for row in rows:
        if row["disagrees"] or "message" in row:
            settings = " ".join(str(row[key]) for key in ("method", "solver", "k", "strategy") if key in row)
            outcome = "DISAGREES" if row["disagrees"] else f"{row['status']} {row['message']}"
            say(f"{row['instance']} {settings}: {outcome}", "red")
    say(f"Wrote results.csv and report.html in {folder}.")
