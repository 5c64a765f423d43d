"""Constraint generation.

The master proposes a set that does well against the witnesses so far; its optimum is a lower bound.
The adversary finds that set's true SMR, an upper bound, and with it a new witness.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from regretopt.deadline import Deadline
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.search import RegretSearch
from regretopt.results import Progress, no_progress
from regretopt.spaces.base import Point
from regretopt.tolerances import CLOSED


@dataclass(frozen=True)
class Minimax:
    points: list[Point]
    case: WorstCase
    lower: float = 0.0
    cut_short: bool = False

    @property
    def upper(self) -> float:
        return self.case.bound


class Master(Protocol):
    @property
    def lower(self) -> float:
        """No set has less regret."""

    def first_guess(self) -> list[Point]: ...

    def below(self, target: float) -> list[Point] | None:
        """A set with less than this regret against every witness. Raises `lower` by what it proves."""


def generate(
    search: RegretSearch, master: Master, gap: float = 0.0, progress: Progress = no_progress, most_sets: float = np.inf
) -> Minimax:
    members = master.first_guess()
    if progress is not no_progress and not search.pool.complete:
        # The first real bound may take a solver long, so show a rough one.
        progress(0.0, replace(search, deadline=Deadline(0)).worst_case(members).bound)
    best = Minimax(members, search.worst_case(members))
    tried, attained = {frozenset(members)}, best.case.attained
    while not search.deadline.expired and len(tried) < most_sets:
        progress(min(master.lower, best.upper), best.upper)
        target = attained * (1 - gap) - CLOSED
        proposal = master.below(target) if master.lower < target else None
        if proposal is None or frozenset(proposal) in tried:
            break
        tried.add(frozenset(proposal))
        case = search.worst_case(proposal)
        attained = min(attained, case.attained)
        if case.bound < best.upper:
            best = Minimax(proposal, case)
    return Minimax(best.points, best.case, min(master.lower, best.upper), search.cut_short)
