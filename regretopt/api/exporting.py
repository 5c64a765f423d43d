"""`export`: writes a problem's MIPs as text for other solvers."""

from typing import Any, Literal, get_args

import numpy as np

from regretopt.api.settings import prepare
from regretopt.api.solving import bayes_search
from regretopt.bayes.optimum import scenario_program
from regretopt.deadline import Deadline
from regretopt.errors import checked_keywords, one_of
from regretopt.problem import Problem
from regretopt.regret.masters.mip import master_program
from regretopt.regret.minimax import minimax
from regretopt.regret.search import RegretSearch
from regretopt.search import Pool
from regretopt.spaces.base import stack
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
    response: str = "noiseless",
    seed: int = 0,
) -> str:
    """Return one of the problem's MIPs as the text of an LP or MPS file.

    The master has the witnesses of a finished search, and the adversary faces the set that it found. Both then have
    the minimax regret as their optimum, in units of `problem.scale.unit`. An MPS file always minimises, so in it the
    objective of every model but the master is negated.

    Args:
        problem: The problem, from `load`.
        model: Which MIP: "master", "adversary", "scenario", "space" or "weights".
        k: The number of options in the set.
        format: The file format: "lp" or "mps".
        time_limit: The most seconds for the search that the MIP is built from.
        samples: For the scenario MIP, the number of weight vectors to draw from the prior; by default 1,000.
        scenarios: A file, data frame or array of equally likely weight vectors, in place of draws from a prior.
        prior: The distribution of the weights, in any form that `Interview` takes.
        response: How people choose from a set: "noiseless", "constant:P" or "logistic:G".
        seed: The seed for everything random.
    """
    from regretopt.solvers.formulations import models

    one_of("model", model, get_args(ExportedModel))
    one_of("format", format, models.FORMATS)
    objective = "eus" if model == "scenario" else "regret"
    settings, problem = prepare(
        problem,
        k=k,
        objective=objective,
        method="mip",
        solver="highs",
        time_limit=time_limit,
        samples=samples,
        scenarios=scenarios,
        prior=prior,
        response=response,
        seed=seed,
    )
    deadline, polytope = Deadline(time_limit), problem.weights
    bayes = bayes_search(problem, settings, deadline) if model == "scenario" else None
    space = bayes.pool.space if bayes else settings.space(problem)
    assert space.formulation is not None
    encoding = space.formulation.encoding(whole=model == "adversary")
    built: Any
    if bayes:
        built = scenario_program(bayes, k, encoding)
    elif model == "space":
        built = models.space_model(encoding, (polytope.lower + polytope.upper) / 2)
    elif model == "weights":
        built = models.weights_model(polytope, np.eye(polytope.dimension)[0])
    else:
        search = RegretSearch.over(Pool(problem.space, problem.signs), WeightSet(polytope), deadline)
        found = minimax(search, k)
        if model == "adversary":
            built = models.adversary_model(encoding, polytope, stack(found.points))
        else:
            built = master_program(space, search.pool, k, search.witnesses(), deadline, encoding)
    return models.model_text(built, format, encoding, problem.scale.names)
