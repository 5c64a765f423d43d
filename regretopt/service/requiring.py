"""Adds a requirement, or tells what of the person's own stands in its way."""

from contextlib import suppress
from dataclasses import dataclass

from regretopt.deadline import TimeBudget
from regretopt.errors import InfeasibleError, OutOfTimeError
from regretopt.interview.history import History
from regretopt.interview.interview import Interview
from regretopt.interview.obstacles import obstacles
from regretopt.interview.offer import Offer
from regretopt.interview.remedies import remedies_if_any
from regretopt.interview.replacing import superseded
from regretopt.interview.statements.answers import Reply
from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.statement import Statement
from regretopt.service.refusals import no_option_refusal
from regretopt.service.steps import with_room
from regretopt.service.storefront import Storefront
from regretopt.service.unmet import clashing, noting_unstocked
from regretopt.service.views import OptionView, option_views


@dataclass
class Obstacle:
    kind: str
    """`requirement` or `answer`."""
    about: str
    label: str | None
    """What to call the one thing that a requirement names; or the titles of `options`."""
    options: list[OptionView]
    """Those that would do, had the answer not ruled them out."""


def require(front: Storefront, interview: Interview, rule: str, replace: bool = False) -> None:
    replaced = superseded(rule, interview.requirements) if replace else ()
    try:
        with noting_unstocked(rule, interview.problem.instance.options):
            (interview if replaced else with_room(interview)).require(rule, replace=replace)
    except InfeasibleError as error:
        found = None
        with suppress(OutOfTimeError):
            found = _obstacles(front, interview, rule, replaced)
        ways = remedies_if_any(interview, front.displayed, rule, replaced)
        refusal = no_option_refusal(error, obstacles=found, remedies=ways)
        # What the person has turned down, the shop does have.
        if all(obstacle.kind == Required.kind for obstacle in found or ()):
            refusal.unmet = clashing(interview, [rule], error)
        raise refusal from None


def _obstacles(front: Storefront, interview: Interview, rule: str, replaced: tuple[str, ...]) -> list[Obstacle]:
    problem, wanted = interview.problem, Required.of(rule, interview.problem)
    standing = History.of(interview.events).statements.values()
    said = [each for each in standing if not (isinstance(each, Required) and each.rule in replaced)]
    with TimeBudget(interview.settings.time_budget).stage() as deadline:
        found = obstacles(problem, wanted, said, deadline)

        def view(statement: Statement) -> Obstacle:
            if not isinstance(statement, Reply):
                return Obstacle(*statement.key, front.label_of_rule(statement.subject), [])
            freed = Offer.whole(problem).after([wanted, *(each for each in said if each not in found)], deadline).space
            ids = [each for each in statement.restriction(problem).ruled_out if isinstance(each, str)]
            points = filter(None, map(freed.find, ids))
            options = option_views(front.displayed, [front.option(freed.option(point)) for point in points])
            return Obstacle(*statement.key, ", ".join(o.title for o in options if o.title) or None, options)

        return list(map(view, found))
