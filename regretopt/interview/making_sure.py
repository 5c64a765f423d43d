"""The round of rankings that the terminal and the page offer as "Make sure"."""

from dataclasses import dataclass

from regretopt.interview.interview import Interview
from regretopt.interview.settings import MARGINS_IN_TOLERANCE
from regretopt.tolerances import PROOF_SLACK

TOLERANCE_SHARE = 0.03
"""The bound that a round aims at, as a share of the utility scale."""
SET_SIZE, MOST_SETS = 4, 12


@dataclass(frozen=True)
class Round:
    """What making sure would take: the arguments of `Interview.go_on`, and what to ask before them."""

    tolerance: float
    k: int
    max_questions: int
    unstated: tuple[str, ...]
    """The criteria whose favourite or ideal value should be asked for first."""


def next_round(interview: Interview) -> Round | None:
    """Plans a round, or returns None if the bound is already small enough or no ranking would lower it."""
    if (reason := interview.stop_reason) == "no_options":
        return None
    border, tolerance = interview.problem.scale.border, _tolerance(interview)
    if border.inner_loss(interview.recommend().max_regret - tolerance) <= PROOF_SLACK:
        return None
    unstated = tuple(opener.name for opener in interview.unstated)
    if reason in ("exhausted", "margin", "stalled") and not unstated:
        return None
    return Round(tolerance, SET_SIZE, MOST_SETS, unstated)


def make_sure(interview: Interview) -> None:
    """Starts a round. If a favourite that was just stated has closed the bound, the round ends at once."""
    interview.go_on(_tolerance(interview), SET_SIZE, MOST_SETS)


def _tolerance(interview: Interview) -> float:
    """Returns the bound to aim at. No answers can bring it much below twice the margin."""
    return max(interview.problem.scale.border.loss(TOLERANCE_SHARE), MARGINS_IN_TOLERANCE * interview.margin)
