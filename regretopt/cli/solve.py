"""regretopt solve"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Option

from regretopt.cli import flags
from regretopt.cli.console import open_problem, print_json, say
from regretopt.cli.progress import bounds_log

if TYPE_CHECKING:
    from regretopt.api.settings import Method, Objective, Start
    from regretopt.problem import Problem
    from regretopt.results import Result, SampleNote

ENDINGS = {"time_limit": "Time ran out", "interrupted": "Interrupted", "heuristic": "This method proves no optimum"}


def solve(
    file: flags.File,
    k: flags.SetSize = 1,
    objective: Annotated[str, Option(help="regret, wr, eus or epu.")] = "regret",
    method: Annotated[str, Option(help="exact, mip, iteration, greedy or exhaustive.")] = "exact",
    solver: flags.OwnSolver = None,
    load_time_limit: flags.LoadTimeLimit = None,
    time_limit: flags.TimeLimit = None,
    gap: Annotated[float, Option(help="Stop once the bounds are within this share of each other.")] = 0.0,
    threads: Annotated[int, Option(help="Threads for the MIP solver.")] = 1,
    start: Annotated[str | None, Option(help="Where iteration starts: current, greedy, sampled or random.")] = None,
    samples: flags.Samples = None,
    scenarios: flags.Scenarios = None,
    prior: flags.Prior = None,
    response: flags.ResponseModel = "noiseless",
    export_mips: Annotated[Path | None, Option(help="Write each MIP of the run to this folder as MPS.")] = None,
    seed: flags.Seed = 0,
    json: flags.Json = False,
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
    """A result within a wider --gap is optimal too."""
    return result.status == "optimal" and result.upper - result.lower <= 1e-6 * problem.scale.unit


def _print_regret(problem: Problem, result: Result) -> None:
    from regretopt.cli import wording
    from regretopt.cli.witness import explain_witness

    size = len(result.options)
    say(f"{problem.name}: the safest {'option' if size == 1 else f'{size} options'}", "bold")
    wording.print_options(problem, result.options)
    taking = "taking it" if size == 1 else "taking your favourite of these"
    if result.objective == "wr":
        taking = "naming your favourite of these and taking what is then recommended"
    in_money = f", or {wording.money(problem, result.money)}" if result.money else ""
    bound = wording.loss(problem, result.value)
    say(f"Whatever your {wording.unknowns(problem)}, {taking} loses at most {bound}{in_money}.")
    if _is_proven(problem, result):
        say(f"No other choice of {size} can promise less (proven in {result.seconds['solve']:.2g} s).")
    else:
        ending = ENDINGS.get(result.status, "Within the gap")
        say(f"{ending}: the best possible promise is no less than about {wording.loss(problem, result.lower)}.")
    wording.explain_scale(problem)
    if problem.scale.relative and result.lower >= 1 - 1e-6:
        say("That promises nothing: people differ too much. Try regretopt ask, a larger --k, or --objective eus.")
    if result.witness and result.witness.regret > 1e-9 * problem.scale.unit:
        say()
        explain_witness(problem, result.witness)


def _print_expected(problem: Problem, result: Result, sample: SampleNote) -> None:
    from regretopt.cli import wording

    size = len(result.options)
    say(f"{problem.name}: the best {'option' if size == 1 else f'{size} options'} on average", "bold")
    wording.print_options(problem, result.options)
    taken = "what is recommended after this question" if result.objective == "epu" else "what people pick"
    say(f"Over a sample of {sample.size:,} weight vectors, {taken} has a mean utility of {result.value:.6g}.")
    if _is_proven(problem, result):
        say(f"No other choice does better on that sample (proven in {result.seconds['solve']:.2g} s).")
    else:
        say(f"{ENDINGS.get(result.status, 'Within the gap')}: on that sample, no choice exceeds {result.upper:.6g}.")
    if sample.out_of_sample is not None:
        say(f"On a fresh sample the estimate is {sample.out_of_sample:.4g} ± {sample.standard_error:.2g}.")
