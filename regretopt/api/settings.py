"""The settings that `solve`, `evaluate` and `export` share, and their validation."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

from regretopt import limits
from regretopt.deadline import Deadline
from regretopt.errors import InputError, one_of
from regretopt.io.priors import open_prior
from regretopt.problem import DEFAULT_SOLVER, Problem
from regretopt.solvers.solver import AnySolver, Journal, Solver, solver_for_run
from regretopt.spaces.base import Signs
from regretopt.spaces.scored import ScoredSpace

Objective = Literal["regret", "wr", "eus", "epu"]
Method = Literal["exact", "mip", "iteration", "greedy", "exhaustive"]
Start = Literal["current", "greedy", "sampled", "random"]

WRAP_UP_SECONDS = 1.0
"""The least time that is allowed for completing and evaluating the set that a search ends with."""


@dataclass(frozen=True)
class SolveSettings:
    """The arguments of `solve`, checked on construction."""

    k: int = 1
    objective: str = "regret"
    method: str = "exact"
    solver: AnySolver = DEFAULT_SOLVER
    time_limit: float | None = None
    gap: float = 0.0
    threads: int | None = None
    start: str | None = None
    seed: int = 0
    samples: int | None = None
    scenarios: Any = None
    prior: Any = None
    response: str = "noiseless"
    export_mips: Any = None

    def __post_init__(self) -> None:
        limits.whole("k", self.k, 1, limits.SET_SIZE)
        if self.threads is not None:
            limits.whole("threads", self.threads, 1, 1024)
        limits.whole("seed", self.seed, 0)
        limits.within("gap", self.gap, 0, 1)
        limits.within("the time limit", self.time_limit or 0, 0)
        one_of("objective", self.objective, get_args(Objective))
        one_of("method", self.method, get_args(Method))
        if self.start is not None and self.method != "iteration":
            raise InputError("start applies only to the method iteration")
        if self.samples is not None:
            limits.whole("samples", self.samples, 1, limits.SAMPLES)
        drawn = self.samples is not None or self.prior is not None
        if drawn and self.scenarios is not None:
            raise InputError("give either scenarios, or samples from a prior")
        needs_bayes = drawn or self.scenarios is not None or self.response != "noiseless" or self.method == "exhaustive"
        if needs_bayes and not self.is_bayesian:
            raise InputError("samples, scenarios, prior, response and exhaustive need the objective eus or epu")
        _ = self.back_end  # a solver that is missing is reported even where no MIP turns out to be needed

    @property
    def is_bayesian(self) -> bool:
        return self.objective in ("eus", "epu")

    @cached_property
    def back_end(self) -> Solver:
        """This call's own copy of the solver."""
        journal = Journal(Path(self.export_mips) if self.export_mips else None)
        return solver_for_run(self.solver, self.threads, journal)

    def space(self, problem: Problem, signs: Signs | None = None) -> ScoredSpace:
        """Return the problem's feasible set in the form that the method needs."""
        if self.method == "mip":
            return problem.mip_space(self.back_end, signs, needs_big_m=self.k > 1 or self.is_bayesian)
        return problem.space.using(self.back_end)


def wrapping_up(deadline: Deadline) -> Deadline:
    """Return the deadline for the work after a search, which gets some time even if the search used it all."""
    return deadline if deadline.remaining > WRAP_UP_SECONDS else Deadline(WRAP_UP_SECONDS)


def prepare(problem: Problem, *, solver: AnySolver | None, **keywords: Any) -> tuple[SolveSettings, Problem]:
    """Check the settings of a call, default to the problem's solver, and read the prior.

    A fitted prior has its own scale, so the problem is returned too, on that scale.
    """
    settings = SolveSettings(solver=problem.solver if solver is None else solver, **keywords)
    problem.require_criteria()
    if not settings.is_bayesian or settings.scenarios is not None:
        return settings, problem
    prior, problem = open_prior(settings.prior, problem)
    return replace(settings, prior=prior), problem
