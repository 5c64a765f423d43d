"""The settings of a solve, checked once."""

from dataclasses import dataclass

from regretopt import limits
from regretopt.errors import InputError, one_of
from regretopt.mip.solver import Solver
from regretopt.space.base import Space
from regretopt.space.listed import Signs
from regretopt.space.mip import MipSpace
from regretopt.space.problem import Problem

OBJECTIVES = ("regret", "wr")
METHODS = ("exact", "mip", "iteration", "greedy")


@dataclass(frozen=True)
class Settings:
    k: int = 1
    objective: str = "regret"
    method: str = "exact"
    solver: str = "highs"
    time_limit: float | None = None
    gap: float = 0.0
    threads: int = 1
    start: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        limits.whole("k", self.k, 1, limits.SET_SIZE)
        limits.whole("threads", self.threads, 1, 1024)
        limits.whole("seed", self.seed, 0)
        limits.within("gap", self.gap, 0, 1)
        limits.within("the time limit", self.time_limit or 0, 0)
        one_of("objective", self.objective, OBJECTIVES)
        one_of("method", self.method, METHODS)
        if self.start is not None and self.method != "iteration":
            raise InputError("start applies only to the method iteration")
        self.back_end.check_available()

    @property
    def back_end(self) -> Solver:
        return Solver(self.solver, self.threads)

    def space(self, problem: Problem, signs: Signs | None = None) -> Space:
        """The problem's options in the form that the method asks for."""
        if self.method == "mip":
            return problem.mip_space(self.back_end, signs)
        return problem.space.using(self.back_end) if isinstance(problem.space, MipSpace) else problem.space
