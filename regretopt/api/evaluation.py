"""`evaluate`: measures the regret and the expected utility of a given set of options."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from regretopt import limits
from regretopt.api.settings import prepare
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
    """The result of `evaluate`. `to_frame` gives a row for each option.

    Both regrets are upper bounds, and are exact when the status is "optimal".
    """

    status: Status
    """"optimal" if the regrets are exact; otherwise why they may not be, as in `Result`."""
    options: tuple[Option, ...]
    """The options that were evaluated."""
    max_regret: float
    """Setwise max regret (SMR): the most utility that can be lost by taking the best option of the set."""
    worst_case_regret: float
    """Worst-case regret (WR): the most that can be lost after asking the set as a question and recommending anew."""
    witness: Witness
    """The weights under which the set loses most."""
    eus: float | None = None
    """Expected utility of selection: that of the option which a person picks from the set."""
    epu: float | None = None
    """Expected posterior utility: that of the best recommendation after the set is asked as a question."""
    evoi: float | None = None
    """Expected value of information: what `epu` gains over asking nothing."""

    def to_dict(self) -> dict[str, Any]:
        """Return the evaluation as plain data, as `regretopt evaluate --json` prints it."""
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
    """Compute a given set's max regret and, with `samples`, `scenarios` or `prior`, its expected utilities.

    Args:
        problem: The problem, from `load`.
        options: The set to evaluate, as ids or as options from a result.
        solver: The solver for any MIPs: a `Solver`, or any `name` that one takes. By default, the problem's.
        time_limit: The most seconds to take. If they run out, the regrets are still upper bounds.
        threads: The number of threads for the solver, in place of its own setting.
        seed: The seed for everything random.
        samples: The number of weight vectors to draw from the prior; by default 1,000.
        scenarios: A file, data frame or array of equally likely weight vectors, in place of draws from a prior.
        prior: The distribution of the weights, in any form that `Interview` takes.
        response: How people choose from a set: "noiseless", "constant:P" or "logistic:G".
        export_mips: A folder to write each MIP to, as MPS.
    """
    if isinstance(options, str | Option):
        options = [options]
    ids = list(dict.fromkeys(option.id if isinstance(option, Option) else str(option) for option in options))
    limits.within("the number of options", len(ids), 1, limits.SET_SIZE)
    is_bayesian = any(given is not None for given in (scenarios, samples, prior))
    settings, problem = prepare(
        problem,
        k=len(ids),
        objective="eus" if is_bayesian else "regret",
        solver=solver,
        time_limit=time_limit,
        threads=threads,
        seed=seed,
        samples=samples,
        scenarios=scenarios,
        prior=prior,
        response=response,
        export_mips=export_mips,
    )
    points = distinct(map(problem.point, ids))
    deadline, loss, expected = Deadline(settings.time_limit), problem.scale.border.loss, {}
    search = regret_search(problem, settings, deadline)
    with deadline.catching_interrupt():
        if is_bayesian:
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
