"""Builds the events of the log from what a person says, and rejects what has no meaning for the problem."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from regretopt.deadline import TimeBudget
from regretopt.display import brief, quoted_id
from regretopt.errors import InfeasibleError, InputError, OutOfTimeError, listing, located, one_of
from regretopt.interview.log.answers import Answered
from regretopt.interview.log.events import Revised, StatementKey, Unlimited
from regretopt.interview.log.history import History, Said
from regretopt.interview.log.preferences import Favoured, SatiationLevel, Wished
from regretopt.interview.log.questions import Asked, Question, recognise
from regretopt.interview.log.requirements import Considered, Critiqued, Required, superseded
from regretopt.interview.state import InterviewState
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import tidy
from regretopt.model.names import fold, label, resolve
from regretopt.model.options import Option
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import read_expression, value_rule
from regretopt.model.rules.condition import written_equation
from regretopt.model.terms import Value
from regretopt.model.units import conversion, converted
from regretopt.problem import Problem
from regretopt.spaces.base import Capability
from regretopt.utility.criteria import Criterion

NOTICEABLE_SHARES = (0.1, 0.03, 0.0)
"""A critique asks for a change by the largest of these shares of the criterion's range that some option offers.
In a catalog they are shares of the option's own value if that is less, since a few dear products stretch the range."""


def answer(question: Question | str, choice: Any, best: Any = None, worst: Any = None) -> Answered:
    """Build the event for an answer: an index, a list of indices, a best and a worst, "tie", "none" or "skip"."""
    asked = question_id(question)
    if best is not None or worst is not None:
        if choice is not None or best is None:
            raise InputError("give either a choice or a ranking, or else best= and perhaps worst=")
        return Answered(question=asked, choice=_index(best), worst=None if worst is None else _index(worst))
    if isinstance(choice, np.ndarray):
        choice = choice.tolist()
    if isinstance(choice, list | tuple | range) and choice:
        ranking = tuple(map(_index, choice))
        return Answered(question=asked, choice=ranking[0], ranking=ranking if len(ranking) > 1 else None)
    is_index = isinstance(choice, Integral) and not isinstance(choice, bool)
    if not is_index and choice not in ("tie", "none", "skip"):
        raise InputError(f'an answer is an index, a list of them, "tie", "none" or "skip", not {brief(choice)}')
    return Answered(question=asked, choice=int(choice) if is_index else choice)


def _index(given: Any) -> int:
    if not isinstance(given, Integral) or isinstance(given, bool):
        raise InputError(f"options are ranked by their indices, not by {brief(given)}")
    return int(given)


def question_id(question: Question | str) -> str:
    return question.id if isinstance(question, Question) else str(question)


def revision(
    remove: Iterable[Said], add: Iterable[Required | Unlimited | Wished | Favoured] = (), reopen: bool = False
) -> Revised:
    """Build the event that takes these statements back and adds those."""
    keys = tuple(StatementKey(kind=said.kind, about=said.about) for said in remove)
    return Revised(remove=keys, add=tuple(add), reopen=reopen)


def replacing(history: History, rule: str, by: Required | Unlimited) -> Revised | None:
    """Build the event that puts `by` in place of the requirements that the rule supersedes. None if there are none."""
    earlier = superseded(rule, (required.rule for required in history.all(Required)))
    return revision([Said(Required.kind, each) for each in earlier], [by]) if earlier else None


def wish(state: InterviewState, rule: str) -> Favoured | Wished:
    """Build the event for a wish: a favourite if the rule names one, and otherwise a new yes-or-no criterion."""
    if not isinstance(rule, str):
        raise InputError(f"a wish is a rule, such as \"brand == 'Oak'\", not {brief(rule)}")
    problem, required = state.base, Required.of(rule, state.base)
    if favoured := _favoured(problem, required):
        return favoured
    constraint = required.restriction(problem).requirements
    problem = problem.with_bounds_for(constraint)
    # The last question may have used up the state's own budget.
    with TimeBudget(state.settings.time_budget).stage() as deadline:
        meeting = problem.space.restricted(constraint, deadline)
        with suppress(OutOfTimeError):  # a wish that no option meets does no harm
            if meeting.is_empty(deadline):
                raise InfeasibleError("no option has what this wishes for:", [rule]).because("impossibleAtAll")

    def meets(option: Option, key: tuple[str, ...] | None) -> bool | None:
        ids = [each for each in recognise(problem.instance, option, key) if isinstance(each, str)]
        points = [(each, point) for each in ids if (point := problem.space.find(each))]
        # What the person saw may differ from the option of today in the very thing that they wish for.
        named = [name for name in option.attributes if fold(name) in map(fold, syntax.names_in(rule))]
        for each, point in points:
            if all(problem.space.option(point).attributes.get(name) == option.attributes[name] for name in named):
                return meeting.find(each) is not None
        return None

    earlier = {
        asked.id: tuple(map(meets, asked.question(problem).options, (shown.key for shown in asked.options)))
        for asked in state.history.questions.values()
    }
    return Wished(rule=rule, units=required.units or {}, earlier=earlier)


def _favoured(problem: Problem, required: Required) -> Favoured | None:
    """Read `name == value` as a favourite, if the criterion's `prefer` is "any" or "ideal"."""
    if (equation := written_equation(required.rule)) is None:
        return None
    name, written = fold(equation[0]), equation[1]
    criterion = next((c for c in problem.scale.criteria if name in (fold(c.name), fold(c.expression))), None)
    if criterion is None or criterion.prefer not in ("any", "ideal"):
        return None
    if criterion.prefer == "ideal":
        return favourite(problem, criterion.name, written)
    value, levels = syntax.unquote(written), problem.scale.axes[problem.scale.index(criterion.name)].levels or ()
    if fold(value) in map(fold, levels):
        return Favoured(criterion=criterion.name, value=value)
    # The table may spell a number or a truth value otherwise, so take the level of the options that meet the rule.
    meeting = problem.space.restricted(required.restriction(problem).requirements)
    variable = problem.instance.options.choice(criterion.name)
    level = next((variable.values[at] for at in meeting.possible(variable)), value)
    return Favoured(criterion=criterion.name, value=label(level))


def favourite(problem: Problem, name: str, value: Value | None) -> Favoured:
    """Build the event that names a criterion's best level or value. None means that the criterion does not matter."""
    criterion = problem.scale.criteria[problem.scale.index(name)]
    if value is None:
        return Favoured(criterion=criterion.name, value=None)
    amount = label(value) if criterion.prefer == "any" else _amount(problem, criterion, value)
    return Favoured(criterion=criterion.name, value=amount, unit=problem.criterion_units[criterion.name])


def budget(problem: Problem, name: str, value: Value) -> str:
    """Write the rule that limits a criterion to this amount."""
    criterion = problem.scale.criteria[problem.scale.index(name)]
    return _compared(problem, criterion, "<=", tidy(_amount(problem, criterion, value)))


def no_budget(state: InterviewState, name: str) -> Revised | Unlimited | None:
    """Build the event that says that there is no budget, and drops any earlier one. None if that was said already."""
    unlimited = Unlimited(criterion=name)
    if revised := replacing(state.history, budget(state.base, name, 0), unlimited):
        return revised
    return None if name in state.history.unlimited else unlimited


def _compared(problem: Problem, criterion: Criterion, sign: str, limit: float) -> str:
    """Write the rule that compares a criterion with a number, with a unit only if its column mixes units."""
    if criterion.value:
        return f"{criterion.expression} {sign} {limit!r}"
    options = problem.instance.options
    is_mixed = isinstance(options, Catalog) and options.column(criterion.name).has_mixed_units
    return value_rule(criterion.name, sign, limit, problem.criterion_units[criterion.name] if is_mixed else "")


def compared(problem: Problem, name: str, sign: str, value: Value) -> str:
    """Write the rule that compares an attribute with a value. A number is in the unit that is displayed."""
    options = problem.instance.options
    if isinstance(options, Catalog) and not isinstance(value, str) and options.column(name).has_mixed_units:
        return value_rule(name, sign, value, options.unit_of(name) if options.shows_numbers(name) else "")
    return value_rule(name, sign, value)


def enough(problem: Problem, name: str, value: Value) -> SatiationLevel:
    """Build the event that says how much of a criterion is enough."""
    criterion = problem.scale.criteria[problem.scale.index(name)]
    amount = label(value) if criterion.is_categorical else _amount(problem, criterion, value)
    return SatiationLevel(criterion=criterion.name, value=amount, unit=problem.criterion_units[criterion.name])


def _amount(problem: Problem, criterion: Criterion, value: Value) -> float:
    """Read a number, or text such as 16GB, as an amount in the criterion's displayed unit."""
    if isinstance(value, str):
        with located(criterion.name):
            tree, own = syntax.parse(value), problem.unit_of(criterion)
            if tree.data == "measure" and own:
                amount, unit = syntax.measure(tree)
                if (factor := conversion(unit, own) or conversion(unit, "")) is None:
                    raise InputError(f"it is in {own}, and {unit} cannot be converted to that")
                return converted(amount, factor)
            if tree.data in syntax.ARITHMETIC and not syntax.names_in(value):
                return read_expression(value, problem.instance.options).constant
    elif isinstance(value, Real) and not isinstance(value, bool) and abs(value) <= sys.float_info.max:
        return float(value)
    raise InputError(f"{criterion.name} takes a number, not {brief(value)}")


def consider(state: InterviewState, option: Option | str) -> Considered:
    """Build the request that the next question includes this option."""
    return Considered(option=_on_offer(state, option).id)


def _on_offer(state: InterviewState, option: Option | str) -> Option:
    """Look an option up. Raises InfeasibleError, with the requirements that it breaks, if it is excluded."""
    name = option.id if isinstance(option, Option) else str(option)
    if (point := state.space.find(name)) is None:
        state.base.point(name)
        broken = state.feasible.reasons_against(name)
        raise InfeasibleError(
            f"{quoted_id(name)} is not on offer, because of" + (":" if broken else ' the answer "none"'), broken
        )
    return state.space.option(point)


def critique(state: InterviewState, option: Option | str, name: str, direction: Literal["more", "less"]) -> Critiqued:
    """Build the request for an option like this one, with more or less of a criterion or column."""
    one_of("direction", direction, ("more", "less"))
    problem = state.base
    if isinstance(problem.instance.options, Catalog):  # even a product over the budget can be the example
        anchor = problem.space.option(problem.point(option.id if isinstance(option, Option) else str(option)))
    else:
        anchor = _on_offer(state, option)
    rules = _critique_rules(problem, anchor, name, direction == "more")
    # On a continuum, the best plan that is merely cheaper can be the criticised one less a rounding error.
    least = len(rules) - (2 if _is_continuous(problem, name) else 1)
    time_budget = TimeBudget(state.settings.time_budget)
    for at, rule in enumerate(rules):
        required = Required.of(rule, problem)
        with time_budget.stage() as deadline:
            if not state.space.restricted(required.restriction(problem).requirements, deadline).is_empty(deadline):
                units, limit = required.units or {}, rules[least] if at < least else None
                return Critiqued(option=anchor.id, name=name, direction=direction, rule=rule, units=units, limit=limit)
    raise InfeasibleError(f"nothing on offer has {direction} {name} than that")


def confirmed_limits(state: InterviewState, request: Critiqued, asked: Asked, chosen: str) -> list[Required]:
    """List the requirements that may follow from a choice in a critique's question, the strictest first.

    Whoever asks for something cheaper and takes the offer is then shown nothing dearer than that offer. The list is
    empty if the choice is not what the critique asked for.
    """
    problem = state.base
    if chosen == request.option or (point := problem.space.find(chosen)) is None:
        return []
    try:
        if all(shown.id != request.option for shown in asked.options):  # another option may have filled the question
            with TimeBudget(state.settings.time_budget).stage() as deadline:
                if problem.space.restricted([request.least_change(problem)], deadline).find(chosen) is None:
                    return []
        if _is_continuous(problem, request.name):
            return [request.requirement]
        rules = _critique_rules(
            problem, problem.space.option(point), request.name, request.direction == "more", or_equal=True
        )
        return [Required.of(rules[-1], problem), request.requirement]
    except InputError:  # what it named is gone
        return []


def _is_continuous(problem: Problem, name: str) -> bool:
    """Return whether the name is that of a criterion that depends on a continuous variable."""
    named = (c.name for c in problem.scale.criteria if fold(name) in (fold(c.name), fold(c.title)) and not c.order)
    quantity = problem.instance.numbers.get(next(named, ""))
    return problem.space.can(Capability.STATES) and quantity is not None and quantity.resolution > 0


def _number_in(column: str, cell: object) -> str:
    """Return a cell such as 8GB as it is written in a rule. Raises InputError if it is not a number."""
    with suppress(InputError):
        if isinstance(cell, str) and not syntax.names_in(cell):
            return cell
    raise InputError(f"this option's {column} is not a number, so nothing has more or less of it")


def _critique_rules(problem: Problem, option: Option, name: str, is_more: bool, or_equal: bool = False) -> list[str]:
    """Write rules for having more or less than the option, from the largest change down to any change at all.

    With `or_equal`, the last rule admits the option itself.
    """
    scale, sign = problem.scale, (">" if is_more else "<") + "=" * or_equal
    at = next((at for at, c in enumerate(scale.criteria) if fold(name) in (fold(c.name), fold(c.title))), None)
    if at is None:
        column = resolve("name", str(name), option.attributes)
        if not isinstance(value := option.attributes[column], int | float) or isinstance(value, bool):
            return [f"{syntax.written_name(column)} {sign} {_number_in(column, value)}"]
        return [value_rule(column, sign, value, problem.column_units.get(column, ""))]
    criterion, axis, own = scale.criteria[at], scale.axes[at], problem.raw_values(option.id)[scale.criteria[at].name]
    if criterion.prefer == "any":
        raise InputError(f"{criterion.title} is a matter of taste, so wish for one of {listing(axis.levels or ())}")
    if criterion.order:
        place = list(map(fold, criterion.order)).index(fold(own))
        beyond = criterion.order[place + 1 - or_equal :] if is_more else criterion.order[: place + or_equal]
        in_use = set(map(fold, problem.values_in(problem.space, criterion.name)))
        levels = [syntax.quote(label(level)) for level in beyond if fold(level) in in_use]
        return [f"{criterion.expression} in [{', '.join(levels)}]"] if levels else []
    span = axis.high - axis.low
    if isinstance(problem.instance.options, Catalog):
        span = min(span, abs(float(own)) or span)
    steps = [(share if is_more else -share) * span for share in NOTICEABLE_SHARES]
    # The option's own value is not rounded, which could let the option itself through.
    limits = [tidy(float(own) + step) if step or tidy(float(own)) == own else float(own) for step in steps]
    return [_compared(problem, criterion, sign, limit) for limit in limits]
