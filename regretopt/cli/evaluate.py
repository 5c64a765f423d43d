"""regretopt evaluate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from regretopt.cli import flags
from regretopt.cli.console import open_problem, print_json, say
from regretopt.errors import InputError, located


def evaluate(
    file: flags.File,
    ids: Annotated[list[str] | None, Option("--id", help="An option of the set. Repeat it for each.")] = None,
    saved: Annotated[Path | None, Option("--set", help="The output of solve --json.")] = None,
    samples: flags.Samples = None,
    scenarios: flags.Scenarios = None,
    prior: flags.Prior = None,
    response: flags.ResponseModel = "noiseless",
    seed: flags.Seed = 0,
    solver: flags.OwnSolver = None,
    time_limit: flags.TimeLimit = None,
    json: flags.Json = False,
) -> None:
    """Judge a given set, as a recommendation and as a question."""
    from regretopt.api import evaluation
    from regretopt.cli import wording
    from regretopt.cli.witness import explain_witness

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
    wording.print_options(problem, result.options)
    say(f"Taking your favourite of these loses at most {wording.loss(problem, result.max_regret)}.")
    left = wording.loss(problem, result.worst_case_regret)
    say(f"Naming your favourite, then taking what is recommended, loses at most {left}.")
    if result.eus is not None:
        say(f"What people pick has a mean utility of {result.eus:.6g} (EUS).")
        say(
            f"As a question it leads to {result.epu:.6g} (EPU), a gain of {result.evoi:.3g} over asking nothing (EVOI)."
        )
    if result.status != "optimal":
        say("The search was cut short, so these bounds may be loose.")
    wording.explain_scale(problem)
    if result.witness.regret > 1e-9 * problem.scale.unit:
        say()
        explain_witness(problem, result.witness)


def _ids_in(path: Path) -> list[str]:
    from regretopt.io.documents import read_json

    with located(path):
        data = read_json(path)
        try:
            return [option["id"] for option in data["set"]]
        except (KeyError, TypeError):
            raise InputError("this is not the output of solve --json") from None
