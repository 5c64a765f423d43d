import pyomo.environ as pyo
import pytest

import regretopt
from regretopt.interview.log.requirements import Required
from regretopt.interview.questions.overrides import meeting_more_wishes


def test_an_option_that_meets_a_wish_is_found_after_the_pool_has_grown():
    """A bound adds its rivals to the pool, after the estimates were made."""
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    model.limit = pyo.Constraint(expr=model.x + model.y <= 1)
    problem = regretopt.load(model, criteria={"x": {"weight": [0.9, 1], "shape": "straight"}, "y": {}})
    interview = regretopt.Interview(problem, time_budget=None)
    interview.wish("y >= 0.99")
    recommender, step = interview._recommender, interview._state
    known = len(recommender.estimates.expected)
    wishful = step.space.restricted(Required.of("y >= 0.995 and y <= 0.996", problem).restriction(problem).requirements)
    step.pool.add(wishful.best(recommender.search.sample.mean[None]).points)
    assert len(step.pool.features) > known
    assert step.space.option(meeting_more_wishes(recommender)).attributes["y"] >= 0.99 - 1e-6


@pytest.mark.parametrize(("shape", "upper"), [("straight", 1e6), ("curved", 1e6), ("straight", 1e9)])
@pytest.mark.parametrize("rule", ["cost <= 7900", "not (cost > 7900)"])
def test_a_plan_that_only_just_misses_a_wish_is_still_a_rival(rule, shape, upper):
    """The cleanest plan costs 8,000, and a millionth of the cost's range within these bounds is more than 100."""
    model = pyo.ConcreteModel()
    model.make = make = pyo.Var(["coal", "gas", "wind"], bounds=(0, upper))
    model.demand = pyo.Constraint(expr=sum(make.values()) == 100)
    model.cost = pyo.Objective(expr=30 * make["coal"] + 45 * make["gas"] + 80 * make["wind"])
    model.co2 = pyo.Objective(expr=0.9 * make["coal"] + 0.4 * make["gas"])
    interview = regretopt.Interview(regretopt.load(model), shape=shape, time_budget=None)
    interview.wish(rule)
    interview.assume("co2 >= 1")
    found = interview.recommend()
    # One person cares only for the wish, and another only for co2, which runs from 0 to 90.
    losses = found.option.attributes["cost"] > 7900.001, found.option.attributes["co2"] / 90
    assert found.max_regret == pytest.approx(max(losses), abs=1e-6)
