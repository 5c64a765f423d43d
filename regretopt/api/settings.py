"""The settings of a solve, checked once."""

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
"""The least time for filling and judging the set that a search ends with."""


def wrapping_up(deadline: Deadline) -> Deadline:
    return deadline if deadline.remaining > WRAP_UP_SECONDS else Deadline(WRAP_UP_SECONDS)


@dataclass(frozen=True)
class SolveSettings:
    k: int = 1
    objective: str = "regret"
    method: str = "exact"
    solver: AnySolver | None = None
    """None for the problem's own."""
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
        expects = drawn or self.scenarios is not None or self.response != "noiseless" or self.method == "exhaustive"
        if expects and not self.is_bayesian:
            raise InputError("samples, scenarios, prior, response and exhaustive need the objective eus or epu")
        _ = self.back_end  # a solver that is missing is refused even where no MIP turns out to be needed

    def applied_to(self, problem: Problem) -> tuple["SolveSettings", Problem]:
        """Fills in the problem's solver and reads the prior, on whose scale the problem is returned."""
        problem.require_criteria()
        settings = replace(self, solver=problem.solver) if self.solver is None else self
        if not self.is_bayesian or self.scenarios is not None:
            return settings, problem
        prior, problem = open_prior(self.prior, problem)
        return replace(settings, prior=prior), problem

    @property
    def is_bayesian(self) -> bool:
        return self.objective in ("eus", "epu")

    @cached_property
    def back_end(self) -> Solver:
        journal = Journal(Path(self.export_mips) if self.export_mips else None)
        return solver_for_run(DEFAULT_SOLVER if self.solver is None else self.solver, self.threads, journal)

    def space(self, problem: Problem, signs: Signs | None = None) -> ScoredSpace:
        """The problem's options in the form that the method asks for."""
        if self.method == "mip":
            return problem.mip_space(self.back_end, signs)
        return problem.space.using(self.back_end)
