import pyomo.environ as pyo

import regretopt
from regretopt.interview.statements.requirements import Required
from regretopt.interview.steering import meeting_more_wishes


def test_an_option_that_meets_a_wish_is_found_after_the_pool_has_grown():
    """A bound adds its rivals to the pool, after the estimates were made."""
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    model.limit = pyo.Constraint(expr=model.x + model.y <= 1)
    problem = regretopt.load(model, criteria={"x": {"weight": [0.9, 1], "shape": "straight"}, "y": {}})
    interview = regretopt.Interview(problem, time_budget=None)
    interview.wish("y >= 0.99")
    advice, step = interview._advice, interview._step
    known = len(advice.estimates.expected)
    wishful = step.space.restricted(Required.of("y >= 0.995 and y <= 0.996", problem).restriction(problem).requirements)
    step.pool.add(wishful.best(advice.search.sample.mean[None]).points)
    assert len(step.pool.features) > known
    assert step.space.option(meeting_more_wishes(advice)).attributes["y"] >= 0.99 - 1e-6
