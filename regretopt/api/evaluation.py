"""How good a given set is."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from regretopt import limits
from regretopt.api.bayes_sets import bayes_search, in_user_units
from regretopt.api.regret_sets import regret_search, witness_of
from regretopt.api.settings import Settings
from regretopt.deadline import Deadline
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.regret.queries import worst_case_regret
from regretopt.results import Status, Witness, is_closed, status_of
from regretopt.spaces.base import distinct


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
    eus: float | None = None
    epu: float | None = None
    evoi: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"set" if key == "options" else key: value for key, value in asdict(self).items()}


def evaluate(problem: Problem, options: Iterable[str | Option], **keywords: Any) -> Evaluation:
    """`options` are ids, or options from a result. Keywords are those of `solve`.

    With `scenarios`, `samples` or `prior`, the expected utilities are given too.
    """
    problem.require_criteria()
    ids = list(dict.fromkeys(option.id if isinstance(option, Option) else str(option) for option in options))
    limits.within("the number of options", len(ids), 1, limits.SET_SIZE)
    expects = any(keywords.get(key) is not None for key in ("scenarios", "samples", "prior"))
    settings = Settings.of(len(ids), keywords | {"objective": "eus" if expects else "regret"})
    settings, problem = settings.with_prior(problem)
    points = distinct(map(problem.point, ids))
    deadline, loss, expected = Deadline(settings.time_limit), problem.scale.border.loss, {}
    search = regret_search(problem, replace(settings, method="exact"), deadline)
    with deadline.catching_interrupt():
        if expects:
            bayes = bayes_search(problem, replace(settings, method="exact"), deadline)
            epu, eu = bayes.epu(points), bayes.epu(points[:1])
            shown = partial(in_user_units, problem, bayes.sample)
            expected = {"eus": shown(bayes.eus(points)), "epu": shown(epu), "evoi": loss(max(epu - eu, 0.0))}
        case = search.worst_case(points)
        lower, upper = worst_case_regret(search, points)
    closed = is_closed(case.attained, case.bound, 0, search.cut_short) and is_closed(lower, upper, 0, search.cut_short)
    return Evaluation(
        status_of(closed, search.cut_short, deadline),
        tuple(map(problem.space.option, points)),
        loss(case.bound),
        loss(min(upper, case.bound)),
        witness_of(problem, problem.space, case),
        **expected,
    )
