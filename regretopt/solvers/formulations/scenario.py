"""The set with the greatest EUS over sampled scenarios. See models/scenario.md.

    maximise    (1 - kP) sum_g p_g u_g  +  P sum_j mean(w) . f(x_j)
    subject to  u_g <= w_g . f(x_j) + M_g (1 - I_gj),   sum_j I_gj = 1,   u_g <= best_g

weights (G, d), chances p (G,), best and worst (G,) proven bounds on utility; M_g = best_g - worst_g.
P is the chance of each wrong choice.
"""

from typing import Any

import pyomo.environ as pyo

from regretopt.arrays import Floats
from regretopt.solvers.formulations.blocks import add_assignment, add_copies, dot
from regretopt.solvers.formulations.encoding import Encoding


def scenario_model(
    encoding: Encoding, k: int, weights: Floats, chances: Floats, best: Floats, worst: Floats, error: float = 0.0
) -> Any:
    model = pyo.ConcreteModel("scenario")
    add_copies(model, encoding, k)
    model.utility = pyo.Var(range(len(weights)), bounds=lambda _, g: (None, float(best[g])))
    model.scenarios = pyo.ConstraintList()
    for g, j, elsewhere in add_assignment(model, len(weights), k):
        model.scenarios.add(
            model.utility[g] <= dot(weights[g], model.option[j].f) + float(best[g] - worst[g]) * elsewhere
        )
    slips = sum(dot(error * chances @ weights, option.f) for option in model.option.values())
    model.objective = pyo.Objective(expr=dot((1 - k * error) * chances, model.utility) + slips, sense=pyo.maximize)
    return model
