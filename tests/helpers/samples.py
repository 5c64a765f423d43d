"""Seeded small problems, each with its features and weights worked out by hand for the oracle."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from oracle import Region, rescaled

import regretopt


@dataclass
class Sample:
    problem: regretopt.Problem
    features: dict
    region: Region

    @property
    def matrix(self):
        return np.array(list(self.features.values()))

    def of(self, options):
        return np.array([self.features[option.id] for option in options])


def catalog(rows, criteria=None, **sections):
    frame = (
        pd.DataFrame(rows) if isinstance(rows, dict) else pd.DataFrame(rows, columns=list("abcdefgh")[: len(rows[0])])
    )
    return regretopt.load(frame, criteria=criteria or {name: {} for name in frame.columns}, **sections)


def random_catalog(seed, rows=6):
    """Cycles through duplicates, a constant criterion, known weights, one point, and absolute weights of any sign."""
    rng, kind = np.random.default_rng(seed), seed % 6
    raw = rng.integers(0, 7, (rows, 3)).astype(float)
    raw[0], raw[1] = [0, 6, 1], [6, 0, 5]
    signs = rng.choice([-1, 1], 3)
    criteria = {name: {"prefer": "high" if sign > 0 else "low"} for name, sign in zip("abc", signs, strict=True)}
    region, weights = Region(3), {}
    if kind == 1:
        raw[-2:] = raw[:2]
    elif kind == 2:
        raw[:, 2] = 4
        region = region.cut([[0, 0, 1]])
    elif kind == 3:
        weights, region = {"known": ["a >= 2 * b", "c <= 0.6"]}, region.cut([[-1, 2, 0]]).cut([[0, 0, 1]], 0.6)
    elif kind == 4:
        weights, region = {"known": ["a == 0.2", "b == 0.5"]}, Region(3, ((0.2, 0.2), (0.5, 0.5), (0.3, 0.3)))
    if kind == 5:
        box = ((-1.0, 2.0), (0.5, 3.0), (-2.0, -0.5))
        for name, interval in zip("abc", box, strict=True):
            criteria[name]["weight"] = interval
        features, weights, region = raw * signs, {"scale": "absolute"}, Region(3, box)
    else:
        raw *= rng.choice([1e-4, 1, 1e9], 3)
        features = rescaled(raw, signs)
    problem = catalog(raw, criteria, weights=weights)
    return Sample(problem, {str(at + 1): row for at, row in enumerate(features)}, region)


def random_configurator(seed):
    """Two attributes with a logical rule and a budget."""
    rng = np.random.default_rng(seed)
    amounts = rng.integers(1, 9, (2, 3, 3))
    attributes = {
        name: {f"v{at}": dict(zip("pqr", map(int, row), strict=True)) for at, row in enumerate(table)}
        for name, table in zip("xy", amounts, strict=True)
    }
    budget = int(np.median(amounts[0, :, 0, None] + amounts[1, :, 0])) + 1
    raw = {
        f"x=v{i},y=v{j}": amounts[0, i] + amounts[1, j]
        for i, j in itertools.product(range(3), repeat=2)
        if (i != 0 or j != 1) and amounts[0, i, 0] + amounts[1, j, 0] <= budget
    }
    spec = {
        "attributes": attributes,
        "rules": ["x == 'v0' -> y != 'v1'", f"p <= {budget}"],
        "criteria": {"p": {"prefer": "low"}, "q": {}, "r": {}},
    }
    features = rescaled(list(raw.values()), [-1, 1, 1])
    region = Region(3).cut([np.eye(3)[at] for at in range(3) if not features[:, at].any()])
    return Sample(regretopt.load(spec), dict(zip(raw, features, strict=True)), region)


def unlisted(problem):
    """The same problem with its options left to the MIP solver."""
    from dataclasses import replace

    from regretopt.solvers.solver import Solver

    return replace(problem, space=problem.mip_space(Solver()))


def five():
    """x5 is the minimax option, yet is best for no weights and belongs to no best pair."""
    rows = {"name": ["x1", "x2", "x3", "x4", "x5"], "a": [0.3, 0.9, 0, 1, 0.52], "b": [0.8, 0.25, 1, 0, 0.51]}
    return catalog(rows, {"a": {}, "b": {}}, catalog={"id": "name"})
