"""A person's requirement in the shop's own labels, as data that a page can put into any language."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from lark import Tree

from regretopt.errors import InputError
from regretopt.explain.comparison import shown_unit
from regretopt.explain.labels import called, value_label
from regretopt.explain.parts import parts_list
from regretopt.model.configurations import Model, tidy
from regretopt.model.evaluation import Evaluator
from regretopt.model.names import label
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import read_rule
from regretopt.model.terms import Formula, Linear, Value, Variable, variables_in
from regretopt.problem import Problem


@dataclass(frozen=True)
class Claim:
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
    """A rule that gives one variable one value, or with `is_refusal` denies it that value."""

    variable: Variable
    at: int
    is_refusal: bool = False

    @property
    def value(self) -> Value:
        return self.variable.values[self.at]

    def contradicts(self, other: "Pick") -> bool:
        """Of two on the same variable."""
        if self.is_refusal != other.is_refusal:
            return self.at == other.at
        return not self.is_refusal and self.at != other.at


class Limit(NamedTuple):
    name: str
    quantity: Linear
    sign: Literal["<=", ">="]
    amount: float


def pick_in(rule: str, model: Model) -> Pick | None:
    """By what the rule means, however it is spelt. A limit is no pick, even if it leaves one value."""
    if limit_in(rule, model):
        return None
    with suppress(InputError):
        formula = read_rule(rule, model).formula
        if len(scope := set(variables_in(formula))) == 1 and (variable := scope.pop()).values:
            holds = _truth_table(formula, variable)
            if holds.count(True) == 1:
                return Pick(variable, holds.index(True))
            if holds.count(False) == 1:
                return Pick(variable, holds.index(False), True)
    return None


def _truth_table(formula: Formula, variable: Variable) -> list[bool]:
    states = np.arange(len(variable.values))
    return list(Evaluator(len(states), lambda _: states).holds(formula).tolist())


def limit_in(rule: str, model: Model) -> Limit | None:
    """Where the rule is a name, `<=` or `>=`, and a number."""
    with suppress(InputError):
        match syntax.parse(rule):
            case Tree(data="comparison", children=[Tree(data="name") as left, "<=" | ">=" as sign, Tree() as right]):
                if (amount := _number(right)) is not None:
                    name = syntax.unquote(left.children[0])
                    return Limit(name, model.number(name), "<=" if sign == "<=" else ">=", amount)
    return None


def _number(node: syntax.Node) -> float | None:
    match node:
        case Tree(data="number"):
            return float(str(node.children[0]))
        case Tree(data="negative", children=[_, Tree(data="number") as inner]):
            return -float(str(inner.children[0]))
    return None


def claim_of(problem: Problem, rule: str) -> Claim:
    model = problem.instance.options
    assert isinstance(model, Model)
    if limit := limit_in(rule, model):
        title, unit = called(problem, limit.name), shown_unit(problem, limit.name)
        return Claim("at_most" if limit.sign == "<=" else "at_least", rule, title, None, tidy(limit.amount), unit)
    if (pick := pick_in(rule, model)) is None:
        return Claim("rule", rule)
    parts, variable = parts_list(problem.instance), pick.variable
    title = called(problem, variable.name)
    if not variable.is_boolean:
        text = value_label(problem.instance.display, variable.name, pick.value) or label(pick.value)
        return Claim("without" if pick.is_refusal else "with", rule, text, title)
    if variable in parts.owned and not pick.at:
        return Claim("without", rule, None, title)
    group, _ = parts.parts.get((variable, 1), (None, None))
    return Claim("with" if pick.at else "without", rule, title, group.label if group and group.owner else None)
