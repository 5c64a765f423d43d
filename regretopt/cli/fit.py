"""regretopt fit"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from regretopt.cli import flags
from regretopt.cli.console import note, open_problem, print_json, print_table, say
from regretopt.errors import InputError

STANDARD_ERRORS = {
    "clustered": "Standard errors are clustered by person.",
    "robust": "Standard errors allow for the weights, and treat all choices as independent.",
    "classical": "Standard errors treat all choices as independent. Clustering needs --person, and ten people.",
}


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
    seed: flags.Seed = 0,
    json: flags.Json = False,
) -> None:
    """Fit a logit, a population and a response model to recorded choices."""
    from regretopt.io.writing import check_replaceable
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
    (print_json if json else _print)(fitted.to_dict())


def _recorded(table: Path | None, database: str | None, instance: Path | None) -> Any:
    if (table is None) == (database is None):
        raise InputError("give a table of choices, or else --database")
    if database is None:
        return table
    if instance is None:
        raise InputError("say whose interviews to read: add --instance FILE")
    with flags.needing_server():
        from regretopt.service.storage import Storage

    if not (records := list(Storage(database, create=False).records(flags.problem_name(instance)))):
        raise InputError("the database holds no interview for that instance")
    return records


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _estimate(summary: dict[str, Any], key: str, name: str) -> list[str]:
    low, high = summary["population_intervals"][key][name]
    return [f"{summary['population'][key][name]:.4g}", f"{low:.3g} to {high:.3g}"]


def _print(summary: dict[str, Any]) -> None:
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
