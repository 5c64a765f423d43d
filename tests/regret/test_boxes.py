"""The adversary by boxes, against one LP of SciPy's for every option."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx
from scipy.optimize import linprog

import regretopt
from regretopt.deadline import NEVER, Deadline
from regretopt.model.terms import ITSELF, Linear, Variable
from regretopt.regret.adversaries.boxes import QUICK, THOROUGH, box_worst_case
from regretopt.regret.adversaries.cover import WeightRegion
from regretopt.regret.search import RegretSearch
from regretopt.search import HalfSpaces, Pool
from regretopt.spaces.base import Optima, Point, Space, stack
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.basis import Basis, Polyline
from regretopt.utility.polytope import Cut, Polytope, WeightSet

BRIEF = QUICK._replace(rounds=8)


class Ticks(Deadline):
    """Runs out when it has been looked at so many times."""

    def __init__(self, looks):
        super().__init__()
        self.looks = looks

    @property
    def remaining(self):
        self.looks -= 1
        return 100.0 if self.looks >= 0 else 0.0

    def share(self, fraction):
        return self


class Optimiser(Space):
    def __init__(self, rows, may_fall):
        self.options, self.may_fall = rows, np.array(may_fall)
        self.quantities = tuple(Linear({(Variable(f"x{at}"), ITSELF): 1.0}) for at in range(rows.shape[1]))

    @property
    def askable(self):
        return np.ones(len(self.may_fall), bool), self.may_fall

    def measured(self, quantities):
        return self

    def best(self, directions, deadline=None):
        assert (directions[:, ~self.may_fall] >= 0).all()
        return Optima.of([self.find(row) for row in (directions @ self.options.T).argmax(axis=1)], directions)

    def option(self, point):
        raise NotImplementedError

    def find(self, option_id):
        return Point.unscored(int(option_id), self.options[option_id])


def true_regret(weights, members, rivals):
    worst, doubted = 0.0, weights.doubted
    for kept in itertools.combinations(doubted, len(doubted) - weights.mistakes):
        part = weights.certain.cut(*kept)
        for rival in np.unique(rivals, axis=0):
            result = linprog(
                np.append(np.zeros(part.dimension), -1),
                np.block([[part.rows, np.zeros((len(part.rows), 1))], [members - rival, np.ones((len(members), 1))]]),
                np.append(part.limits, np.zeros(len(members))),
                [np.append(part.simplex, 0)],
                [float(part.simplex.any())],
                [*zip(part.lower, part.upper, strict=True), (None, None)],
            )
            worst = max(worst, -result.fun) if result.success else worst
    return worst


def answered(polytope, features, person, count, mistakes, rng):
    pairs = [features[rng.choice(len(features), 2, replace=False)] for _ in range(count)]
    return WeightSet.of(polytope, [Cut.best_of(pair, (pair @ person).argmax()) for pair in pairs], mistakes)


def simplex(d):
    return Polytope.box(np.zeros(d), np.ones(d), np.ones(d, bool))


def pool_of(space):
    return Pool(space, (np.ones(len(space.basis), bool),) * 2, Deadline(0))


def ramps(low, high):
    bent = [Polyline((low, low + share * (high - low), high), (0, 1, 1)) for share in (0.3, 0.6)]
    return [Polyline((low, high), (0, 1)), *bent]


def optimised(rng):
    """Two columns have no lower end, one has peaks, and some options lie beyond the scale."""
    rows = np.abs(rng.normal(size=(14, 3)))
    raw = Optimiser(rows / np.linalg.norm(rows, axis=1, keepdims=True) * 1.3 - 0.1, [False, False, True])
    peaks = [Polyline((0, at, 1), (0, 1, 0)) for at in (0.3, 0.7)]
    basis = Basis(raw.quantities, np.array([0, 0, 0, 1, 1, 1, 2, 2]), (*ramps(0, 1), *ramps(0, 1), *peaks))
    return ScoredSpace(raw, basis), basis.features(raw.options)


@pytest.mark.parametrize(("seed", "k", "mistakes"), [(0, 1, 0), (1, 2, 0), (2, 1, 1), (3, 3, 1), (4, 1, 2)])
def test_the_bound_holds_whenever_time_runs_out(seed, k, mistakes):
    space, every = optimised(rng := np.random.default_rng(seed))
    weights = answered(simplex(8), every, rng.dirichlet(np.ones(8)), 4, mistakes, rng)
    true, bounds = true_regret(weights, every[:k], every), []
    for looks in (0, 7, 60, 400):
        case = box_worst_case(pool_of(space), weights, every[:k], Ticks(looks), QUICK)
        assert case.attained - 1e-9 <= true <= case.bound + 1e-9
        assert weights.contains(case.weights)
        bounds.append(case.bound)
    assert bounds[-1] <= bounds[0] < np.inf


def test_weights_of_either_sign():
    rng = np.random.default_rng(0)
    raw = Optimiser(rng.random((12, 3)), [True] * 3)
    space = ScoredSpace(raw, Basis(raw.quantities, np.arange(3), tuple(ramps(0, 1))))
    every = space.basis.features(raw.options)
    box = Polytope.box(np.array([-1, -1, 0.2]), np.array([1, -0.3, 1]), np.zeros(3, bool))
    weights = answered(box, every, np.array([-0.2, -0.5, 0.6]), 3, 0, rng)
    for member in every[:3, None]:
        case = box_worst_case(pool_of(space), weights, member, NEVER, BRIEF)
        assert case.attained - 1e-9 <= true_regret(weights, member, every) <= case.bound + 1e-9


@pytest.mark.parametrize("form", ["compiled", "mip"])
@pytest.mark.parametrize("favourite", [False, True])
def test_tastes_ideals_and_wishes(form, favourite):
    rng = np.random.default_rng(5)
    parts = {
        f"a{at}": {f"v{v}": dict(zip("pq", rng.integers(1, 20, 2).tolist(), strict=True)) for v in range(3)}
        for at in range(3)
    }
    criteria = {"p": {"prefer": "low"}, "q": {"prefer": "ideal"}, "a0": {"prefer": "any"}}
    problem = regretopt.load({"attributes": parts, "criteria": criteria}, space=form)
    interview = regretopt.Interview(problem, shape="curved", time_budget=None)
    for wish in ["p <= 25", "a0 == 'v1'"][: 1 + favourite]:
        interview.wish(wish)
    personal = interview._state.problem
    space, raw = personal.space, personal.space.raw
    states = np.array(list(itertools.product(range(3), repeat=3)), float)
    every = stack(space.scored(raw.points(states)))
    person = linprog(
        rng.normal(size=every.shape[1]),
        personal.weights.rows,
        personal.weights.limits,
        [personal.weights.simplex],
        [1],
        (0, 1),
    ).x
    weights = answered(personal.weights, every, person, 8, 0, rng)
    member = every[[(every @ person).argmax()]]
    true, case = true_regret(weights, member, every), box_worst_case(pool_of(space), weights, member, NEVER, BRIEF)
    assert case.attained - 1e-7 <= true <= case.bound + 1e-9
    assert case.bound <= 1


def test_a_mixed_integer_blend_is_bounded_closely():
    """Wind needs a plant, which costs. The front is two segments, which a fine grid stands for."""
    m = pyo.ConcreteModel()
    m.wind, m.plant = pyo.Var(bounds=(0, 1)), pyo.Var(domain=pyo.Binary)
    m.needs = pyo.Constraint(expr=m.wind <= 0.2 + 0.8 * m.plant)
    criteria = {"cost": {"value": "wind + 0.1 * plant", "prefer": "low"}, "clean": {"value": "wind"}}
    plain = regretopt.load(m, criteria=criteria, space="mip").space
    falling = [Polyline(tuple(1.1 - knot for knot in c.knots[::-1]), c.heights[::-1]) for c in ramps(0, 1.1)]
    space = plain.scored_by(Basis(plain.basis.quantities, np.repeat([0, 1], 3), (*falling, *ramps(0, 1))))
    wind = np.linspace(0, 1, 101)
    every = space.basis.features(np.column_stack([wind + 0.1 * (wind > 0.2), wind]))
    weights = WeightSet(simplex(6).cut(*(Cut.best_of(every[[50, other]], 0) for other in (0, 30, 75, 100))))
    true = true_regret(weights, every[[50]], every)
    case = box_worst_case(pool_of(space), weights, every[[50]], NEVER, THOROUGH._replace(rounds=16))
    assert true - 1e-9 <= case.bound < true + 0.1
    assert case.bound < box_worst_case(pool_of(space), weights, every[[50]], Deadline(0), QUICK).bound / 2


@pytest.mark.parametrize("prove", [False, True])
def test_25_continuous_criteria_get_a_bound_below_the_trivial_one(prove):
    """Shares of a whole: the worst rival puts all into one."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(25), bounds=(0, 1))
    m.whole = pyo.Constraint(expr=sum(m.x.values()) <= 1)
    problem = regretopt.load(m, criteria={f"c{at}": {"value": f"x[{at}]"} for at in range(25)}, space="mip")
    corners, rng = np.eye(25), np.random.default_rng(0)
    ranking = [Cut.best_of(corners[[0, other]], 0) for other in range(1, 25)]
    mixed = [Cut.of(np.where(corners[0], -1, rng.random(25))[None]) for _ in range(6)]
    weights = WeightSet(problem.weights.cut(*ranking, *mixed))
    member = (corners[0] * 0.5)[None]
    search = RegretSearch.over(Pool(problem.space, problem.signs), weights, Ticks(300), prove=prove)
    case = search.against(member)
    assert case.attained - 1e-9 <= true_regret(weights, member, corners) <= case.bound + 1e-9 < 0.95


def test_half_spaces_outlast_a_requirement():
    space, every = optimised(np.random.default_rng(0))
    pool = pool_of(space)
    weights = answered(simplex(8), every, np.ones(8), 6, 0, np.random.default_rng(0))
    box_worst_case(pool, weights, every[:1], NEVER, BRIEF)
    kept = pool.narrowed(space).half_spaces
    assert len(kept.limits) > 0
    assert (space.raw.options @ kept.directions.T).max(axis=0) == approx(kept.limits)


@pytest.mark.parametrize("mistakes", [0, 1])
def test_an_earlier_bound_is_carried_only_to_fewer_weights(mistakes):
    space, every = optimised(rng := np.random.default_rng(1))
    pool, every_answer = pool_of(space), answered(simplex(8), every, rng.dirichlet(np.ones(8)), 7, 1, rng).doubted
    few, some, more = (WeightSet.of(simplex(8), every_answer[:count], mistakes) for count in (1, 5, 7))
    first = box_worst_case(pool, some, every[:1], NEVER, BRIEF).bound
    assert box_worst_case(pool, more, every[:1], Deadline(0), BRIEF).bound <= first + 1e-9
    for weights, members in [
        (more, every[1:2]),
        (few, every[:1]),
        (WeightSet.of(simplex(8), every_answer, 2), every[:1]),
    ]:
        bound = box_worst_case(pool, weights, members, Deadline(0), BRIEF).bound
        assert true_regret(weights, members, every) <= bound + 1e-9


def test_extreme_features_lie_at_the_ends_of_a_box_or_at_knots():
    basis, rng = optimised(np.random.default_rng(0))[0].basis, np.random.default_rng(0)
    low = rng.uniform(-0.5, 1.5, (50, 3))
    high = low + rng.exponential(0.4, (50, 3))
    low[::4], high[::5] = -np.inf, np.inf
    peak, flat = Polyline((0.0, 0.4, 0.7, 1.0), (0.0, 1.0, -1.0, 0.5)), Polyline((0.0, 1.0), (0.0, 0.0))
    basis = Basis(basis.quantities, np.append(basis.columns, [0, 1]), (*basis.curves, peak, flat))
    for column, curve, least, most in zip(
        basis.columns, basis.curves, *np.swapaxes(basis.extremes(low, high), 1, 2), strict=True
    ):
        heights = [curve(np.clip(x, low[:, column], high[:, column])) for x in (-np.inf, *curve.knots, np.inf)]
        assert (least, most) == (approx(np.min(heights, axis=0)), approx(np.max(heights, axis=0)))


def test_a_relaxation_bounds_a_mip_and_is_not_whole():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(2), domain=pyo.Binary)
    m.fits = pyo.Constraint(expr=2 * m.x[0] + 3 * m.x[1] <= 4)
    criteria = {"a": {"value": "3 * x[0] + 7"}, "b": {"value": "x[1]"}}
    raw = regretopt.load(m, criteria=criteria, space="mip").space.raw
    values, bound = raw.relaxed_best(np.array([1.0, 3.0]))
    assert (values, bound) == (approx([10, 2 / 3]), approx(12))


def test_trimming_keeps_every_point_of_the_half_spaces():
    rng = np.random.default_rng(0)
    points, directions = rng.normal(size=(200, 3)), rng.normal(size=(30, 3)) * (rng.random((30, 3)) < 0.7)
    low, high = points - rng.exponential(3, (200, 3)), points + rng.exponential(3, (200, 3))
    low[::3, 0], high[::5, 1] = -np.inf, np.inf
    new_low, new_high = HalfSpaces(directions, (points @ directions.T).max(axis=0)).trimmed(low, high)
    assert np.all((low <= new_low) & (new_low <= points) & (points <= new_high) & (new_high <= high))
    assert (new_high < high).any()


@pytest.mark.parametrize("form", ["compiled", "mip"])
def test_a_proof_with_curves_closes_the_gap_that_boxes_leave(form):
    rng = np.random.default_rng(2)
    worths = rng.integers(0, 10, (2, 3, 3))
    parts = {
        f"a{at}": {f"v{v}": dict(zip("pqr", row, strict=True)) for v, row in enumerate(part)}
        for at, part in enumerate(worths.tolist())
    }
    plain = regretopt.load({"attributes": parts, "criteria": {name: {} for name in "pqr"}}, space=form).space
    space = plain.scored_by(Basis(plain.basis.quantities, np.repeat(np.arange(3), 3), tuple(ramps(0, 18) * 3)))
    every = space.basis.features((worths[0, :, None] + worths[1]).reshape(-1, 3) * 1.0)
    weights = answered(simplex(9), every, person := rng.dirichlet(np.ones(9)), 5, 0, rng)
    member = every[[(every @ person).argmax()]]
    case = RegretSearch.over(pool_of(space), weights, Deadline(600)).against(member)
    assert [case.attained, case.bound] == approx([true_regret(weights, member, every)] * 2, abs=1e-6)


@pytest.mark.parametrize("k", [1, 3])
def test_earlier_bases_bound_other_rivals_and_are_exact_for_their_own(k):
    rng = np.random.default_rng(k)
    rivals, members = rng.uniform(0.3, 1.3, (12, 6)), rng.random((k, 6))
    weights = answered(simplex(6), rivals, rng.dirichlet(np.ones(6)), 5, 0, rng)
    region, true = WeightRegion(weights, members), [true_regret(weights, members, rival[None]) for rival in rivals]
    for rival in rivals[:4]:
        region.lead(rival)
    bounds, _, leads = region.estimates(rivals)
    assert (leads - 1e-9 <= true).all() and (np.maximum(bounds, 0) + 1e-9 >= true).all()
    assert np.maximum(bounds[:4], 0) == approx(true[:4])
