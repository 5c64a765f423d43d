"""Turns what a person says in the terms of the catalog into events, or says why it has no meaning."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from numbers import Real
from typing import Literal, cast

from lark import Token

from regretopt.display import brief
from regretopt.errors import InfeasibleError, InputError, listing, located, one_of
from regretopt.interview.log.events import Revised, StatementKey, Unlimited
from regretopt.interview.log.history import History, Said
from regretopt.interview.log.preferences import Favoured, SatiationLevel, Wished
from regretopt.interview.log.questions import recognise
from regretopt.interview.log.requirements import Considered, Critiqued, Required, superseded
from regretopt.interview.state import InterviewState
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import tidy
from regretopt.model.names import fold, label, resolve
from regretopt.model.options import Option
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import read_expression, value_rule
from regretopt.model.terms import Value
from regretopt.model.units import conversion, converted
from regretopt.problem import Problem
from regretopt.spaces.base import Capability
from regretopt.utility.criteria import Criterion

NOTICEABLE_SHARES = (0.1, 0.03, 0.0)
"""A critique asks for the first of these shares of the range that some option offers."""


def revision(remove: Iterable[Said], add: Iterable[Required | Unlimited] = (), reopen: bool = False) -> Revised:
    """Build the event that takes these statements back and adds those."""
    keys = tuple(StatementKey(kind=said.kind, about=said.about) for said in remove)
    return Revised(remove=keys, add=tuple(add), reopen=reopen)


def replacing(history: History, rule: str, by: Required | Unlimited) -> Revised | None:
    """Build the event that puts `by` in place of the requirements that the rule supersedes. None if there are none."""
    earlier = superseded(rule, (required.rule for required in history.all(Required)))
    return revision([Said(Required.kind, each) for each in earlier], [by]) if earlier else None


def wish(step: InterviewState, rule: str) -> Favoured | Wished:
    if not isinstance(rule, str):
        raise InputError(f"a wish is a rule, such as \"brand == 'Oak'\", not {brief(rule)}")
    problem, required = step.base, Required.of(rule, step.base)
    if favoured := _favoured(problem, rule):
        return favoured
    constraint = required.restriction(problem).requirements
    problem = problem.making_room(constraint)
    with step.budget.stage() as deadline:
        if (meeting := problem.space.restricted(constraint, deadline)).is_empty(deadline):
            raise InfeasibleError("no option has what this wishes for:", [rule])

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
        for asked in step.history.questions.values()
    }
    return Wished(rule=rule, units=required.units or {}, earlier=earlier)


def _favoured(problem: Problem, rule: str) -> Favoured | None:
    """For `name == value`, where that is a taste or an ideal criterion."""
    tree = syntax.parse(rule)
    if tree.data == "name" or (tree.data == "negated" and tree.children[0].data == "name"):  # type: ignore[union-attr]
        name, written = syntax.names_in(rule)[0], str(tree.data == "name").lower()
    elif tree.data == "comparison" and tree.children[1:-1] == ["=="] and len(names := syntax.names_in(rule)) == 1:
        if (beside := _value_beside_name(rule, tree)) is None:
            return None
        name, written = names[0], beside
    else:
        return None
    criterion = next((c for c in problem.scale.criteria if fold(name) in (fold(c.name), fold(c.expression))), None)
    if criterion is None or criterion.prefer not in ("any", "ideal"):
        return None
    if criterion.prefer == "any":
        return Favoured(criterion=criterion.name, value=_level(problem, criterion, syntax.unquote(written)))
    return favourite(problem, criterion.name, written)


def _value_beside_name(rule: str, equation: syntax.Node) -> str | None:
    """The other side as it was written, where one side is a bare name."""
    left, equals, right = cast(tuple[syntax.Node, Token, syntax.Node], equation.children)
    if "name" not in (left.data, right.data):
        return None
    before, after = rule[: equals.start_pos], rule[equals.end_pos :]
    name, value = (before, after) if left.data == "name" else (after, before)
    # Brackets that the name's side leaves open are around the whole rule.
    brackets = name.replace(str((left if left.data == "name" else right).children[0]), "")
    for _ in range(abs(brackets.count("(") - brackets.count(")"))):
        value = value.strip()[:-1] if left.data == "name" else value.strip()[1:]
    other = right if left.data == "name" else left
    return str(other.children[0]) if other.data == "text" else value.strip()


def _level(problem: Problem, criterion: Criterion, written: str) -> str:
    """A number or a truth value may be spelt otherwise in the table."""
    levels = problem.scale.axes[problem.scale.index(criterion.name)].levels or ()
    if fold(written) in map(fold, levels):
        return written
    meeting = Required.of(f"{criterion.expression} == {written}", problem).restriction(problem).requirements
    space, variable = problem.space.restricted(meeting), problem.instance.options.choice(criterion.name)
    return next((label(variable.values[at]) for at in space.possible(variable)), written)


def favourite(problem: Problem, name: str, value: Value | None) -> Favoured:
    criterion = problem.scale.criteria[problem.scale.index(name)]
    if value is None:
        return Favoured(criterion=criterion.name, value=None)
    amount = label(value) if criterion.prefer == "any" else _amount(problem, criterion, value)
    return Favoured(criterion=criterion.name, value=amount, unit=problem.criterion_units[criterion.name])


def budget(problem: Problem, name: str, value: Value) -> str:
    criterion = problem.scale.criteria[problem.scale.index(name)]
    return _compared(problem, criterion, "<=", tidy(_amount(problem, criterion, value)))


def no_budget(step: InterviewState, name: str) -> Revised | Unlimited | None:
    """Build the event that says that there is no budget, and drops any earlier one. None if that was said already."""
    unlimited = Unlimited(criterion=name)
    if revised := replacing(step.history, budget(step.base, name, 0), unlimited):
        return revised
    return None if name in step.history.unlimited else unlimited


def _compared(problem: Problem, criterion: Criterion, sign: str, limit: float) -> str:
    """The unit is written only where a bare number would be refused."""
    if criterion.value:
        return f"{criterion.expression} {sign} {limit!r}"
    options = problem.instance.options
    is_mixed = isinstance(options, Catalog) and options.column(criterion.name).has_mixed_units
    return value_rule(criterion.name, sign, limit, problem.criterion_units[criterion.name] if is_mixed else "")


def compared(problem: Problem, name: str, sign: str, value: Value) -> str:
    """The rule that compares an attribute with a value. A number is in the unit that options show it in."""
    options = problem.instance.options
    if isinstance(options, Catalog) and not isinstance(value, str) and options.column(name).has_mixed_units:
        return value_rule(name, sign, value, options.unit_of(name) if options.shows_numbers(name) else "")
    return value_rule(name, sign, value)


def enough(problem: Problem, name: str, value: Value) -> SatiationLevel:
    criterion = problem.scale.criteria[problem.scale.index(name)]
    amount = label(value) if criterion.order or criterion.prefer == "any" else _amount(problem, criterion, value)
    return SatiationLevel(criterion=criterion.name, value=amount, unit=problem.criterion_units[criterion.name])


def _amount(problem: Problem, criterion: Criterion, value: Value) -> float:
    """A number in the unit that is shown, or text such as 16GB."""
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


def consider(step: InterviewState, option: Option | str) -> Considered:
    return Considered(option=_on_offer(step, option).id)


def _on_offer(step: InterviewState, option: Option | str) -> Option:
    name = option.id if isinstance(option, Option) else str(option)
    if (point := step.space.find(name)) is None:
        step.base.point(name)
        broken = step.offer.reasons_against(name)
        raise InfeasibleError(
            f"{name!r} is not on offer, because of" + (":" if broken else ' the answer "none"'), broken
        )
    return step.space.option(point)


def critique(step: InterviewState, option: Option | str, name: str, direction: Literal["more", "less"]) -> Critiqued:
    one_of("direction", direction, ("more", "less"))
    problem, anchor = step.base, _on_offer(step, option)
    rules = _steps_away(problem, anchor, name, direction == "more")
    # On a continuum, the best plan that is merely cheaper can be the criticised one less a rounding error.
    least = len(rules) - (2 if _is_continuous(problem, name) else 1)
    for at, rule in enumerate(rules):
        required = Required.of(rule, problem)
        with step.budget.stage() as deadline:
            if not step.space.restricted(required.restriction(problem).requirements, deadline).is_empty(deadline):
                units, limit = required.units or {}, rules[least] if at < least else None
                return Critiqued(option=anchor.id, name=name, direction=direction, rule=rule, units=units, limit=limit)
    raise InfeasibleError(f"nothing on offer has {direction} {name} than that")


def _is_continuous(problem: Problem, name: str) -> bool:
    """Whether it names a criterion that a continuous variable enters."""
    named = (c.name for c in problem.scale.criteria if fold(name) in (fold(c.name), fold(c.title)) and not c.order)
    quantity = problem.instance.numbers.get(next(named, ""))
    return problem.space.can(Capability.STATES) and quantity is not None and quantity.resolution > 0


def _number_in(column: str, cell: object) -> str:
    """Text such as 8GB, as a rule would hold it."""
    with suppress(InputError):
        if isinstance(cell, str) and not syntax.names_in(cell):
            return cell
    raise InputError(f"this option's {column} is not a number, so nothing has more or less of it")


def _steps_away(problem: Problem, option: Option, name: str, is_more: bool) -> list[str]:
    """Rules for having more or less than the option, the most noticeable first. The last admits any difference."""
    scale, sign = problem.scale, ">" if is_more else "<"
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
        beyond = criterion.order[place + 1 :] if is_more else criterion.order[:place]
        in_use = set(map(fold, problem.values_in(problem.space, criterion.name)))
        levels = [syntax.quote(label(level)) for level in beyond if fold(level) in in_use]
        return [f"{criterion.expression} in [{', '.join(levels)}]"] if levels else []
    steps = [(share if is_more else -share) * (axis.high - axis.low) for share in NOTICEABLE_SHARES]
    # The option's own value is not rounded, which could let the option itself through.
    limits = [tidy(float(own) + step) if step or tidy(float(own)) == own else float(own) for step in steps]
    return [_compared(problem, criterion, sign, limit) for limit in limits]
