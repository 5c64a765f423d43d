"""The best set of options."""

import time
from dataclasses import replace
from typing import Any

from regretopt.api.bayes_sets import solve_bayes
from regretopt.api.regret_sets import solve_regret
from regretopt.api.settings import Settings
from regretopt.deadline import Deadline
from regretopt.problem import Problem
from regretopt.results import Progress, Result, no_progress


def solve(problem: Problem, k: int = 1, *, progress: Progress = no_progress, **keywords: Any) -> Result:
    """The best k options. Keywords are the flags of `regretopt solve`; see docs/solving.md.

    A time limit or Ctrl-C returns the best set so far, with bounds that still hold.
    """
    settings, problem = Settings.of(k, keywords).with_prior(problem)
    problem.require_criteria()
    started, deadline = time.perf_counter(), Deadline(settings.time_limit)
    with deadline.catching_interrupt():
        result = (solve_bayes if settings.is_bayesian else solve_regret)(problem, settings, deadline, progress)
    spent = {"solve": time.perf_counter() - started, "build": settings.back_end.journal.build_seconds}
    return replace(result, seconds={"load": problem.load_seconds, **spent})
