"""The least that a person must take back before a new requirement can be met."""

from collections.abc import Iterable, Sequence

from regretopt.deadline import Deadline
from regretopt.errors import OutOfTimeError
from regretopt.interview.offer import Offer
from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.statement import Statement
from regretopt.model.conflicts import minimal_conflict
from regretopt.problem import Problem
from regretopt.solvers.hitting_set import smallest_hitting_set


def obstacles(
    problem: Problem, wanted: Required, statements: Iterable[Statement], deadline: Deadline
) -> list[Statement]:
    """Empty if nothing is in the way, or if no option meets it at all.

    Where some option meets every requirement, only the answers that ruled it out are blamed.
    """
    said = [statement for statement in statements if statement.restricts and statement != wanted]
    offer = Offer.whole(problem).after([wanted], deadline)
    if offer.space.is_empty(deadline):
        return []
    required = offer.after([wanted, *(each for each in said if isinstance(each, Required))], deadline)
    if required.space.is_empty(deadline):
        return _fewest_to_drop(offer, said, deadline)
    return _fewest_to_drop(required, [each for each in said if not isinstance(each, Required)], deadline)


def _fewest_to_drop(offer: Offer, said: Sequence[Statement], deadline: Deadline) -> list[Statement]:
    """They must meet every conflict, so conflicts are collected until what meets them all is enough."""

    def leaves_options(kept: list[int]) -> bool:
        if deadline.expired:
            raise OutOfTimeError("there was not enough time to find what is in the way")
        return not offer.after([*offer.statements, *(said[at] for at in kept)], deadline).space.is_empty(deadline)

    conflicts: list[list[int]] = []
    dropped: list[int] = []
    while not leaves_options(kept := [at for at in range(len(said)) if at not in dropped]):
        conflicts.append(minimal_conflict(kept, leaves_options))
        dropped = smallest_hitting_set(conflicts, len(said))
    return [said[at] for at in sorted(dropped)]
