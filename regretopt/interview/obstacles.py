"""The least that a person must take back before a new requirement can be met."""

from collections.abc import Iterable, Sequence

from regretopt.deadline import Deadline
from regretopt.errors import OutOfTimeError
from regretopt.explain.corrections import smallest_corrections
from regretopt.interview.belief.feasible import FeasibleSet
from regretopt.interview.log.history import Statement
from regretopt.interview.log.requirements import Required
from regretopt.problem import Problem


def obstacles(
    problem: Problem, wanted: Required, statements: Iterable[Statement], deadline: Deadline
) -> list[Statement]:
    """Empty if nothing is in the way, or if no option meets it at all.

    Where some option meets every requirement, only the answers that ruled it out are blamed.
    """
    said = [statement for statement in statements if statement.restricts and statement != wanted]
    offer = FeasibleSet.whole(problem).after([wanted], deadline)
    if offer.space.is_empty(deadline):
        return []
    required = offer.after([wanted, *(each for each in said if isinstance(each, Required))], deadline)
    if required.space.is_empty(deadline):
        return _fewest_to_drop(offer, said, deadline)
    return _fewest_to_drop(required, [each for each in said if not isinstance(each, Required)], deadline)


def _fewest_to_drop(offer: FeasibleSet, said: Sequence[Statement], deadline: Deadline) -> list[Statement]:
    """Later statements are tried first, so where dropping one is enough, it is the latest such."""
    latest_first = said[::-1]

    def leaves_options(kept: list[int]) -> bool:
        if deadline.expired:
            raise OutOfTimeError("there was not enough time to find what is in the way")
        statements = [*offer.statements, *(latest_first[at] for at in sorted(kept, reverse=True))]
        return not offer.after(statements, deadline).space.is_empty(deadline)

    dropped = next(smallest_corrections(len(said), leaves_options, [], deadline))
    return [latest_first[at] for at in sorted(dropped, reverse=True)]
