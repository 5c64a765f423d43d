"""Options that meet a person's wishes, which no weighted sum of the other criteria need reach."""

from contextlib import suppress

import numpy as np

from regretopt.bayes.search import BayesSearch
from regretopt.errors import InputError, OutOfTimeError
from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.wishes import Wished
from regretopt.interview.step import Step
from regretopt.spaces.base import Capability

SCENARIOS = 40


def scout_wishes(step: Step, search: BayesSearch) -> None:
    """A circuit is blind to a wish as a criterion, but takes it as a limit at little cost. So each is tried as one."""
    if search.pool.complete or not step.space.can(Capability.BATCHES | Capability.RESTRICTION):
        return
    wishes = [statement for statement in step.model.statements if isinstance(statement, Wished)]
    weights, deadline = np.vstack([search.sample.mean, search.sample.first(SCENARIOS).weights]), search.deadline
    for group in [wishes] * (len(wishes) > 1) + [[wish] for wish in wishes]:
        if deadline.expired:
            return
        with suppress(InputError, OutOfTimeError):  # a wish was set aside, or is left to the next step
            if (key := tuple(wish.rule for wish in group)) not in step.meeting:
                required = [Required(rule=wish.rule, units=wish.units).restriction(step.base) for wish in group]
                rules = [rule for each in required for rule in each.requirements]
                step.meeting[key] = step.space.restricted(rules, deadline)
            if not step.meeting[key].is_empty(deadline):
                search.pool.add(step.meeting[key].propose(weights, deadline))
