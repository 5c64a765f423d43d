"""From the id that a customer knows back to the option. Where parts are hidden, several may share that id."""

from regretopt.deadline import TimeBudget
from regretopt.errors import InfeasibleError, InputError
from regretopt.interview.interview import Interview
from regretopt.interview.questions import Asked
from regretopt.model.options import Option
from regretopt.model.rules.binding import value_rule
from regretopt.model.terms import Constraint
from regretopt.service.storefront import Storefront
from regretopt.service.storefront.catalogs import PublicCatalog
from regretopt.service.storefront.models import PublicModel


def inner_id(front: Storefront, interview: Interview, public_id: str) -> str:
    """Of those that share it: the one shown last, or else the best on offer, or else any."""
    model, space = front.problem.instance.options, front.problem.space
    if isinstance(model, PublicCatalog):
        if (found := model.inner_id(public_id)) is None:
            raise _no_option(public_id)
        return found
    if not isinstance(model, PublicModel) or len(model.visible) == len(model.variables):
        return public_id
    for option in _shown(interview):
        if model.public_id(option) == public_id and space.find(option.id):
            return option.id
    if (state := model.visible_model.state_of(public_id)) is not None:
        parts = model.visible_model.option(state).attributes
        try:
            return interview.complete(" and ".join(value_rule(name, "==", parts[name]) for name in parts)).option.id
        except InfeasibleError:
            with TimeBudget(interview.settings.time_budget).stage() as deadline:
                alike = space.restricted([Constraint("", model.visible_model.is_exactly(state))], deadline)
                if not alike.is_empty(deadline):
                    return alike.option(alike.filled([], 1, deadline)[0]).id
    raise _no_option(public_id)


def _no_option(public_id: str) -> InputError:
    return InputError(f"no option that satisfies the rules has the id {public_id!r}")


def _shown(interview: Interview) -> list[Option]:
    """The latest first."""
    asked = [event for event in reversed(interview.events) if isinstance(event, Asked)]
    options = [Option(shown.id, shown.attributes) for question in asked for shown in question.options]
    if interview.stop_reason != "no_options":
        options.insert(0 if interview.stop_reason else interview.settings.k, interview.recommend().option)
    return options
