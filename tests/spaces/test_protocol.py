"""A space that can only optimise: no formulation, no restriction, and only the preferred directions."""

import numpy as np
import pytest
from pytest import approx

import regretopt
from regretopt.model.terms import ITSELF
from regretopt.spaces import factory
from regretopt.spaces.base import Optima, Point, Space

ROUTES = np.array([[1, 9, 6], [3, 5, 7], [4, 7, 2], [9, 1, 8], [7, 3, 3], [8, 8, 1], [9, 9, 9]], float)
NAMES = ("time", "toll", "climb")


class Router(Space):
    def __init__(self, model, quantities=()):
        self.model, self.quantities = model, tuple(quantities)

    @property
    def askable(self):
        return np.zeros(len(self.quantities), bool), np.ones(len(self.quantities), bool)

    def measured(self, quantities):
        return Router(self.model, quantities)

    def best(self, directions, deadline=None):
        assert (directions <= 0).all()
        routes = (directions @ self._values().T).argmax(axis=1)
        return Optima.of([self.find(f"route {at}") for at in routes], directions)

    def option(self, point):
        return regretopt.Option(f"route {point.key}", dict(zip(NAMES, ROUTES[point.key].tolist(), strict=True)))

    def find(self, option_id):
        at = int(option_id.split()[1])
        return Point.unscored(at, self._values()[at])

    def _values(self):
        return ROUTES @ np.array([[q.terms.get((v, ITSELF), 0) for q in self.quantities] for v in self.model.variables])


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setitem(factory.FORMS, "router", lambda instance, model, *_: Router(model))
    bounds = "".join(f" 0 <= {name} <= 99\n" for name in NAMES)
    (path := tmp_path / "routes.lp").write_text(f"min\n time + toll + climb\nst\n time >= 0\nbounds\n{bounds}end\n")
    criteria = {name: {"prefer": "low", "range": [0, 10]} for name in NAMES}
    return lambda **time: regretopt.load(path, criteria=criteria | {"time": criteria["time"] | time}, space="router")


def features(problem):
    return np.array([problem.point(f"route {at}").features for at in range(len(ROUTES))])


@pytest.mark.parametrize("time", [{}, {"breaks": [4]}])
def test_solve_bounds_the_true_regret(load, time):
    problem = load(**time)
    result, every = regretopt.solve(problem), features(problem)
    true = (every - problem.point(result.options[0].id).features).max()
    assert result.lower <= (every.max(axis=0) - every).max(axis=1).min() + 1e-9
    assert true <= result.upper + 1e-9
    if not time:
        assert result.upper == approx(true)
    assert len(regretopt.solve(problem, 3, objective="eus", samples=50).options) == 3


@pytest.mark.slow
def test_an_interview_finds_the_best_route(load):
    problem, weights = load(), np.array([0.2, 0.5, 0.3])
    interview = regretopt.Interview(problem, tolerance=0, max_questions=10)
    while question := interview.ask():
        interview.tell(question, int(np.argmax([problem.point(o.id).features @ weights for o in question.options])))
    assert interview.recommend().option.id == f"route {(ROUTES @ weights).argmin()}"


def test_what_it_cannot_do_is_refused(load):
    with pytest.raises(regretopt.InputError, match="cannot take a requirement"):
        regretopt.Interview(load()).require("time <= 5")
    with pytest.raises(regretopt.InputError, match="cannot be written as a MIP"):
        regretopt.solve(load(), method="mip")
    with pytest.raises(regretopt.InputError, match=r"criteria\.time"):
        load(prefer="high")
    assert regretopt.check(load()).count is None
