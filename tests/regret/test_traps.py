"""Mistakes that would each give a false proof."""

import itertools

import numpy as np
import oracle
import pytest
from pytest import approx
from samples import catalog, five, random_catalog, random_configurator, unlisted

import regretopt
from regretopt.deadline import Deadline
from regretopt.interview.belief.weights import Consistency
from regretopt.model.configurations import Model
from regretopt.model.terms import Constraint, Variable, compare, number
from regretopt.regret.minimax import minimax
from regretopt.regret.search import RegretSearch
from regretopt.search import Pool
from regretopt.spaces.mip.space import MipSpace
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.basis import Basis, Polyline
from regretopt.utility.polytope import Cut, Polytope, WeightSet

SIMPLEX = Polytope.box(np.zeros(2), np.ones(2), np.ones(2, bool))


def test_the_minimax_option_may_be_best_for_no_weights():
    rows = {"x1": (0.3, 0.8), "x2": (0.9, 0.25), "x3": (0, 1), "x4": (1, 0), "x5": (0.52, 0.51)}
    attributes = {"x": {name: {"a": a, "b": b} for name, (a, b) in rows.items()}}
    hidden = unlisted(regretopt.load({"attributes": attributes, "criteria": {"a": {}, "b": {}}}))
    for problem in (five(), hidden):
        result = regretopt.solve(problem)
        assert result.options[0].id.endswith("x5")
        assert result.value == approx(0.49)


def test_the_worst_weights_of_a_pair_are_no_vertex_of_the_polytope():
    result = regretopt.evaluate(five(), ["x3", "x4"])
    assert result.max_regret == approx(0.075)
    assert result.witness.weights == approx({"a": 0.5, "b": 0.5})


@pytest.mark.parametrize("form", [lambda problem: problem, unlisted])
@pytest.mark.parametrize("seed", range(3))
def test_old_witnesses_and_options_do_not_outlive_answers_and_requirements(form, seed):
    sample = random_configurator(seed)
    interview = regretopt.Interview(form(sample.problem), strategy="regret", shape="straight", time_budget=None)
    question = interview.ask()
    interview.tell(question, 0)
    shown, banned = sample.of(question.options), interview.recommend().option.attributes["x"]
    interview.require(f"x != '{banned}'")
    left = np.array([row for name, row in sample.features.items() if not name.startswith(f"x={banned}")])
    best = interview.recommend()
    assert best.option.attributes["x"] != banned
    truth = oracle.set_regret(sample.of([best.option]), left, sample.region.cut(shown - shown[0], interview.margin))
    assert best.max_regret == approx(truth, abs=1e-6)


def test_a_weight_of_either_sign_keeps_both_extremes():
    criteria = {"a": {"weight": [-1, 1]}, "b": {"weight": [1, 1]}}
    problem = catalog([[10, 1], [0, 1], [5, 1]], criteria, weights={"scale": "absolute"})
    assert regretopt.solve(problem).value == approx(5)
    assert regretopt.solve(problem, 2).value == approx(0)


@pytest.mark.parametrize(("shape", "regret"), [("straight", 4 / 9), ("curved", 4 / 5)])
def test_a_requirement_brings_back_dominated_rows(shape, regret):
    """With curves, the worst case is someone for whom 5 is enough."""
    interview = regretopt.Interview(catalog([[9, 9], [5, 1], [1, 5], [0, 0]]), shape=shape)
    assert interview.recommend().max_regret == approx(0)
    interview.require("a <= 8")
    assert interview.recommend().max_regret == approx(regret)


def test_a_cycle_of_choices_conflicts_though_indifference_satisfies_it():
    options = np.eye(3)
    cuts = [Cut.best_of(options[[at, (at + 1) % 3]], 0) for at in range(3)]
    simplex = Polytope.box(np.zeros(3), np.ones(3), np.ones(3, bool))
    assert simplex.cut(*cuts).contains(np.full(3, 1 / 3))
    assert len(Consistency(simplex, cuts).fewest_mistakes(Deadline())) == 1
    assert Consistency(simplex, cuts).smallest_conflict(Deadline()) == [0, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("mistakes", [1, 2])
@pytest.mark.parametrize("seed", [0, 6, 12, 18])
def test_regret_over_a_union_of_polytopes(seed, mistakes):
    sample, rng = random_catalog(seed), np.random.default_rng(seed)
    rows = rng.normal(size=(5, 3))
    rows *= -np.sign(rows @ rng.dirichlet(np.ones(3)))[:, None]
    weights = WeightSet.of(sample.problem.weights, [Cut.of(row[None]) for row in rows], mistakes)
    pieces = [sample.region.cut(kept) for kept in itertools.combinations(rows, 5 - mistakes)]
    regrets = [max(oracle.set_regret([x], sample.matrix, piece) for piece in pieces) for x in sample.matrix]
    pool = Pool(sample.problem.space, sample.problem.signs)
    hurried = minimax(RegretSearch.over(pool, weights, Deadline(0)), 1)
    assert hurried.upper >= regrets[hurried.points[0].key] - 1e-9
    assert minimax(RegretSearch.over(pool, weights), 1).upper == approx(min(regrets), abs=1e-8)


def line_space(integer):
    x, y = (Variable(name, (), 2, 9, integer) for name in "xy")
    model = Model((x, y), (Constraint("sum", compare(number(x) + number(y), "<=", 11)),))
    return ScoredSpace(MipSpace(model), Basis((number(x), number(y)), np.arange(2), (Polyline((0, 10), (0, 1)),) * 2))


def test_the_adversary_expands_bounded_integers():
    search = RegretSearch.over(Pool(line_space(True), (SIMPLEX.upper > 0,) * 2), WeightSet(SIMPLEX), only_mip=True)
    assert minimax(search, 1).upper == approx(0.4)


def test_continuous_features_use_vertices_whatever_the_method():
    pool = Pool(line_space(False), (SIMPLEX.upper > 0,) * 2)
    assert minimax(RegretSearch.over(pool, WeightSet(SIMPLEX)), 1).upper == approx(0.35)
    assert minimax(RegretSearch.over(pool, WeightSet(SIMPLEX), only_mip=True), 1).upper == approx(0.35)
