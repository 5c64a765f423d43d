"""Answers what would follow from a choice, without recording it.

Each function takes the problem as it was loaded, and the interview's current state.
"""

from collections.abc import Iterable, Mapping, Sequence

from regretopt.deadline import TimeBudget
from regretopt.errors import InfeasibleError
from regretopt.interview.log import parsing
from regretopt.interview.log.history import Event
from regretopt.interview.log.requirements import Required
from regretopt.interview.results.recommendation import Recommendation, Recommender
from regretopt.interview.state import InterviewState
from regretopt.model.terms import Value
from regretopt.problem import Problem

PartialChoice = str | Mapping[str, Value]
"""A rule, or values by the names of their attributes."""


def possible_values(problem: Problem, state: InterviewState, names: Iterable[str]) -> dict[str, list[Value]]:
    """Find the values of each attribute that some remaining option has, within one time budget."""
    with TimeBudget(state.settings.time_budget).stage() as deadline:
        return {name: problem.values_in(state.feasible.space, name, deadline) for name in names}


def complete(problem: Problem, state: InterviewState, log: Sequence[Event], choice: PartialChoice) -> Recommendation:
    """Recommend the option of least max regret among those that fit the choice."""
    return Recommender(_requiring(problem, state, log, choice), safest=True).recommend(1)


def why_not(problem: Problem, state: InterviewState, log: Sequence[Event], choice: PartialChoice) -> list[str]:
    """Find a minimal set of rules that makes the choice impossible. The list is empty if it is possible."""
    try:
        _requiring(problem, state, log, choice)
    except InfeasibleError as error:
        return list(error.conflict)
    return []


def _requiring(problem: Problem, state: InterviewState, log: Sequence[Event], choice: PartialChoice) -> InterviewState:
    """Return the state in which the choice is required. Raises InfeasibleError if no option is left."""
    if isinstance(choice, str):
        rules = [choice]
    else:
        rules = [parsing.compared(problem, name, "==", value) for name, value in choice.items()]
    supposed = state.after(problem, [*log, *(Required.of(rule, problem) for rule in rules)])
    supposed.require_options()
    return supposed
