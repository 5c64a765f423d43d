"""Out of time, a space says only what is true, and remembers nothing that it did not prove."""

import numpy as np
import pytest

import regretopt
from regretopt.deadline import Deadline
from regretopt.errors import OutOfTimeError
from regretopt.model.rules.binding import read_rule
from regretopt.search import Pool
from regretopt.solvers.solver import Solver
from regretopt.spaces.dominance import undominated
from regretopt.spaces.factory import no_option_error

PARTS = {f"p{at}": {"no": {"gain": 0, "cost": 0}, "yes": {"gain": at + 1, "cost": 7 - at}} for at in range(6)}
NO_TIME = Deadline(0)


def loaded(space):
    return regretopt.load({"attributes": PARTS, "criteria": {"gain": {}, "cost": {"prefer": "low"}}}, space=space)


def rules(problem, *texts):
    return [read_rule(text, problem.instance.options) for text in texts]


@pytest.mark.parametrize("form", ["compiled", "mip"])
def test_undecided_is_not_empty(form):
    problem = loaded(form)
    space = problem.space.restricted(rules(problem, "gain == 3", "cost == 1"), NO_TIME)
    with pytest.raises(OutOfTimeError):
        space.is_empty(NO_TIME)
    assert space.possible(problem.instance.options.choice("p0"), NO_TIME) == [0, 1]
    assert space.is_empty()
    assert space.is_empty(NO_TIME)


def test_an_admitted_option_spares_the_solver(monkeypatch):
    problem = loaded("mip")
    points = problem.space.best(np.eye(2)).points
    space = problem.space.restricted(rules(problem, "gain >= 21"))
    monkeypatch.setattr(Solver, "solve", None)
    assert space.admitted(points) == points[:1]
    assert not space.is_empty(NO_TIME)
    assert space.best(np.ones((1, 2)), NO_TIME).points == points[:1]
    assert space.filled(points[:1], 3, NO_TIME) == points[:1]


def test_a_front_missed_for_lack_of_time_is_found_later():
    problem = loaded("compiled")
    space = problem.space.restricted(rules(problem, "p0 == 'yes'"))
    assert not Pool(space, problem.signs, NO_TIME).complete
    assert Pool(space, problem.signs).complete


def test_dominance_cut_short_drops_nothing_undominated():
    features, rises = np.random.default_rng(0).random((2_000, 6)), np.ones(6, bool)
    assert set(undominated(features, rises, ~rises)) < set(undominated(features, rises, ~rises, NO_TIME))


def test_a_conflict_cut_short_is_true_and_says_so():
    problem = loaded("compiled")
    wanted = rules(problem, "p0 == 'yes'", "gain <= 2", "gain >= 4")
    hurried, careful = no_option_error(problem.instance, wanted, NO_TIME), no_option_error(problem.instance, wanted)
    assert (len(careful.conflict), careful.minimal, hurried.minimal) == (2, True, False)
    assert set(careful.conflict) < set(hurried.conflict)
    assert "time ran out" in str(hurried)
