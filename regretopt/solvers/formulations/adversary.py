"""The adversary: the weights and the rival that make a set look worst. See models/adversary.md.

    maximise    d
    subject to  d <= w . f(y) - w . f(s)    for each member s,  w in W,  y in the space

f is affine in binaries. For each choice, w is split over its values: z_v = w when value v is taken,
else 0. That makes w . f(y) linear and is exact. members has shape (k, d).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo

from regretopt.arrays import Floats
from regretopt.errors import InputError
from regretopt.solvers.formulations.blocks import add_space, add_weights, constrain_weights, dot
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.utility.polytope import Polytope

WHOLE_POLYTOPE_DIMENSIONS = 30
"""Up to here each share of w is held in a scaled copy of W, which is tighter than its box but has more rows."""

Choice = list[tuple[Any, Floats]]
"""Binaries of which exactly one is 1, each with what it adds to the features."""


def adversary_model(encoding: Encoding, polytope: Polytope, members: Floats, least: float | None = None) -> Any:
    if not encoding.has_whole_features:
        raise InputError("the adversary MIP is exact only where the criteria read bounded whole numbers")
    model = pyo.ConcreteModel("adversary")
    add_space(model, encoding)
    add_weights(model, polytope)
    model.bits = pyo.VarList(domain=pyo.Binary)
    model.z = pyo.VarList()
    model.products = pyo.ConstraintList()
    constant = np.array([feature.constant for feature in encoding.features])
    gains = [_weighted(model, polytope, choice) for choice in _choices(model, encoding, constant)]
    model.utility = pyo.Var()
    model.rival = pyo.Constraint(expr=model.utility == dot(constant, model.w) + pyo.quicksum(gains))
    model.regret = pyo.Var(bounds=(least, None))
    model.members = pyo.ConstraintList()
    for member in members:
        model.members.add(model.regret <= model.utility - dot(member, model.w))
    model.objective = pyo.Objective(expr=model.regret, sense=pyo.maximize)
    return model


def _choices(model: Any, encoding: Encoding, constant: Floats) -> Iterator[Choice]:
    """Every column that a feature reads, as choices. Integers' lower bounds are added to `constant`."""
    effects: dict[int, Floats] = {}
    for i, feature in enumerate(encoding.features):
        for at, coefficient in feature.terms.items():
            effects.setdefault(at, np.zeros(len(constant)))[i] = coefficient
    nothing = np.zeros(len(constant))
    for group in encoding.one_hot:
        if any(at in effects for at in group):
            yield [(model.x[at], effects.pop(at, nothing)) for at in group]
    for at, effect in effects.items():
        _, lower, upper, _ = encoding.columns[at]
        bits = [model.x[at]]
        if (lower, upper) != (0, 1):
            bits = [model.bits.add() for _ in range(int(upper - lower).bit_length())]
            model.products.add(model.x[at] == lower + sum(2**place * bit for place, bit in enumerate(bits)))
            constant += lower * effect
        for place, bit in enumerate(bits):
            yield [(bit, 2**place * effect), (1 - bit, nothing)]


def _weighted(model: Any, polytope: Polytope, choice: Choice) -> Any:
    """The utility that the choice adds."""
    whole = not polytope.is_box and polytope.dimension <= WHOLE_POLYTOPE_DIMENSIONS
    effects = np.array([effect for _, effect in choice])
    if whole:
        shares = [
            {i: _share(model, polytope, i, taken, whole) for i in range(polytope.dimension)} for taken, _ in choice
        ]
        for (taken, _), share in zip(choice, shares, strict=True):
            constrain_weights(model.products, polytope, share, taken)
        for i in range(polytope.dimension):
            model.products.add(sum(share[i] for share in shares) == model.w[i])
        return pyo.quicksum(dot(effect, share) for effect, share in zip(effects, shares, strict=True))
    # The values that leave a feature alone have one share between them, or n levels would need n * n shares.
    gains = []
    for i in np.flatnonzero(effects.any(axis=0)).tolist():
        moving = np.flatnonzero(effects[:, i]).tolist()
        takers = [choice[at][0] for at in moving]
        takers += [1 - pyo.quicksum(takers)] if len(moving) < len(choice) else []
        parts = [_share(model, polytope, i, taken, whole) for taken in takers]
        model.products.add(sum(parts) == model.w[i])
        gains.append(dot(effects[moving, i], parts))
    return pyo.quicksum(gains)


def _share(model: Any, polytope: Polytope, i: int, taken: Any, whole: bool) -> Any:
    """A variable within the bounds of weight i when `taken` is 1, and otherwise 0."""
    z = model.z.add()
    z.bounds = (min(polytope.lower[i], 0), max(polytope.upper[i], 0))
    if polytope.lower[i]:
        model.products.add(z >= float(polytope.lower[i]) * taken)
    if not (whole and polytope.simplex[i]):
        model.products.add(z <= float(polytope.upper[i]) * taken)
    return z
