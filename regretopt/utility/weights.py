"""Builds the weight polytope from criteria's bounds and `known` lines."""

from collections.abc import Iterator, Sequence

import numpy as np

from regretopt.errors import InfeasibleError, InputError, located
from regretopt.model.conflicts import minimal_conflict
from regretopt.model.names import Names, resolve
from regretopt.model.rules.binding import read_rule
from regretopt.model.terms import ITSELF, AllOf, Compare, Formula, Linear, Variable
from regretopt.solvers.lp import some_point
from regretopt.utility.polytope import Cut, Polytope, Taste
from regretopt.utility.scale import Scale


class _WeightNames(Names):
    """A parameter's name is its weight, and a criterion's name is its total weight."""

    def __init__(self, scale: Scale) -> None:
        self.variables = [Variable(name) for name in scale.names]
        self._parts = {name: [at] for at, name in enumerate(scale.names)}
        self._parts |= {
            c.name: np.flatnonzero(row).tolist() for c, row in zip(scale.criteria, scale.shares, strict=True)
        }

    def number(self, name: str) -> Linear:
        parts = self._parts[resolve("criterion", name, self._parts)]
        return Linear({(self.variables[at], ITSELF): 1.0 for at in parts})

    def choice(self, name: str) -> Variable:
        raise InputError("weights are numbers: compare them, as in price >= 2 * mass")

    def truth(self, name: str) -> Formula:
        raise InputError("weights are numbers: compare them, as in price >= 2 * mass")

    def is_numeric(self, name: str) -> bool:
        return True


def read_relation(text: str, scale: Scale) -> Cut:
    """`<` is read as `<=`: bounds hold on the closed polytope."""
    names = _WeightNames(scale)
    position = {variable: at for at, variable in enumerate(names.variables)}
    rule = read_rule(text, names)
    rows, limits = [], []
    with located(f"rule {text!r}"):
        for linear in _half_spaces(rule.formula):
            rows.append(np.zeros(len(position)))
            limits.append(-linear.constant)
            for (variable, _), coefficient in linear.terms.items():
                if variable not in position:
                    raise InputError("a relation between weights must be linear")
                rows[-1][position[variable]] = coefficient
    return Cut.of(np.reshape(rows, (-1, len(position))) * scale.weight_unit, np.array(limits), text)


def _half_spaces(formula: Formula) -> Iterator[Linear]:
    if isinstance(formula, AllOf):
        for part in formula.parts:
            yield from _half_spaces(part)
    elif isinstance(formula, Compare):
        yield from [formula.linear, formula.linear * -1.0] if formula.operator == "==" else [formula.linear]
    else:
        raise InputError("a relation between weights can use only ==, <=, >= and 'and'")


def weight_polytope(scale: Scale, known: Sequence[str]) -> Polytope:
    d = len(scale.parameters)
    lower, upper, simplex = np.zeros(d), np.ones(d), np.zeros(d, bool)
    tastes, stated = [], []
    for at, (criterion, axis, share) in enumerate(zip(scale.criteria, scale.axes, scale.shares, strict=True)):
        own = np.array([parameter.criterion == at for parameter in scale.parameters])
        if scale.relative and axis.is_constant:
            upper[own] = 0
            continue
        simplex[share] = scale.relative
        if axis.levels:
            tastes.append(Taste(int(share.argmax()), np.flatnonzero(own & ~share)))
        if criterion.weight is None:
            continue
        if criterion.weight[0] < 0 and (scale.relative or own.sum() > 1):
            raise InputError(f"criteria.{criterion.name}: this weight cannot be negative")
        low, high = np.array(criterion.weight) / scale.weight_unit[share][0]
        if scale.relative or share.sum() > 1:
            name = f"{criterion.name}: weight = {list(criterion.weight)}"
            stated.append(Cut.of(np.array([share, -1.0 * share]), np.array([high, -low]), name))
        else:
            lower[share], upper[share] = low, high
    with located("weights.known"):
        stated += [read_relation(text, scale) for text in known]
    return narrowed(Polytope.box(lower, upper, simplex, tastes), stated)


def narrowed(polytope: Polytope, cuts: Sequence[Cut]) -> Polytope:
    """The polytope within all the cuts, which must leave something."""
    if cuts and some_point(polytope.cut(*cuts)) is None:
        conflict = minimal_conflict(cuts, lambda some: some_point(polytope.cut(*some)) is not None)
        given = "are non-negative, sum to 1" if polytope.simplex.any() else "lie within their bounds"
        raise InfeasibleError(f"no weights {given} and satisfy:", [cut.name for cut in conflict])
    return polytope.cut(*cuts)
