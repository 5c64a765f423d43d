"""The Pyomo models of the space, the adversary, the master and the scenario problem, and their export to files."""

import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyomo.environ as pyo

from regretopt.arrays import Floats
from regretopt.errors import InputError
from regretopt.model.rows import RowBuffer
from regretopt.solvers.formulations.encoding import ColumnSum, Encoding, combine
from regretopt.solvers.program import Program
from regretopt.utility.polytope import Polytope

WHOLE_POLYTOPE_DIMENSIONS = 30
"""Up to this dimension each part z of w lies in a scaled copy of W, which is tighter than its box but has more rows."""
WRITER_OPTIONS = {"lp": {}, "mps": {"skip_objective_sense": True}}
"""glpsol refuses the section OBJSENSE and cbc ignores it, so an MPS file has none and always minimises."""
FORMATS = tuple(WRITER_OPTIONS)
NEGATED = "* The objective is negated: the program's maximum is minus this file's minimum."


def add_space(block: Any, encoding: Encoding) -> None:
    """Add variables `block.x` for the feasible configurations. See models/space.md.

    Their rows stay a matrix, which `compile_with_rows` joins to the rest. Only an export fills in `block.rules`.
    """
    columns = encoding.columns
    block.x = pyo.Var(
        range(len(columns)),
        domain=lambda _, at: pyo.Integers if columns[at].integer else pyo.Reals,
        bounds=lambda _, at: tuple(None if math.isinf(end) else end for end in (columns[at].lower, columns[at].upper)),
    )
    block.rules = pyo.ConstraintList()


def _spaces(model: Any) -> list[Any]:
    """Return the blocks to which `add_space` was applied."""
    return [block for block in model.block_data_objects() if hasattr(block, "x")]


def compile_with_rows(model: Any, encoding: Encoding) -> tuple[Program, list[list[int]]]:
    """Compile a model, with the encoding's rows on each copy of the space. Also return each copy's columns."""
    from scipy.sparse import vstack

    program, space, rows = Program.compile(model), encoding.program(), RowBuffer()
    copies = [program.columns_of(block.x.values()) for block in _spaces(model)]
    for columns in copies:
        rows.extend(space.matrix, np.array(columns), np.column_stack([space.row_lower, space.row_upper]))
    lower, upper = rows.limits().T
    return replace(
        program,
        matrix=vstack([rows.matrix(len(program.cost)), program.matrix], format="csr"),
        row_lower=np.append(lower, program.row_lower),
        row_upper=np.append(upper, program.row_upper),
    ), copies


def add_copies(model: Any, encoding: Encoding, k: int) -> None:
    """Add k copies of the space as blocks `model.option[j]`, each with its features `f[i]`."""

    def copy(block: Any, _: int) -> None:
        add_space(block, encoding)
        block.f = pyo.Var(range(len(encoding.features)))
        block.measure = pyo.Constraint(
            range(len(encoding.features)), rule=lambda _, i: block.f[i] == expression(block, encoding.features[i])
        )

    model.option = pyo.Block(range(k), rule=copy)


def add_assignment(model: Any, vectors: int, k: int) -> list[tuple[int, int, Any]]:
    """Assign each weight vector g to one copy j. Returns (g, j, an expression that is 0 if g takes j, else 1)."""
    if k == 1:
        return [(g, 0, 0) for g in range(vectors)]
    # Copies are interchangeable, so number them in the order in which people first take them.
    pairs = [(g, j) for g in range(vectors) for j in range(min(k, g + 1))]
    model.takes = pyo.Var(pairs, domain=pyo.Binary)
    model.one_each = pyo.Constraint(
        range(vectors), rule=lambda _, g: sum(model.takes[g, j] for j in range(min(k, g + 1))) == 1
    )
    return [(g, j, 1 - model.takes[g, j]) for g, j in pairs]


def add_weights(block: Any, polytope: Polytope) -> None:
    """Add variables `block.w` that range over the polytope. See models/weights.md."""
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
    """Build the model that finds the best option for one weight vector."""
    model = pyo.ConcreteModel("space")
    add_space(model, encoding)
    utility = combine(zip(weights.tolist(), encoding.features, strict=True))
    model.utility = pyo.Objective(expr=expression(model, utility), sense=pyo.maximize)
    return model


def weights_model(polytope: Polytope, direction: Floats) -> Any:
    """Build the model that maximises a linear function of the weights."""
    model = pyo.ConcreteModel("weights")
    add_weights(model, polytope)
    model.reach = pyo.Objective(expr=dot(direction, model.w), sense=pyo.maximize)
    return model


Choice = list[tuple[Any, Floats]]
"""Binaries of which exactly one is 1, each with what it adds to the features."""


def adversary_model(encoding: Encoding, polytope: Polytope, members: Floats, least: float | None = None) -> Any:
    """Build the model that finds the weights and the rival that maximise a set's regret. See models/adversary.md.

    maximise    d
    subject to  d <= w . f(y) - w . f(s)    for each member s,  w in W,  y in the space

    f is affine in binaries. For each choice, w is split over its values: z_v = w when value v is taken, and otherwise
    0. That makes w . f(y) linear, and is exact. `members` has shape (k, d).
    """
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
    """Yield every column that a feature reads as binary choices. Integers' lower bounds are added to `constant`."""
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
    """Return a linear expression for the utility that a choice adds."""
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
    """Add a variable that is within the bounds of weight i when `taken` is 1, and otherwise 0."""
    z = model.z.add()
    z.bounds = (min(polytope.lower[i], 0), max(polytope.upper[i], 0))
    if polytope.lower[i]:
        model.products.add(z >= float(polytope.lower[i]) * taken)
    if not (whole and polytope.simplex[i]):
        model.products.add(z <= float(polytope.upper[i]) * taken)
    return z


def master_model(
    encoding: Encoding,
    k: int,
    weights: Floats,
    best: Floats,
    worst: Floats,
    least: float = 0.0,
    most: float | None = None,
) -> Any:
    """Build the model that finds the k options with the least regret against the witnesses. See models/master.md.

    minimise    d
    subject to  d >= best_g - w_g . f(x_j) - M_g (1 - I_gj)    for each witness g and copy j
                sum_j I_gj = 1

    `weights` is (G, d), `best` (G,) holds attained utilities, and `worst` (G,) proven lower bounds on utility. The
    regret d lies between `least` and `most`, and M_g = best_g - worst_g - least.
    """
    model = pyo.ConcreteModel("master")
    add_copies(model, encoding, k)
    model.regret = pyo.Var(bounds=(least, most))
    model.witnesses = pyo.ConstraintList()
    for g, j, elsewhere in add_assignment(model, len(weights), k):
        big_m_term = max(float(best[g] - worst[g]) - least, 0.0) * elsewhere
        model.witnesses.add(model.regret >= float(best[g]) - dot(weights[g], model.option[j].f) - big_m_term)
    model.objective = pyo.Objective(expr=model.regret)
    return model


def scenario_model(
    encoding: Encoding, k: int, weights: Floats, chances: Floats, best: Floats, worst: Floats, error: float = 0.0
) -> Any:
    """Build the model that finds the set with the greatest EUS over sampled scenarios. See models/scenario.md.

    maximise    (1 - kP) sum_g p_g u_g  +  P sum_j mean(w) . f(x_j)
    subject to  u_g <= w_g . f(x_j) + M_g (1 - I_gj),   sum_j I_gj = 1,   u_g <= best_g

    `weights` is (G, d), `chances` is p (G,), and `best` and `worst` (G,) are proven bounds on utility.
    M_g = best_g - worst_g, and P is `error`, the chance of each wrong choice.
    """
    model = pyo.ConcreteModel("scenario")
    add_copies(model, encoding, k)
    model.utility = pyo.Var(range(len(weights)), bounds=lambda _, g: (None, float(best[g])))
    model.scenarios = pyo.ConstraintList()
    for g, j, elsewhere in add_assignment(model, len(weights), k):
        model.scenarios.add(
            model.utility[g] <= dot(weights[g], model.option[j].f) + float(best[g] - worst[g]) * elsewhere
        )
    mistaken_utility = sum(dot(error * chances @ weights, option.f) for option in model.option.values())
    model.objective = pyo.Objective(
        expr=dot((1 - k * error) * chances, model.utility) + mistaken_utility, sense=pyo.maximize
    )
    return model


def model_text(model: Any, file_format: str, encoding: Encoding, parameters: Sequence[str]) -> str:
    """Write a model as LP or MPS text. Users' names are reduced to letters and digits, after a unique index."""
    meanings = {"x": [column.name for column in encoding.columns], "w": parameters, "f": parameters}

    def label(component: Any) -> str:
        names = meanings.get(component.parent_component().local_name)
        meaning = f"_{names[component.index()][:40]}" if names else ""
        return re.sub(r"[^A-Za-z0-9]+", "_", component.name + meaning).strip("_")

    for block in _spaces(model):
        for lower, upper, places, coefficients in encoding.program().rows():
            body = expression(block, ColumnSum(dict(zip(places, coefficients, strict=True)), -upper))
            block.rules.add(body == 0 if lower == upper else body <= 0)
    if is_negated := file_format == "mps" and not next(model.component_data_objects(pyo.Objective)).is_minimizing():
        model = model.clone()
        objective = next(model.component_data_objects(pyo.Objective))
        objective.expr, objective.sense = -objective.expr, pyo.minimize
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"model.{file_format}")
        model.write(str(path), io_options={"labeler": label, **WRITER_OPTIONS[file_format]})
        text = path.read_text()
    return text.replace("\n", f"\n{NEGATED}\n", 1) if is_negated else text
