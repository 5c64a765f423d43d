"""The slice of the randomised check that CI runs, and tests that the check can fail."""

from collections import Counter
from dataclasses import replace
from math import inf

import numpy as np
import pytest

import regretopt

from .__main__ import check, main
from .brute_force import Options, People
from .generators import Case, Criterion, LinearModel, kind_of


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "count"), [("catalog", 150), ("configuration", 120), ("lp", 140), ("mip", 140)])
def test_no_claim_is_false(kind, count):
    tally = Counter()
    for seed in [seed for seed in range(7 * count) if kind_of(seed) == kind][:count]:
        try:
            check(seed, "highs", tally)
        except Exception as error:
            error.add_note(f"python -m tests.guarantee --first-seed {seed} --count 1 --verbose")
            raise
    # Refusing everything, or proving nothing, would make no false claim either.
    assert tally["solve: optimal"] > count / 2
    answers = [tally[f"interview step: {form}"] for form in ("answer", "ranking", "best and worst")]
    assert sum(answers) > count / 10


def test_the_brute_force_solves_a_triangle():
    """With x + y <= 1 and any weights, the middle of the long side loses a half, and its two ends together nothing."""
    objectives = {"f": ({"x": 1}, 0), "g": ({"y": 1}, 0)}
    model = LinearModel({"x": (0, inf), "y": (0, inf)}, [], [(-inf, {"x": 1, "y": 1}, 1)], objectives)
    case = Case(0, "lp", [Criterion("f", "high"), Criterion("g", "high")], model=model)
    options, people = Options(case), People(case, {"f": (0, 1), "g": (0, 1)})
    rivals = people.front(options.points)
    assert sorted((option["x"], option["y"]) for option in options.points) == [(0, 0), (0, 1), (1, 0)]
    assert people.best_mixtures(options.pieces, rivals) == pytest.approx(np.array([[0.5, 0.5]]))
    assert people.max_regret(np.array([[0.5, 0.5]]), rivals)[0] == pytest.approx(0.5)
    assert people.max_regret(rivals, rivals)[0] == 0
    model.rows.clear()
    assert Options(case).extremes(case.criteria[0]) == (0, inf)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("owner", "function", "figure", "factor"),
    [
        (regretopt, "solve", "upper", 0.999),
        (regretopt, "solve", "lower", 1.001),
        (regretopt, "evaluate", "max_regret", 0.999),
        (regretopt.Interview, "recommend", "max_regret", 0.999),
    ],
)
def test_a_bound_that_is_off_by_a_thousandth_is_caught(owner, function, figure, factor, monkeypatch, capsys):
    honest = getattr(owner, function)

    def overstating(*arguments, **keywords):
        result = honest(*arguments, **keywords)
        return replace(result, **{figure: factor * getattr(result, figure)})

    monkeypatch.setattr(owner, function, overstating)
    assert main(["--kind", "catalog", "--count", "12"]) == 1
    printed = capsys.readouterr().out
    assert "false bound" in printed
    replay = next(line for line in printed.splitlines() if "--first-seed" in line).split()[3:]
    assert main(replay) == 1
