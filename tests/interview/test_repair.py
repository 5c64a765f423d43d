from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import regretopt
from regretopt.deadline import NEVER
from regretopt.interview.log.requirements import Required
from regretopt.interview.repair import fewest_to_take_back
from regretopt.solvers.hitting_set import smallest_conflict, smallest_corrections


def test_of_two_that_would_do_the_later_statement_is_named():
    rows = pd.DataFrame({"a": [0, 1, 1], "b": [1, 0, 1], "c": [1, 1, 0], "d": [1, 1, 1]})
    problem = regretopt.load(rows, criteria={"a": {}, "b": {}})
    a, b, c, d = (Required.of(f"{name} >= 1", problem) for name in "abcd")
    assert fewest_to_take_back(problem, a, [b, c, d], NEVER) == [c]
    assert fewest_to_take_back(problem, a, [c, b, d], NEVER) == [b]


@pytest.mark.parametrize("seed", range(6))
def test_the_smallest_corrections_and_conflict_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    clashes = [set(rng.choice(7, rng.integers(2, 5), replace=False).tolist()) for _ in range(seed)]

    def holds(kept):
        return not any(clash <= set(kept) for clash in clashes)

    subsets = [list(each) for size in range(8) for each in combinations(range(7), size)]
    corrections = [each for each in subsets if holds(set(range(7)) - set(each))]
    found = list(smallest_corrections(7, holds, NEVER, []))
    assert sorted(found) == [each for each in corrections if len(each) == len(corrections[0])]
    assert list(map(sum, found)) == sorted(map(sum, found))
    if clashes:
        conflict = smallest_conflict(7, holds, NEVER)
        assert not holds(conflict) and len(conflict) == min(map(len, clashes))
