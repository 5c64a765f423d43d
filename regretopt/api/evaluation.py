"""How good a given set is."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from regretopt import limits
from regretopt.api.settings import SolveSettings
from regretopt.api.solving import bayes_search, in_user_units, regret_search, witness_of
from regretopt.deadline import Deadline
from regretopt.display import Displayed, Row
from regretopt.errors import checked_keywords
from regretopt.model.options import Option, rows_of
from regretopt.problem import Problem
from regretopt.regret.minimax import worst_case_regret
from regretopt.results import Status, Witness, is_closed, status_of
from regretopt.solvers.solver import AnySolver
from regretopt.spaces.base import distinct


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """Both regrets are upper bounds, and exact when the status is optimal. Its frame has a row for each option."""

    status: Status
    """As in `Result`."""
    options: tuple[Option, ...]
    """The set."""
    max_regret: float
    """SMR: the most that is lost by taking the best of the set."""
    worst_case_regret: float
    """WR: the most that is lost after asking the set as a question and recommending anew."""
    witness: Witness
    """The weights under which it loses most."""
    eus: float | None = None
    """The expected utility of the option that a person picks from it."""
    epu: float | None = None
    """The expected utility after it is asked as a question."""
    evoi: float | None = None
    """What `epu` gains over asking nothing."""

    def to_dict(self) -> dict[str, Any]:
        """What `regretopt evaluate --json` prints."""
        return {"set" if key == "options" else key: value for key, value in asdict(self).items()}

    def _rows(self) -> list[Row]:
        return rows_of(self.options)


@checked_keywords
def evaluate(
    problem: Problem,
    options: Iterable[str | Option],
    *,
    solver: AnySolver | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    seed: int = 0,
    samples: int | None = None,
    scenarios: Any = None,
    prior: Any = None,
    response: str = "noiseless",
    export_mips: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """How good a given set is. With `samples`, `scenarios` or `prior`, the expected utilities are given too.

    Args:
        problem: From `load`.
        options: Ids, or options from a result.
        solver, time_limit, threads, seed, samples, scenarios, prior, response, export_mips: As for `solve`.
    """
    if isinstance(options, str | Option):
        options = [options]
    ids = list(dict.fromkeys(option.id if isinstance(option, Option) else str(option) for option in options))
    limits.within("the number of options", len(ids), 1, limits.SET_SIZE)
    expects = any(given is not None for given in (scenarios, samples, prior))
    settings, problem = SolveSettings(
        k=len(ids),
        objective="eus" if expects else "regret",
        solver=solver,
        time_limit=time_limit,
        threads=threads,
        seed=seed,
        samples=samples,
        scenarios=scenarios,
        prior=prior,
        response=response,
        export_mips=export_mips,
    ).applied_to(problem)
    points = distinct(map(problem.point, ids))
    deadline, loss, expected = Deadline(settings.time_limit), problem.scale.border.loss, {}
    search = regret_search(problem, settings, deadline)
    with deadline.catching_interrupt():
        if expects:
            bayes = bayes_search(problem, settings, deadline)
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
