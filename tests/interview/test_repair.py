import pandas as pd

import regretopt
from regretopt.deadline import NEVER
from regretopt.interview.log.requirements import Required
from regretopt.interview.obstacles import obstacles


def test_of_two_that_would_do_the_later_statement_is_named():
    rows = pd.DataFrame({"a": [0, 1, 1], "b": [1, 0, 1], "c": [1, 1, 0], "d": [1, 1, 1]})
    problem = regretopt.load(rows, criteria={"a": {}, "b": {}})
    a, b, c, d = (Required.of(f"{name} >= 1", problem) for name in "abcd")
    assert obstacles(problem, a, [b, c, d], NEVER) == [c]
    assert obstacles(problem, a, [c, b, d], NEVER) == [b]
