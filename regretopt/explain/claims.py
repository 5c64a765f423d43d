"""Describes a requirement on a configuration in the problem's own labels, as data that a page can translate."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from regretopt.errors import InputError
from regretopt.explain.comparison import shown_unit
from regretopt.explain.labels import name_label, value_label
from regretopt.explain.parts import parts_list
from regretopt.model.configurations import Model
from regretopt.model.evaluation import Evaluator
from regretopt.model.names import label
from regretopt.model.rules.binding import read_rule
from regretopt.model.rules.condition import Condition
from regretopt.model.terms import Value, Variable, variables_in
from regretopt.problem import Problem


@dataclass(frozen=True)
class Claim:
    """A person's statement about a configuration, ready to be put into words."""

    kind: Literal["with", "without", "at_most", "at_least", "rule", "ruled_out"]
    """With or without a part; a limit on a number; any other `rule`; or the options `ruled_out` by an answer."""
    about: str
    """The rule, or the id of the question."""
    label: str | None = None
    """The part, or the number that is limited. Null with `without`: none of the `group`."""
    group: str | None = None
    value: int | float | None = None
    unit: str | None = None


class Pick(NamedTuple):
    """A rule that gives one variable its value number `at`, or with `is_refusal` forbids that value."""

    variable: Variable
    at: int
    is_refusal: bool = False

    @property
    def value(self) -> Value:
        return self.variable.values[self.at]

    def contradicts(self, other: "Pick") -> bool:
        """Whether this and another pick of the same variable cannot both hold."""
        if self.is_refusal != other.is_refusal:
            return self.at == other.at
        return not self.is_refusal and self.at != other.at


def pick_in(rule: str, model: Model) -> Pick | None:
    """Returns the pick that a rule amounts to, however it is spelt. A limit is no pick, even if it leaves one value."""
    if limit_in(rule, model):
        return None
    with suppress(InputError):
        formula = read_rule(rule, model).formula
        if len(scope := set(variables_in(formula))) == 1 and (variable := scope.pop()).values:
            states = np.arange(len(variable.values))
            holds = Evaluator(len(states), lambda _: states).holds(formula).tolist()
            if holds.count(True) == 1:
                return Pick(variable, holds.index(True))
            if holds.count(False) == 1:
                return Pick(variable, holds.index(False), True)
    return None


def limit_in(rule: str, model: Model) -> Condition | None:
    """Returns the rule as a condition if it bounds one of the model's quantities by a bare number, with <= or >=."""
    condition = Condition.parse(rule)
    if condition and condition.operator in ("<=", ">=") and not condition.unit:
        with suppress(InputError):
            model.number(condition.name)
            return condition
    return None


def claim_of(problem: Problem, rule: str) -> Claim:
    """Describes a rule as a limit, a part that is wanted or unwanted, or else as its text."""
    model = problem.instance.options
    assert isinstance(model, Model)
    if limit := limit_in(rule, model):
        title, unit = name_label(problem, limit.name), shown_unit(problem, limit.name)
        return Claim("at_most" if limit.operator == "<=" else "at_least", rule, title, None, limit.number, unit)
    if (pick := pick_in(rule, model)) is None:
        return Claim("rule", rule)
    parts, variable = parts_list(problem.instance), pick.variable
    title = name_label(problem, variable.name)
    if not variable.is_boolean:
        text = value_label(problem.instance.display, variable.name, pick.value) or label(pick.value)
        return Claim("without" if pick.is_refusal else "with", rule, text, title)
    if variable in parts.owned and not pick.at:
        return Claim("without", rule, None, title)
    group, _ = parts.parts.get((variable, 1), (None, None))
    return Claim("with" if pick.at else "without", rule, title, group.label if group and group.owner else None)
