"""Builds the initial polytope of weights from the criteria's bounds and the `known` relations."""

from collections.abc import Iterator

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError, located
from regretopt.model.names import Names, resolve
from regretopt.model.rules.binding import read_rule
from regretopt.model.terms import ITSELF, AllOf, Compare, Formula, Linear, Variable
from regretopt.utility.polytope import Cut, PartWorths, Polytope
from regretopt.utility.scale import Scale


class _WeightNames(Names):
    """Resolves names in a relation: a parameter's name is its weight, and a criterion's name is its total weight."""

    def __init__(self, scale: Scale) -> None:
        self.variables = [Variable(name) for name in scale.names]
        self._forms = scale.forms

    def number(self, name: str) -> Linear:
        form = self._forms[resolve("criterion", name, self._forms)]
        return Linear({(self.variables[at], ITSELF): 1.0 for at in np.flatnonzero(form)})

    def choice(self, name: str) -> Variable:
        raise InputError("weights are numbers: compare them, as in price >= 2 * mass")

    def truth(self, name: str) -> Formula:
        raise InputError("weights are numbers: compare them, as in price >= 2 * mass")

    def is_numeric(self, name: str) -> bool:
        return True


def read_relation(text: str, scale: Scale) -> Cut:
    """Parse a linear relation between weights into a cut. `<` is read as `<=`, since bounds use the closed polytope."""
    rows, limits = relation_rows(text, scale)
    return scale.among_stated(Cut.of(scale.border.weights(rows), limits, text))


def relation_rows(text: str, scale: Scale) -> tuple[Floats, Floats]:
    """Parse a linear relation into rows @ w <= limits, with the weights in users' units."""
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
    return np.reshape(rows, (-1, len(position))), np.array(limits)


def _half_spaces(formula: Formula) -> Iterator[Linear]:
    if isinstance(formula, AllOf):
        for part in formula.parts:
            yield from _half_spaces(part)
    elif isinstance(formula, Compare):
        yield from [formula.linear, formula.linear * -1.0] if formula.operator == "==" else [formula.linear]
    else:
        raise InputError("a relation between weights can use only ==, <=, >= and 'and'")


def weight_bounds(scale: Scale) -> tuple[Polytope, list[Cut]]:
    """Return the polytope that the value functions allow, and cuts for the stated bounds that its box cannot hold."""
    d = len(scale.parameters)
    is_proven = np.array([term.is_proven for term in scale.parameters], bool)
    lower, upper, simplex = np.zeros(d), is_proven.astype(float), np.zeros(d, bool)
    tastes, stated = [], []
    for at, (criterion, own, share) in enumerate(zip(scale.criteria, scale.slices, scale.shares, strict=True)):
        if not scale.counts[at]:
            upper[own] = 0
            continue
        simplex[share & is_proven] = scale.relative
        if len(worths := np.flatnonzero((scale.owners == at) & ~share)):
            tastes.append(PartWorths(own.start, worths))
        if criterion.weight is None:
            continue
        if criterion.weight[0] < 0 and (scale.relative or own.stop - own.start > 1):
            raise InputError(f"criteria.{criterion.name}: this weight cannot be negative")
        low, high = criterion.weight if scale.relative else scale.weight_bounds[at]
        if scale.relative or share.sum() > 1:
            name = f"{criterion.name}: weight = {list(criterion.weight)}"
            stated.append(scale.among_stated(Cut.of(np.array([share, -1.0 * share]), np.array([high, -low]), name)))
        else:
            lower[share], upper[share] = low, high
    return Polytope.box(lower, upper, simplex, tastes), stated
