"""The two Pyomo blocks that the formulations share: a copy of the space, and the weight polytope."""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo

from regretopt.arrays import Floats
from regretopt.solvers.formulations.encoding import ColumnSum, Encoding, combine
from regretopt.utility.polytope import Polytope


def add_space(block: Any, encoding: Encoding) -> None:
    """`block.x` ranges over the feasible configurations. See models/space.md."""
    columns = encoding.columns
    block.x = pyo.Var(
        range(len(columns)),
        domain=lambda _, at: pyo.Integers if columns[at].integer else pyo.Reals,
        bounds=lambda _, at: tuple(None if math.isinf(end) else end for end in (columns[at].lower, columns[at].upper)),
    )
    block.rules = pyo.ConstraintList()
    for body, equality in encoding.rows:
        block.rules.add(expression(block, body) == 0 if equality else expression(block, body) <= 0)


def add_copies(model: Any, encoding: Encoding, k: int) -> None:
    """`model.option[j]` is a copy of the space, and `.f[i]` its features."""

    def copy(block: Any, _: int) -> None:
        add_space(block, encoding)
        block.f = pyo.Var(range(len(encoding.features)))
        block.measure = pyo.Constraint(
            range(len(encoding.features)), rule=lambda _, i: block.f[i] == expression(block, encoding.features[i])
        )

    model.option = pyo.Block(range(k), rule=copy)


def add_assignment(model: Any, people: int, k: int) -> list[tuple[int, int, Any]]:
    """Each person g takes one copy j. Returns (g, j, an expression that is 1 if they take another, else 0)."""
    if k == 1:
        return [(g, 0, 0) for g in range(people)]
    # Copies are interchangeable, so number them in the order in which people first take them.
    pairs = [(g, j) for g in range(people) for j in range(min(k, g + 1))]
    model.takes = pyo.Var(pairs, domain=pyo.Binary)
    model.one_each = pyo.Constraint(
        range(people), rule=lambda _, g: sum(model.takes[g, j] for j in range(min(k, g + 1))) == 1
    )
    return [(g, j, 1 - model.takes[g, j]) for g, j in pairs]


def add_weights(block: Any, polytope: Polytope) -> None:
    """`block.w` ranges over the polytope. See models/weights.md."""
    block.w = pyo.Var(range(polytope.dimension), bounds=lambda _, i: (polytope.lower[i], polytope.upper[i]))
    block.known = pyo.ConstraintList()
    constrain_weights(block.known, polytope, block.w, 1)


def constrain_weights(rows: Any, polytope: Polytope, weights: Any, share: Any) -> None:
    """Put `weights` in the polytope scaled by `share`, leaving its box to the caller."""
    if polytope.simplex.any():
        rows.add(dot(polytope.simplex.astype(float), weights) == share)
    for row, limit in zip(polytope.rows, polytope.limits.tolist(), strict=True):
        rows.add(dot(row, weights) <= limit * share)


def expression(block: Any, affine: ColumnSum) -> Any:
    return pyo.quicksum((value * block.x[at] for at, value in affine.terms.items()), start=0) + affine.constant


def dot(coefficients: Floats, variables: Any) -> Any:
    return pyo.quicksum(float(coefficients[i]) * variables[i] for i in np.flatnonzero(coefficients).tolist())


def space_model(encoding: Encoding, weights: Floats) -> Any:
    """The best option for one weight vector."""
    model = pyo.ConcreteModel("space")
    add_space(model, encoding)
    utility = combine(zip(weights.tolist(), encoding.features, strict=True))
    model.utility = pyo.Objective(expr=expression(model, utility), sense=pyo.maximize)
    return model


def weights_model(polytope: Polytope, direction: Floats) -> Any:
    """The weights that go furthest in one direction."""
    model = pyo.ConcreteModel("weights")
    add_weights(model, polytope)
    model.reach = pyo.Objective(expr=dot(direction, model.w), sense=pyo.maximize)
    return model
