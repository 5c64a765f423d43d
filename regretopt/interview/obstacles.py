"""The least that a person must take back before a new requirement can be met."""

from collections.abc import Iterable

from regretopt.deadline import Deadline
from regretopt.interview.log.history import Statement
from regretopt.interview.repair import fewest_to_take_back
from regretopt.problem import Problem


def obstacles(problem: Problem, wanted: Statement, said: Iterable[Statement], deadline: Deadline) -> list[Statement]:
    return fewest_to_take_back(problem, wanted, [each for each in said if each.restricts and each != wanted], deadline)
