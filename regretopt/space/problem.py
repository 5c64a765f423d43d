"""A loaded problem: its feasible options on a fixed scale, and the weights that are possible."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InfeasibleError, InputError
from regretopt.mip.solver import Solver
from regretopt.problem.catalog import Catalog
from regretopt.problem.conflicts import minimal_conflict
from regretopt.problem.criteria import Criterion
from regretopt.problem.instance import Instance
from regretopt.problem.model import Model, tidy
from regretopt.problem.names import Option
from regretopt.problem.polytope import Polytope
from regretopt.problem.terms import Constraint, Feature, Linear, Value, Variable
from regretopt.space.base import Point, Space
from regretopt.space.enumeration import enumerate_model
from regretopt.space.listed import ListedSpace, Signs
from regretopt.space.mip import MipSpace
from regretopt.space.scale import Scale
from regretopt.space.weights import weight_polytope


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """Immutable, so any number of solves and interviews can share one."""

    instance: Instance
    scale: Scale
    space: Space
    weights: Polytope
    load_seconds: float = 0.0

    @classmethod
    def of(cls, instance: Instance) -> Problem:
        space = _feasible_space(instance)
        return cls._measured(
            instance, Scale.observe(instance.criteria, instance.relative, instance.options, space), space
        )

    @classmethod
    def _measured(cls, instance: Instance, scale: Scale, space: Space) -> Problem:
        weights = weight_polytope(scale, instance.known)
        problem = cls(instance, scale, space.measured(scale.features(instance.options)), weights)
        if isinstance(problem.space, ListedSpace):
            problem.space.front(problem.signs)
        return problem

    def on_scale(self, scale: Scale) -> Problem:
        """The same options on the scale that an interview or a prior was saved with."""
        scale = scale.with_levels_of(self.scale)
        return self if scale == self.scale else self._measured(self.instance, scale, self.space)

    def __repr__(self) -> str:
        return f"<Problem {self.name!r} with {len(self.scale.criteria)} criteria>"

    @property
    def name(self) -> str:
        return self.instance.name

    @property
    def parameters(self) -> list[str]:
        """The names of the unknown weights."""
        return self.scale.names

    @cached_property
    def notes(self) -> list[str]:
        """What the author of the instance should know."""
        axes = zip(self.scale.criteria, self.scale.axes, strict=True)
        constant = [f"{c.name} is the same for every option, so it decides nothing" for c, a in axes if a.is_constant]
        return [*self.instance.options.notes, *constant]

    @property
    def signs(self) -> Signs:
        return self.weights.upper > 0, self.weights.lower < 0

    def unit_of(self, criterion: Criterion) -> str | None:
        """As stated, or else as its column's cells have it."""
        options = self.instance.options
        if criterion.unit or criterion.value or not isinstance(options, Catalog):
            return criterion.unit
        return options.column(criterion.name).quantities.unit or None

    def require_criteria(self) -> None:
        if not self.scale.criteria:
            raise InputError(f"{self.name} has no [criteria], so no option is better than another")

    def point(self, option_id: str) -> Point:
        point = self.space.find(option_id)
        if point is None:
            raise InputError(f"no option that satisfies the rules has the id {option_id!r}")
        return point

    def adopted(self, space: Space, points: Sequence[Point]) -> list[Point]:
        """Points of another form of this problem's space, as its own."""
        return list(points) if space is self.space else [self.point(space.option(point).id) for point in points]

    def values_in(self, space: Space, name: str) -> list[Value]:
        """The values of an attribute or column that some option of a narrowed space has."""
        options = self.instance.options
        variable = options.choice(name)
        values = [variable.values[at] for at in space.possible(variable)]
        if not isinstance(options, Catalog) or not options.is_numeric(name):
            return values
        assert isinstance(space, ListedSpace)
        return [tidy(value) for value in np.unique(options.column(name).numbers()[space.rows]) if not np.isnan(value)]

    def mip_space(self, solver: Solver, signs: Signs | None = None) -> MipSpace:
        """The same options as a MIP. A catalog becomes one choice among its undominated rows."""
        options = self.instance.options
        if isinstance(options, Model):
            return MipSpace(options, self.space.features, solver).restricted(self.instance.rules)
        assert isinstance(self.space, ListedSpace)
        front = self.space.front(signs or self.signs)
        row = Variable("row", tuple(options.ids[at] for at in self.space.rows[front]))
        columns = [{(row, at): v for at, v in enumerate(column.tolist()) if v} for column in self.space.matrix[front].T]
        return MipSpace(_RowChoice((row,), catalog=options), [Feature(Linear(terms)) for terms in columns], solver)

    @cached_property
    def money_slopes(self) -> Floats:
        """(segments, d): times the weights, the inner utility of one unit of money on each stretch of its scale."""
        slopes = np.diag([abs(feature.slope) * bool(feature.linear.terms) for feature in self.space.features])
        return slopes[[self.scale.criteria[parameter.criterion].money for parameter in self.scale.parameters]]


@dataclass(frozen=True, eq=False)
class _RowChoice(Model):
    catalog: Catalog | None = None

    def option(self, state: np.ndarray) -> Option:
        assert self.catalog is not None
        return self.catalog.option(self.catalog.row_of(str(self.variables[0].values[int(state[0])])) or 0)


def _feasible_space(instance: Instance) -> Space:
    options = instance.options
    if isinstance(options, Catalog):
        space: Space = ListedSpace(options).restricted(instance.rules)
    else:
        model = replace(options, constraints=(*options.constraints, *instance.rules))
        listed = enumerate_model(model)
        space = MipSpace(model) if listed is None else ListedSpace(listed)
    if space.is_empty():
        raise no_option_error(instance, ())
    return space


def no_option_error(instance: Instance, requirements: Sequence[Constraint]) -> InfeasibleError:
    """Names a minimal set of rules that leaves no option."""
    options, rules = instance.options, [*requirements, *instance.rules]
    if isinstance(options, Catalog):
        everything: Space = ListedSpace(options)
    else:
        everything = MipSpace(replace(options, constraints=()))
        rules += options.constraints
    conflict = minimal_conflict(rules, lambda some: not everything.restricted(some).is_empty())
    message = "no option satisfies " + ("this rule:" if len(conflict) == 1 else "these rules together:")
    return InfeasibleError(message, [rule.name for rule in conflict])
