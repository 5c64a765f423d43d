"""Any broken lines over any space, against brute force."""

import itertools

import numpy as np
import pytest
from pytest import approx

import regretopt
from regretopt.model.terms import compare, indicator
from regretopt.regret.minimax import minimax
from regretopt.regret.search import RegretSearch
from regretopt.search import Pool
from regretopt.utility.basis import Basis, Polyline
from regretopt.utility.polytope import Polytope, WeightSet

LOG_KNOTS = np.geomspace(1, 40, 6)
CURVES = (
    Polyline(tuple(LOG_KNOTS), tuple(1 - np.log(LOG_KNOTS) / np.log(40))),
    Polyline((0, 14.5, 40), (0, 1, 1)),
    Polyline((0, 17, 22, 40), (0, 1, 0.2, 0)),
    Polyline((0, 1), (0, 1)),
)


def parts(seed):
    return np.random.default_rng(seed).integers(0, 10, (4, 3, 2))


def curved(seed, form):
    attributes = {
        f"a{at}": {f"v{v}": {"p": p, "q": q} for v, (p, q) in enumerate(part)}
        for at, part in enumerate(parts(seed).tolist())
    }
    spec = {"attributes": attributes, "criteria": {"p": {"prefer": "low"}, "q": {}}}
    space = regretopt.load(spec, space=form).space
    p, q = space.basis.quantities
    return space.scored_by(Basis((p, q, indicator(compare(p - q, "<=", -4))), np.array([0, 1, 1, 2]), CURVES))


def brute_force(seed):
    p, q = np.array([sum(choice) for choice in itertools.product(*parts(seed))], float).T
    return np.column_stack([curve(x) for curve, x in zip(CURVES, (p, q, q, (p - q <= -4) * 1.0), strict=True)])


@pytest.mark.parametrize("form", ["listed", "compiled", "mip"])
@pytest.mark.parametrize("seed", range(3))
def test_best_is_exact_and_estimates_enclose_it(seed, form):
    space, weights = curved(seed, form), np.random.default_rng(seed).normal(size=(6, 4))
    true = (weights @ brute_force(seed).T).max(axis=1)
    exact, rough = space.best(weights), space.estimate(weights)
    assert (exact.values, exact.bounds) == (approx(true, abs=1e-7), approx(true, abs=1e-6))
    assert np.all((rough.values <= true + 1e-9) & (true <= np.minimum(rough.bounds, space.ceiling(weights)) + 1e-9))


@pytest.mark.parametrize("only_mip", [False, True])
def test_the_master_and_the_adversary_take_curves(only_mip):
    simplex, every = Polytope.box(np.zeros(4), np.ones(4), np.ones(4, bool)), brute_force(0)
    pool = Pool(curved(0, "mip"), (simplex.simplex, ~simplex.simplex))
    found = minimax(RegretSearch.over(pool, WeightSet(simplex), only_mip=only_mip), 1)
    assert (found.lower, found.upper) == approx([(every.max(axis=0) - every).max(axis=1).min()] * 2, abs=1e-6)


@pytest.mark.parametrize("form", ["listed", "compiled", "mip"])
def test_another_basis_shares_the_raw_space(form):
    space = curved(0, form)
    other = space.scored_by(Basis(space.basis.quantities, np.array([1]), CURVES[1:2]))
    (point,) = other.adopted(space, space.best(np.ones((1, 4))).points)
    assert other.raw is space.raw
    assert point.features == approx([min(point.values[1] / 14.5, 1)])


@pytest.mark.parametrize("form", ["listed", "compiled"])
def test_a_fixed_continuous_variable_can_be_counted(tmp_path, form):
    (path := tmp_path / "m.lp").write_text(
        "max\n x + 2 y + z\nst\n x + y + z <= 3.5\nbounds\n z = 2.5\nbinary\n x y\nend\n"
    )
    problem = regretopt.load(path, space=form, criteria={"gain": {"value": "x + 2 * y + z"}})
    best = regretopt.solve(problem).options[0]
    assert (problem.space.count(), [best.attributes[name] for name in "xyz"]) == (3, [0, 1, 2.5])
    assert problem.point(best.id).values == approx([4.5])
