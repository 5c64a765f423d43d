"""A problem's MIPs as text for other solvers."""

from typing import Any, Literal, cast, get_args

import numpy as np

from regretopt.api.bayes_sets import bayes_search
from regretopt.api.settings import SolveSettings
from regretopt.bayes.optimum import scenario_program
from regretopt.deadline import Deadline
from regretopt.errors import one_of
from regretopt.keywords import checked_keywords
from regretopt.problem import Problem
from regretopt.regret.minimax import minimax
from regretopt.regret.search import RegretSearch
from regretopt.search.pool import Pool
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import stack
from regretopt.spaces.mip import MipSpace
from regretopt.utility.polytope import WeightSet

ExportedModel = Literal["master", "adversary", "scenario", "space", "weights"]
ExportFormat = Literal["lp", "mps"]


@checked_keywords
def export(
    problem: Problem,
    model: ExportedModel = "master",
    k: int = 1,
    format: ExportFormat = "lp",
    time_limit: float = 60,
    *,
    samples: int | None = None,
    scenarios: Any = None,
    prior: Any = None,
    seed: int = 0,
) -> str:
    """One of the problem's MIPs, as text for another solver.

    The master has the witnesses of a finished search, and the adversary faces the set that it found. Both then have
    the minimax regret as their optimum, in units of `problem.scale.unit`.

    Args:
        problem: From `load`.
        model: "master", "adversary", "scenario", "space" or "weights".
        k: How many options.
        format: "lp" or "mps".
        time_limit: Seconds for the search.
        samples, scenarios, prior, seed: For the scenario MIP, as for `solve`.
    """
    from regretopt.solvers.formulations import adversary, blocks, master
    from regretopt.solvers.formulations.export import FORMATS, model_text

    one_of("model", model, get_args(ExportedModel))
    one_of("format", format, FORMATS)
    objective = "eus" if model == "scenario" else "regret"
    settings = SolveSettings(
        k, objective, "mip", time_limit=time_limit, samples=samples, scenarios=scenarios, prior=prior, seed=seed
    )
    settings, problem = settings.with_prior(problem)
    problem.require_criteria()
    space, polytope = problem.mip_space(Solver()), problem.weights
    middle = (polytope.lower + polytope.upper) / 2
    built: Any
    if model == "space":
        built = blocks.space_model(space.encoding, middle)
    elif model == "scenario":
        bayes = bayes_search(problem, settings, Deadline(time_limit))
        built, space = scenario_program(bayes, k), cast(MipSpace, bayes.pool.space)
    elif model == "weights":
        built = blocks.weights_model(polytope, np.eye(polytope.dimension)[0])
    else:
        search = RegretSearch.over(Pool(problem.space, problem.signs), WeightSet(polytope), Deadline(time_limit))
        found, witnesses = minimax(search, k), search.witnesses()
        if model == "adversary":
            built = adversary.adversary_model(space.encoding, polytope, stack(found.points))
        else:
            best = (witnesses @ search.pool.features.T).max(axis=1)
            built = master.master_model(space.encoding, k, witnesses, best, -space.relaxation.ceiling(-witnesses))
    return model_text(built, format, space.encoding, problem.parameters)
