"""regretopt study"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Context, Option, Typer

from regretopt.cli import flags
from regretopt.cli.console import note, print_csv, print_json, print_table, say
from regretopt.cli.progress import executing

if TYPE_CHECKING:
    from regretopt.learning.experiments.study import StudyModel

study = Typer(rich_markup_mode=None)

State = Annotated[Path, Argument(metavar="STUDY", help="The study's file.")]
People = Annotated[Path, Option(help="A table with the column person, and numeric context.")]
Personal = Annotated[bool, Option("--personal", help="Give each person their own design.")]


@study.callback(invoke_without_command=True)
def simulate(
    invocation: Context,
    data: Annotated[str, Option(help="nearly-linear, non-linear, or an .npz file of investors.")] = "nearly-linear",
    method: Annotated[
        list[str] | None, Option(help="Repeat it to compare, or say all. Default: ours and Random.")
    ] = None,
    seeds: Annotated[int, Option(help="Runs of each method.")] = 3,
    periods: Annotated[int, Option(help="Each brings 50 people.")] = 15,
    scoring: Annotated[str, Option(help="own predictions, the paper's fresh network, or both.")] = "both",
    personal: Personal = False,
    plot: flags.Plot = None,
    workers: flags.Workers = None,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
) -> None:
    """Design experiments that learn preferences from context. With no command, compare methods in simulation."""
    if invocation.invoked_subcommand:
        return
    from regretopt.bench import plots, studies
    from regretopt.context import METHODS
    from regretopt.io import charts

    charts.check_plot_path(plot)
    methods = list(METHODS) if method == ["all"] else method or ["default", "Random"]
    settings = {"periods": periods, "scoring": scoring, "personal": personal, "curve": plot is not None}
    with executing("runs", workers, scheduler) as executor:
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
        charts.save_chart(plots.chart(lines, Path(data).stem, "periods", "test NLL"), plot)


@study.command()
def ask(
    state: State,
    people: People,
    designs: Annotated[Path, Option(help="A table with design, mean and variance: one row an option.")],
    method: Annotated[str, Option(help="For a new study.")] = "default",
    model: Annotated[str, Option(help="For a new study: mean-variance or linear.")] = "mean-variance",
    personal: Personal = False,
    seed: flags.Seed = 0,
    json: flags.Json = False,
) -> None:
    """Start a period, and the study if it is new. Prints each person's design."""
    from regretopt.context import Study
    from regretopt.learning.experiments import study_files

    running = Study.load(state) if state.exists() else Study(seed, method, cast("StudyModel", model))
    assigned = study_files.assign(running, people, designs, personal)
    running.save(state)
    print_json({"designs": assigned}) if json else print_csv(["person", "design"], assigned.items())


@study.command()
def tell(
    state: State,
    choices: Annotated[Path, Option(help="A table with person and choice: the option's row in its design, from 1.")],
    json: flags.Json = False,
) -> None:
    """End a period with the choices that people made."""
    from regretopt.context import Study
    from regretopt.learning.experiments import study_files

    running = Study.load(state)
    answered, silent = study_files.record(running, choices)
    running.save(state)
    if json:
        print_json({"answered": answered, "unanswered": silent})
    else:
        note(f"Recorded {answered} choices; {silent} people gave none.")


@study.command()
def estimate(state: State, people: People, json: flags.Json = False) -> None:
    """Print each person's estimated parameters."""
    from regretopt.context import Study
    from regretopt.learning.experiments import study_files

    running = Study.load(state)
    names, contexts = study_files.read_people(running, people)
    estimates = running.parameters(contexts).tolist()
    numbered = [f"weight {at + 1}" for at in range(len(estimates[0]))]
    header = running.notes.get("features", numbered) if running.model == "linear" else ["risk_aversion", "rationality"]
    if json:
        print_json(
            {"people": {name: dict(zip(header, row, strict=True)) for name, row in zip(names, estimates, strict=True)}}
        )
    else:
        print_csv(["person", *header], ([name, *row] for name, row in zip(names, estimates, strict=True)))
