"""The master problem: the k options with the least regret against known witnesses. See models/master.md.

    minimise    d
    subject to  d >= best_g - w_g . f(x_j) - M_g (1 - I_gj)    for each witness g and copy j
                sum_j I_gj = 1

weights (G, d), best (G,) attained utilities, worst (G,) proven lower bounds on utility; and least <= d <= most;
M_g = best_g - worst_g - least.
"""

from typing import Any

import pyomo.environ as pyo

from regretopt.arrays import Floats
from regretopt.solvers.formulations.blocks import add_assignment, add_copies, dot
from regretopt.solvers.formulations.encoding import Encoding


def master_model(
    encoding: Encoding,
    k: int,
    weights: Floats,
    best: Floats,
    worst: Floats,
    least: float = 0.0,
    most: float | None = None,
) -> Any:
    model = pyo.ConcreteModel("master")
    add_copies(model, encoding, k)
    model.regret = pyo.Var(bounds=(least, most))
    model.witnesses = pyo.ConstraintList()
    for g, j, elsewhere in add_assignment(model, len(weights), k):
        excuse = max(float(best[g] - worst[g]) - least, 0.0) * elsewhere
        model.witnesses.add(model.regret >= float(best[g]) - dot(weights[g], model.option[j].f) - excuse)
    model.objective = pyo.Objective(expr=model.regret)
    return model
