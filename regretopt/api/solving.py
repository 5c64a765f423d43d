"""The best set of options."""

import logging
import os
import time
from dataclasses import replace
from typing import Any

from regretopt.api.bayes_sets import solve_bayes
from regretopt.api.regret_sets import solve_regret
from regretopt.api.settings import Method, Objective, SolveSettings, Start
from regretopt.deadline import Deadline
from regretopt.keywords import checked_keywords
from regretopt.problem import Problem
from regretopt.results import Progress, Result, no_progress
from regretopt.solvers.solver import AnySolver

logger = logging.getLogger(__name__)


@checked_keywords
def solve(
    problem: Problem,
    k: int = 1,
    *,
    objective: Objective = "regret",
    method: Method = "exact",
    solver: AnySolver | None = None,
    time_limit: float | None = None,
    gap: float = 0.0,
    threads: int | None = None,
    start: Start | None = None,
    seed: int = 0,
    samples: int | None = None,
    scenarios: Any = None,
    prior: Any = None,
    response: str = "noiseless",
    export_mips: str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> Result:
    """The best k options. A time limit or Ctrl-C returns the best set so far, with bounds that still hold.

    Args:
        problem: From `load`.
        k: How many options.
        objective: Least "regret" or "wr", or greatest expected utility: "eus" or "epu".
        method: "exact", "mip" and "exhaustive" prove their answer; "iteration" and "greedy" are heuristics.
        solver: For any MIPs: a `Solver`, or anything that one takes as its `name`. By default, that of `load`.
        time_limit: In seconds.
        gap: Stop once `upper - lower` is at most this share of `upper`.
        threads: In place of the solver's own number.
        start: Where "iteration" starts: "current", "greedy", "sampled" or "random".
        seed: Seeds everything random.
        samples: How many weight vectors to draw from the prior; by default 1,000.
        scenarios: A file, data frame or array of equally likely weight vectors, in place of draws.
        prior: As for `Interview`.
        response: How people choose: "noiseless", "constant:P" or "logistic:G".
        export_mips: A folder to write each MIP to, as MPS.
        progress: Called with the lower and the upper bound whenever either moves.
    """

    def moved(lower: float, upper: float) -> None:
        logger.debug("bounds %.6g to %.6g", lower, upper)
        progress(lower, upper)

    settings, problem = SolveSettings(
        k=k,
        objective=objective,
        method=method,
        solver=solver,
        time_limit=time_limit,
        gap=gap,
        threads=threads,
        start=start,
        seed=seed,
        samples=samples,
        scenarios=scenarios,
        prior=prior,
        response=response,
        export_mips=export_mips,
    ).applied_to(problem)
    started, deadline = time.perf_counter(), Deadline(settings.time_limit)
    with deadline.catching_interrupt():
        result = (solve_bayes if settings.is_bayesian else solve_regret)(problem, settings, deadline, moved)
    spent = {"solve": time.perf_counter() - started, "build": settings.back_end.journal.build_seconds}
    logger.info(
        "%s for k = %d by %s: %s, bounds %.6g to %.6g", objective, k, method, result.status, result.lower, result.upper
    )
    return replace(result, seconds={"load": problem.load_seconds, **spent}, ranges=problem.ranges)
