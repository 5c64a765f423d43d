"""How good a given set is."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from regretopt import limits
from regretopt.api.regret_sets import regret_search, witness_of
from regretopt.api.settings import Settings
from regretopt.deadline import Deadline
from regretopt.problem.names import Option
from regretopt.regret.queries import worst_case_regret
from regretopt.search.result import Status, Witness, is_closed
from regretopt.space.base import distinct
from regretopt.space.problem import Problem


@dataclass(frozen=True)
class Evaluation:
    """Both regrets are upper bounds, and exact when the status is optimal."""

    status: Status
    options: tuple[Option, ...]
    max_regret: float
    """SMR: the most that is lost by taking the best of the set."""
    worst_case_regret: float
    """WR: the most that is lost after asking the set as a question and recommending anew."""
    witness: Witness

    def to_dict(self) -> dict[str, Any]:
        return {"set" if key == "options" else key: value for key, value in asdict(self).items()}


def evaluate(
    problem: Problem, options: Iterable[str | Option], *, solver: str = "highs", time_limit: float | None = None
) -> Evaluation:
    """`options` are ids, or options from a result."""
    problem.require_criteria()
    points = distinct(problem.point(option.id if isinstance(option, Option) else str(option)) for option in options)
    limits.within("the number of options", len(points), 1, limits.SET_SIZE)
    deadline, unit = Deadline(time_limit), problem.scale.unit
    search = regret_search(problem, Settings(solver=solver, time_limit=time_limit), deadline)
    with deadline.catching_interrupt():
        case = search.worst_case(points)
        lower, upper = worst_case_regret(search, points)
    closed = is_closed(case.attained, case.bound, 0, deadline) and is_closed(lower, upper, 0, deadline)
    return Evaluation(
        "optimal" if closed else "interrupted" if deadline.interrupted else "time_limit",
        tuple(map(problem.space.option, points)),
        case.bound * unit,
        min(upper, case.bound) * unit,
        witness_of(problem, problem.space, case),
    )
