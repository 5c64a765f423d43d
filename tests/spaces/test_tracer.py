"""The sandwich method, against SciPy's solutions of the same LPs."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import linprog

from regretopt.deadline import Deadline
from regretopt.spaces.tracer import Tracer
from tests.fronts import covering_lp


def tracer_of(count):
    problem, costs, rows = covering_lp(count)
    return Tracer(problem.space.raw, -np.ones(count)), costs, rows


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("tolerance", [0.1, 1e-6])
def test_the_gap_and_the_bounds_are_true(count, tolerance):
    tracer, costs, rows = tracer_of(count)
    known = tracer.refine(tolerance)
    assert known.gap <= tolerance
    weights = np.random.default_rng(0).dirichlet(np.full(count, 0.4), 20)
    best = np.array([-linprog(each @ costs, -rows, -np.ones(len(rows)), bounds=(0, 3)).fun for each in weights])
    optima = known.best(-weights)
    assert (optima.values <= best + 1e-8).all()
    assert (best <= optima.bounds + 1e-9).all()
    assert (optima.bounds <= optima.values + known.gap + 1e-9).all()
    for values in known.values:
        limits = np.append(-np.ones(len(rows)), values + 1e-10)
        assert linprog(costs.sum(axis=0), np.vstack([-rows, costs]), limits, bounds=(0, 3)).fun > values.sum() - 1e-6


def test_a_direction_that_rewards_a_loss_has_no_bound():
    known = tracer_of(2)[0].refine(0.01)
    assert known.ceiling(np.array([[1.0, -1.0], [0.0, 0.0]])).tolist() == [np.inf, 0]


def test_nothing_is_claimed_without_time():
    assert tracer_of(2)[0].refine(0.01, Deadline(0)).gap == np.inf


def test_threads_share_a_tracer_and_a_copy_goes_on():
    tracer = tracer_of(3)[0]
    with ThreadPoolExecutor(3) as threads:
        assert all(known.gap <= 0.05 for known in threads.map(tracer.refine, [0.05] * 3))
    assert copy.deepcopy(tracer).refine(1e-6).gap <= 1e-6
