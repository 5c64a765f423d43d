"""Listed, compiled and MIP spaces agree on random models, and serve a configurator's screen."""

import itertools
from collections import Counter

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx
from texts import CAR

import regretopt
from regretopt import Interview
from regretopt.model.rules.binding import read_rule
from regretopt.spaces.base import best_rows
from regretopt.spaces.compiled import space as compiled_module
from regretopt.spaces.compiled.space import CompiledSpace
from regretopt.spaces.listed import ListedSpace
from regretopt.spaces.mip.space import MipSpace


def random_spec(seed):
    """Seven attributes, logical rules, and none, one or two budgets. The last attribute has no properties."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 5, 6)
    attributes = {
        f"a{at}": {f"v{v}": dict(zip("pqr", (rng.integers(0, 900, 3) / 10).tolist(), strict=True)) for v in range(size)}
        for at, size in enumerate(sizes)
    } | {"a6": ["v0", "v1", "v2"]}

    def literal():
        return f"a{rng.integers(7)} {rng.choice(['==', '!='])} 'v{rng.integers(2)}'"

    shapes = [
        "{} -> {}",
        "{} or {} or {}",
        "({} and {}) -> ({} or not {})",
        "({}) + ({}) + ({}) != 1",
        "{} -> q >= 200",
    ]
    rules = [shape.format(*(literal() for _ in range(4))) for shape in rng.choice(shapes, 3)]
    rules += ["p <= 290", "r - q < 40"][: seed % 3]
    criteria = {"p": {"prefer": "low"}, "q": {"breaks": [260]} if seed % 5 == 4 else {}, "r": {}}
    if seed % 4 == 3:
        criteria["pair"] = {"value": f"{literal()} and {literal()}"}
    return {"attributes": attributes, "rules": rules, "criteria": criteria}


@pytest.fixture(params=[True, False], ids=["front", "oracle"])
def fronts(request, monkeypatch):
    """A small model's undominated options can always be listed, which would leave the other path untested."""
    if not request.param:
        monkeypatch.setattr(compiled_module, "FRONT_EFFORT", 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_the_three_spaces_agree(seed, fronts):
    listed, compiled, solved = (regretopt.load(random_spec(seed), space=form) for form in ("listed", "compiled", "mip"))
    assert [type(problem.space.raw) for problem in (listed, compiled, solved)] == [ListedSpace, CompiledSpace, MipSpace]
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(6, len(listed.parameters)))
    weights[:3] = np.abs(weights[:3])
    favourites = [listed.space.option(point).id for point in listed.space.best(weights).points]
    for narrowing in range(4):
        spaces = []
        for problem in (listed, compiled, solved):
            rule = ["true", "a0 != 'v0' and q <= 330", "a1 == 'v0' or a2 == 'v1'", "true"][narrowing]
            space = problem.space.restricted([read_rule(rule, problem.instance.options)])
            spaces.append(space.without(favourites) if narrowing == 3 else space)
        truth = spaces[0]
        assert spaces[1].count() in ((truth.count(),) if seed % 3 + (narrowing == 1) < 2 else (truth.count(), None))
        for problem, space in zip((compiled, solved), spaces[1:], strict=True):
            assert space.is_empty() == truth.is_empty()
            if truth.is_empty():
                continue
            exact, rough, values = space.best(weights), space.estimate(weights), truth.best(weights).values
            assert exact.values == approx(values, abs=1e-7)
            assert exact.bounds == approx(values, abs=1e-7)
            assert np.all((rough.values <= values + 1e-9) & (values <= rough.bounds + 1e-9))
            assert all(truth.find(space.option(point).id) for point in [*rough.points, *space.sample(3, rng)])
            assert [bool(space.find(name)) for name in favourites] == [bool(truth.find(name)) for name in favourites]
            assert problem.values_in(space, "a3") == listed.values_in(truth, "a3")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_solves_agree(seed, fronts):
    listed, compiled = (regretopt.load(random_spec(seed), space=form) for form in ("listed", "compiled"))
    weights = np.random.default_rng(seed).dirichlet(np.ones(len(listed.parameters)), 8)
    for settings in ({"k": 1}, {"k": 2}, {"k": 2, "objective": "eus", "scenarios": weights}):
        result = regretopt.solve(compiled, **settings)
        assert (result.status, result.value) == ("optimal", approx(regretopt.solve(listed, **settings).value, abs=1e-6))


@pytest.mark.slow
@pytest.mark.parametrize("budget", [None, 0])
@pytest.mark.parametrize("seed", range(5))
def test_a_short_time_budget_loosens_the_bound_but_never_breaks_it(seed, budget, fronts):
    listed, compiled = (regretopt.load(random_spec(seed), space=form) for form in ("listed", "compiled"))
    weights = np.random.default_rng(seed).dirichlet(np.ones(len(listed.parameters)))
    interview = Interview(compiled, seed=seed, tolerance=0, max_questions=8, time_budget=budget)
    while question := interview.ask():
        interview.tell(question, np.argmax([listed.point(option.id).features @ weights for option in question.options]))
        best = interview.recommend()
        assert (listed.space.matrix @ weights).max() - listed.point(
            best.option.id
        ).features @ weights <= best.max_regret + 1e-9
    assert interview.answers


def test_the_form_follows_the_memory_budget():
    forms = [type(regretopt.load(random_spec(0), memory_mb=memory).space.raw) for memory in (500, 0.1, 0.001)]
    assert forms == [ListedSpace, CompiledSpace, MipSpace]


def test_samples_are_uniform():
    spec = {"attributes": {name: [0, 1, 2] for name in "abc"}, "rules": ["a == 0 -> b == 0 and c == 0", "b <= c"]}
    space, rng = regretopt.load(spec, space="compiled").space, np.random.default_rng(0)
    seen = Counter(space.sample(1, rng)[0] for _ in range(1300))
    assert len(seen) == space.count() == 13
    assert all(60 < count < 140 for count in seen.values())


def test_counting_under_a_budget():
    prices = np.random.default_rng(0).integers(1, 500, (9, 3))
    attributes = {f"a{at}": {f"v{v}": {"p": int(p)} for v, p in enumerate(row)} for at, row in enumerate(prices)}
    problem = regretopt.load({"attributes": attributes, "rules": ["p < 2200"]}, space="compiled")
    assert problem.space.count() == sum(sum(row) < 2200 for row in itertools.product(*prices))


@pytest.fixture(params=["listed", "compiled", "mip"])
def car(request, tmp_path):
    (tmp_path / "car.uvl").write_text(CAR)
    return regretopt.load(tmp_path / "car.uvl", space=request.param, criteria={"price": {"prefer": "low"}, "power": {}})


@pytest.mark.slow
def test_parts_that_nothing_cares_about_stay_the_same(car):
    interview = Interview(car, strategy="random", time_budget=None)
    while question := interview.ask():
        first, second = (option.attributes for option in question.options)
        assert [name for name in ("Red", "Blue", "Black", "Sticker") if first[name] != second[name]] == []
        assert not first["Sticker"]
        interview.tell(question, "skip")
    assert len(interview.answers) >= 3


def test_a_configurators_screen(car):
    interview = Interview(car, time_budget=None)
    interview.fix("Towbar")
    interview.forbid("Blue")
    assert (interview.possible("Small"), interview.possible("Large")) == ([False], [False, True])
    assert interview.why_not({"Large": True}) == []
    assert sorted(interview.why_not({"Small": True})) == [
        "Small == true",
        "Towbar == true",
        "car.uvl line 20: Towbar => !Small",
    ]
    completed = interview.complete({"Black": True})
    assert completed.option.attributes["Medium"] and completed.option.attributes["Black"]
    assert completed.max_regret == approx(0.5, abs=1e-6)
    assert interview.requirements == ["Towbar == true", "Blue != true"]


def test_a_requirement_that_empties_the_pool(monkeypatch):
    monkeypatch.setattr(compiled_module, "FRONT_EFFORT", 0)
    interview = Interview(regretopt.load(random_spec(0), space="compiled"))
    interview.ask()
    dearest = interview.problem.scale.axes[0].high
    assert interview.complete(f"p >= {dearest - 0.01}").option.attributes["p"] == approx(dearest)


def test_an_interview_does_not_end_because_time_ran_out_before_a_question():
    model = pyo.ConcreteModel()
    model.make = pyo.Var(range(3), bounds=(0, 1))
    model.limit = pyo.Constraint(expr=sum(model.make.values()) <= 1)
    model.outputs = pyo.Objective(range(3), rule=lambda m, at: m.make[at], sense=pyo.maximize)
    interview = Interview(regretopt.load(model), time_budget=0, max_questions=2)
    while question := interview.ask():
        interview.tell(question, 0)
    assert (len(interview.answers), interview.stop_reason) == (2, "max_questions")


@pytest.mark.parametrize("lowest", [0, -3])
def test_ruling_out_blocks_of_rows_finds_the_first_best_row(lowest):
    rng = np.random.default_rng(0)
    features = np.sort(rng.integers(-20, 20, (13_001, 3)), axis=0) * [1.0, -1, 1] + rng.integers(0, 3, (13_001, 3))
    weights = rng.integers(lowest, 4, (70, 3)).astype(float)
    assert (best_rows(features, weights) == (weights @ features.T).argmax(axis=1)).all()
