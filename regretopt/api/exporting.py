"""A problem's MIPs as text for other solvers."""

from typing import Any, cast

import numpy as np

from regretopt.api.bayes_sets import bayes_search
from regretopt.api.settings import Settings
from regretopt.bayes.optimum import scenario_program
from regretopt.deadline import Deadline
from regretopt.errors import one_of
from regretopt.problem import Problem
from regretopt.regret.minimax import minimax
from regretopt.regret.search import RegretSearch
from regretopt.search.pool import Pool
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import stack
from regretopt.spaces.mip import MipSpace
from regretopt.utility.polytope import WeightSet

MODELS = ("master", "adversary", "scenario", "space", "weights")


def export(
    problem: Problem, model: str = "master", k: int = 1, format: str = "lp", time_limit: float = 60, **sampling: Any
) -> str:
    """The master has the witnesses of a finished search, and the adversary faces the set that it found.

    Both then have the minimax regret as their optimum, in units of `problem.scale.unit`.
    The scenario MIP takes `samples`, `scenarios`, `prior` and `seed` as `solve` does.
    """
    from regretopt.solvers.formulations import adversary, blocks, master
    from regretopt.solvers.formulations.export import FORMATS, model_text

    one_of("model", model, MODELS)
    one_of("format", format, FORMATS)
    objective = "eus" if model == "scenario" else "regret"
    settings = Settings.of(k, {"objective": objective, "method": "mip", "time_limit": time_limit, **sampling})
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
