"""The commands that need no interview: solve, evaluate, front, export and check."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Option

from regretopt.cli import arguments
from regretopt.cli.arguments import open_problem
from regretopt.cli.console import bounds_log, print_json, print_table, say
from regretopt.errors import InputError, listing, located

if TYPE_CHECKING:
    from regretopt.api.settings import Method, Objective, Start
    from regretopt.problem import Problem
    from regretopt.results import Result, SampleNote


MOST_FRONT_ROWS = 25
FRONT_COLUMN = "efficient_option"
"""Numbers the rows of a front's CSV file, and marks the file as one that may be replaced."""
ENDINGS = {"time_limit": "Time ran out", "interrupted": "Interrupted", "heuristic": "This method proves no optimum"}


def solve(
    file: arguments.File,
    k: arguments.SetSize = 1,
    objective: Annotated[str, Option(help="regret, wr, eus or epu.")] = "regret",
    method: Annotated[str, Option(help="exact, mip, iteration, greedy or exhaustive.")] = "exact",
    solver: arguments.SolverName = None,
    load_time_limit: arguments.LoadTimeLimit = None,
    time_limit: arguments.TimeLimit = None,
    gap: Annotated[float, Option(help="Stop once the bounds are within this share of each other.")] = 0.0,
    threads: Annotated[int, Option(help="Threads for the MIP solver.")] = 1,
    start: Annotated[str | None, Option(help="Where iteration starts: current, greedy, sampled or random.")] = None,
    samples: arguments.Samples = None,
    scenarios: arguments.Scenarios = None,
    prior: arguments.Prior = None,
    response: arguments.ResponseModel = "noiseless",
    export_mips: Annotated[Path | None, Option(help="Write each MIP of the run to this folder as MPS.")] = None,
    seed: arguments.Seed = 0,
    json: arguments.Json = False,
) -> None:
    """Find the best set of k options."""
    from regretopt.api import solving

    problem = open_problem(file, solver=solver, time_limit=load_time_limit)
    with bounds_log() as progress:
        result = solving.solve(
            problem,
            k,
            objective=cast("Objective", objective),
            method=cast("Method", method),
            time_limit=time_limit,
            gap=gap,
            threads=threads,
            start=cast("Start | None", start),
            samples=samples,
            scenarios=scenarios,
            prior=prior,
            response=response,
            export_mips=export_mips,
            seed=seed,
            progress=progress,
        )
    if json:
        print_json(result.to_dict())
    elif result.sample:
        _print_expected(problem, result, result.sample)
    else:
        _print_regret(problem, result)


def _is_proven(problem: Problem, result: Result) -> bool:
    """Tells whether the bounds meet. The status "optimal" only says that they are within --gap."""
    return result.status == "optimal" and result.upper - result.lower <= 1e-6 * problem.scale.unit


def _print_regret(problem: Problem, result: Result) -> None:
    from regretopt.cli.output import explain_scale, explain_witness, print_options, unknowns
    from regretopt.explain.phrases import loss, money

    size = len(result.options)
    say(f"{problem.name}: the safest {'option' if size == 1 else f'{size} options'}", "bold")
    print_options(problem, result.options)
    taking = "taking it" if size == 1 else "taking your favourite of these"
    if result.objective == "wr":
        taking = "naming your favourite of these and taking what is then recommended"
    in_money = f", or {money(problem, result.money)}" if result.money else ""
    bound = loss(problem, result.value)
    say(f"Whatever your {unknowns(problem)}, {taking} loses at most {bound}{in_money}.")
    if _is_proven(problem, result):
        say(f"No other choice of {size} can promise less (proven in {result.seconds['solve']:.2g} s).")
    else:
        ending = ENDINGS.get(result.status, "Within the gap")
        say(f"{ending}: the best possible promise is no less than about {loss(problem, result.lower)}.")
    explain_scale(problem)
    if problem.scale.relative and result.lower >= 1 - 1e-6:
        say("That promises nothing: people differ too much. Try regretopt ask, a larger --k, or --objective eus.")
    if result.witness and result.witness.regret > 1e-9 * problem.scale.unit:
        say()
        explain_witness(problem, result.witness)


def _print_expected(problem: Problem, result: Result, sample: SampleNote) -> None:
    from regretopt.cli.output import print_options

    size = len(result.options)
    say(f"{problem.name}: the best {'option' if size == 1 else f'{size} options'} on average", "bold")
    print_options(problem, result.options)
    taken = "what is recommended after this question" if result.objective == "epu" else "what people pick"
    say(f"Over a sample of {sample.size:,} weight vectors, {taken} has a mean utility of {result.value:.6g}.")
    if _is_proven(problem, result):
        say(f"No other choice does better on that sample (proven in {result.seconds['solve']:.2g} s).")
    else:
        say(f"{ENDINGS.get(result.status, 'Within the gap')}: on that sample, no choice exceeds {result.upper:.6g}.")
    if sample.out_of_sample is not None:
        say(f"On a fresh sample the estimate is {sample.out_of_sample:.4g} ± {sample.standard_error:.2g}.")


def evaluate(
    file: arguments.File,
    ids: Annotated[list[str] | None, Option("--id", help="An option of the set. Repeat it for each.")] = None,
    saved: Annotated[Path | None, Option("--set", help="The output of solve --json.")] = None,
    samples: arguments.Samples = None,
    scenarios: arguments.Scenarios = None,
    prior: arguments.Prior = None,
    response: arguments.ResponseModel = "noiseless",
    seed: arguments.Seed = 0,
    solver: arguments.SolverName = None,
    time_limit: arguments.TimeLimit = None,
    json: arguments.Json = False,
) -> None:
    """Judge a given set, as a recommendation and as a question."""
    from regretopt.api import evaluation
    from regretopt.cli.output import explain_scale, explain_witness, print_options
    from regretopt.explain.phrases import loss

    if bool(ids) == bool(saved):
        raise InputError("give the set either by --id or by --set")
    problem = open_problem(file, solver=solver)
    result = evaluation.evaluate(
        problem,
        _ids_in(saved) if saved else ids or [],
        time_limit=time_limit,
        samples=samples,
        scenarios=scenarios,
        prior=prior,
        response=response,
        seed=seed,
    )
    if json:
        print_json(result.to_dict())
        return
    print_options(problem, result.options)
    say(f"Taking your favourite of these loses at most {loss(problem, result.max_regret)}.")
    left = loss(problem, result.worst_case_regret)
    say(f"Naming your favourite, then taking what is recommended, loses at most {left}.")
    if result.eus is not None:
        say(f"What people pick has a mean utility of {result.eus:.6g} (EUS).")
        say(
            f"As a question it leads to {result.epu:.6g} (EPU), a gain of {result.evoi:.3g} over asking nothing (EVOI)."
        )
    if result.status != "optimal":
        say("The search was cut short, so these bounds may be loose.")
    explain_scale(problem)
    if result.witness.regret > 1e-9 * problem.scale.unit:
        say()
        explain_witness(problem, result.witness)


def _ids_in(path: Path) -> list[str]:
    """Reads the options' ids from the output of `solve --json`."""
    from regretopt.io.files import read_json

    with located(path):
        data = read_json(path)
        try:
            return [option["id"] for option in data["set"]]
        except (KeyError, TypeError):
            raise InputError("this is not the output of solve --json") from None


def front(
    file: arguments.File,
    tolerance: Annotated[float, Option(min=0, help="Stop at this gap, as a share of each criterion's scale.")] = 0.001,
    time_limit: arguments.TimeLimit = 60,
    plot: Annotated[Path | None, Option(help="Draw the front to this PNG, SVG or PDF file.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write the options to this CSV file.")] = None,
    solver: arguments.SolverName = None,
    load_time_limit: arguments.LoadTimeLimit = None,
    json: arguments.Json = False,
) -> None:
    """Find the efficient options, with a proven bound on what they leave out."""
    from regretopt.api import fronts
    from regretopt.explain.labels import format_value, name_label
    from regretopt.explain.plots import gap_text
    from regretopt.io.files import check_plot_path, check_replaceable, write_text
    from regretopt.io.tables.csv import csv_text

    check_plot_path(plot)
    check_replaceable(output, f"{FRONT_COLUMN},")
    problem = open_problem(file, solver=solver, time_limit=load_time_limit)
    found = fronts.front(problem, tolerance, time_limit)
    if output:
        rows = found._rows()
        names = list(dict.fromkeys(name for row in rows for name in row))
        cells = ([number, *map(row.get, names)] for number, row in enumerate(rows, 1))
        write_text(output, csv_text([FRONT_COLUMN, *names], cells))
    if plot:
        found.plot(plot)
    if json:
        facts = {name: getattr(found, name) for name in ("is_convex", "solves", "cut_short")}
        options = [{"id": option.id, "attributes": option.attributes} for option in found.options]
        print_json({"options": options, "gap": found.gap if math.isfinite(found.gap) else None, **facts})
        return
    count, criteria = len(found.options), problem.scale.criteria
    say(f"{problem.name}: {count:,} efficient option{'s' * (count != 1)}", "bold")
    shown = sorted({round(at * (count - 1) / (MOST_FRONT_ROWS - 1)) for at in range(MOST_FRONT_ROWS)})
    table = [
        [str(at + 1), *(format_value(found._values[at][c.name], problem.unit_of(c)) for c in criteria)] for at in shown
    ]
    print_table(["", *(name_label(problem, c.name) for c in criteria)], table)
    if len(shown) < count:
        say(f"These are {len(shown)} of them. --output writes them all, with their ids.")
    if math.isfinite(found.gap):
        within = f", to within {gap_text(found.gap)} of each criterion's scale" if found.gap else ""
        say(f"Every feasible option is matched by {'a mix' if found.is_convex else 'one'} of the {count:,}{within}.")
    else:
        say("Nothing is proven of the options that were not found.")
    if found.cut_short:
        say("The search was cut short. A longer --time-limit may give a closer front.")


def export(
    file: arguments.File,
    model: Annotated[str, Option(help="master, adversary, scenario, space or weights; see models/.")] = "master",
    k: arguments.SetSize = 1,
    file_format: Annotated[str | None, Option("--format", help="lp or mps. Default: as --output ends, or lp.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write here, not to standard output.")] = None,
    time_limit: Annotated[float, Option(help="Seconds to spend finding the witnesses or the set.")] = 60,
    samples: arguments.Samples = None,
    scenarios: arguments.Scenarios = None,
    prior: arguments.Prior = None,
    seed: arguments.Seed = 0,
    json: arguments.Json = False,
) -> None:
    """Write one of the problem's MIPs as LP or MPS."""
    from regretopt.api import exporting
    from regretopt.io.files import check_replaceable, write_text

    check_replaceable(output, "* Source")
    problem = open_problem(file)
    file_format = file_format or ("mps" if output and output.suffix.lower() == ".mps" else "lp")
    text = exporting.export(
        problem,
        cast(exporting.ExportedModel, model),
        k,
        cast(exporting.ExportFormat, file_format),
        time_limit,
        samples=samples,
        scenarios=scenarios,
        prior=prior,
        seed=seed,
    )
    if output:
        write_text(output, text)
    if json:
        print_json(
            {"model": model, "format": file_format, "unit": problem.scale.unit, "text": None if output else text}
        )
    elif not output:
        print(text, end="")


def check(
    file: arguments.File,
    time_limit: arguments.TimeLimit = 60,
    solver: arguments.SolverName = None,
    load_time_limit: arguments.LoadTimeLimit = None,
    json: arguments.Json = False,
) -> None:
    """Validate an instance, count its options and show each criterion's scale."""
    from regretopt.api import checking
    from regretopt.explain.labels import format_value

    problem = open_problem(file, show_notes=False, solver=solver, time_limit=load_time_limit)
    report = checking.check(problem, time_limit)
    if json:
        print_json(report.to_dict())
        return
    count = (
        "its options could not be counted" if report.count is None else f"{report.count:,} options satisfy the rules"
    )
    say(f"{report.name} is valid; {count}.", "bold")
    rows = []
    for c, stated in zip(report.criteria, problem.scale.criteria, strict=True):
        scale = " to ".join(format_value(end, c.unit) for end in c.range) if c.range else listing(c.levels or ())
        if c.prefer == "ideal":
            scale += "; each person has their own best value"
        elif stated.shape and c.prefer != "any":
            scale += f"; {stated.shape}"
        rows.append([c.label, c.prefer, scale])
    if rows:
        print_table(["criterion", "prefer", "scale"], rows, justify="left")
    if report.payoff_table:
        named = {c.name: c for c in report.criteria}
        say("Payoff table: each row is an efficient option that is best on one criterion.")
        rows = [
            [named[first].label, *(format_value(value, named[name].unit) for name, value in row.items())]
            for first, row in report.payoff_table.items()
        ]
        print_table(["best on", *(named[name].label for name in report.payoff_table)], rows)
    if orders := report.orders:
        say(
            f"Past orders: {orders.total:,}, of which {orders.valid:,} fit today's rules, {orders.broken:,} break them"
            f" and {orders.unusable:,} cannot be used."
        )
    for note in report.notes:
        say(f"note: {note}")
