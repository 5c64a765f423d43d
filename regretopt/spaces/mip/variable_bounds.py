"""Derives bounds for unbounded slack and auxiliary variables, such that only dominated options are cut off.

Programs with curves, wishes or several options need finite ranges. Call a variable open if it has no bound on one side,
say the upper, and no criterion gains as it rises. Every option is weakly dominated by one in which no open variables
can be lowered, alone or together, so it is enough to bound those options:

- A variable that cannot be lowered alone is at its lower bound, or a row is tight. It is at most what that row can
  require.
- Where open variables bound each other in a cycle, as start times do, each row must have the form
  `later >= earlier + lag`. All above a gap wider than every lag could be lowered together, so there is no such gap.

A requirement or a wish can force such variables up too, so the bounds are then derived again with its rows.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regretopt.deadline import NEVER, Deadline, Share
from regretopt.errors import InputError, OutOfTimeError, listing
from regretopt.instance import Instance
from regretopt.model.bounds import Bounds, implied_bounds
from regretopt.model.configurations import Model, is_plain
from regretopt.model.terms import (
    ITSELF,
    AllOf,
    AnyOf,
    Compare,
    Constraint,
    Formula,
    Linear,
    Variable,
    compare,
    conjuncts,
    number,
    push_negation,
    variables_in,
)
from regretopt.solvers.solver import Solver
from regretopt.solvers.verification import UnboundedError
from regretopt.spaces.mip.space import MipSpace
from regretopt.spaces.optimiser.space import OptimiserModel
from regretopt.utility.criteria import Criterion

REASON = ", beyond which every option is dominated"


class NoWorstValueError(InputError):
    """A criterion can get worse without limit, and no bounds could be derived that stop it."""


@dataclass(frozen=True, eq=False)
class DominanceBound(Constraint):
    """A bound on one variable, beyond which every option is dominated."""

    variable: Variable
    reach: float
    """The bound, negated if it is a lower one, so that a greater reach is always looser."""


def with_dominance_bounds(instance: Instance, solver: Solver, deadline: Deadline = NEVER) -> Instance | None:
    """Add bounds that give every criterion a worst value. None if each has one already."""
    options = instance.options
    if not isinstance(options, Model) or isinstance(options, OptimiserModel):
        return None
    if all(_is_finite(each.span()) for each in instance.numbers.values()):
        return None
    model = replace(options, constraints=(*options.constraints, *instance.rules))
    bounds = implied_bounds(model)
    if not (unbounded := list(_unbounded_criteria(instance, model, bounds, solver, deadline))):
        return None
    for criterion, way in unbounded:
        if way in wanted_directions(instance, criterion):
            raise InputError(f"{criterion.name} has no best value: give its variables bounds")
    derived = tuple(_BoundDerivation(model, bounds, _losses(instance)).derive())
    model = replace(model, constraints=(*model.constraints, *derived))
    bounds = implied_bounds(model)
    for criterion, _ in _unbounded_criteria(instance, model, bounds, solver, deadline):
        loose = [
            v.name for v in instance.numbers[criterion.name].by_variable() if not _is_finite(bounds.get(v, (0, 0)))
        ]
        raise NoWorstValueError(
            f"{criterion.name} has no worst value, and no bound could be proven to keep every efficient option:"
            f" give bounds to {listing(loose)}"
        )
    ends = listing(cap.name.removesuffix(REASON) for cap in derived)
    notes = (
        *options.notes,
        f"so that every criterion has a worst value, options have {ends}; no efficient one is lost",
    )
    return replace(instance, options=replace(options, constraints=(*options.constraints, *derived), notes=notes))


def dominance_bounds(instance: Instance) -> list[DominanceBound]:
    """Return the bounds that were derived for an instance."""
    options = instance.options
    return (
        [each for each in options.constraints if isinstance(each, DominanceBound)] if isinstance(options, Model) else []
    )


def widened_for_rules(instance: Instance, rules: Sequence[Constraint]) -> Instance:
    """Widen the derived bounds so that they lose no efficient option, whichever of the rules must hold.

    Returns the same instance if its bounds are already wide enough.
    """
    options, old = instance.options, dominance_bounds(instance)
    if not (old and rules and isinstance(options, Model)):
        return instance
    own = tuple(each for each in options.constraints if not isinstance(each, DominanceBound))
    model = replace(options, constraints=(*own, *instance.rules))
    rows = [row for rule in rules for row in _rows_in(rule.formula)]
    new = {
        cap.variable: cap for cap in _BoundDerivation(model, implied_bounds(model), _losses(instance), rows).derive()
    }
    # The model's variables may be private to its author, so no message here names one.
    if any(cap.variable not in new for cap in old):
        raise InputError(
            f"with {rules[-1].name!r}, no bound could be proven to keep every efficient option:"
            " the model's unbounded variables need bounds"
        )
    derived = [max(cap, replace(new[cap.variable], name=f"a cap{REASON}"), key=lambda each: each.reach) for cap in old]
    return instance if derived == old else replace(instance, options=replace(options, constraints=(*own, *derived)))


def _rows_in(formula: Formula) -> Iterator[Linear]:
    """Yield each comparison that the formula may require, as an expression that is at most 0."""
    match part := push_negation(formula):
        case AllOf() | AnyOf():
            for inner in part.parts:
                yield from _rows_in(inner)
        case Compare(operator="<"):
            yield part.linear + (2 * part.linear.resolution or 1.0)
        case Compare():
            yield from [part.linear, part.linear * -1.0][: 1 + (part.operator == "==")]


def _losses(instance: Instance) -> list[Linear]:
    """Return the expressions that some user may want to be lower."""
    graded = [criterion for criterion in instance.criteria if criterion.prefer != "any"]
    return [
        instance.numbers[criterion.name] * -way
        for criterion in graded
        for way in wanted_directions(instance, criterion)
    ]


def _is_finite(ends: tuple[float, float]) -> bool:
    return math.isfinite(ends[1] - ends[0])


def wanted_directions(instance: Instance, criterion: Criterion) -> tuple[float, ...]:
    """Return the directions in which a user may want a criterion to move: 1 for up, -1 for down."""
    if criterion.prefer == "ideal" or (not instance.relative and min(criterion.weight or (0,)) < 0):
        return 1.0, -1.0
    return (-1.0,) if criterion.prefer == "low" else (1.0,)


def _unbounded_criteria(
    instance: Instance, model: Model, bounds: Bounds, solver: Solver, deadline: Deadline
) -> Iterator[tuple[Criterion, float]]:
    """Yield each criterion that is unbounded above (1) or below (-1)."""
    candidates = [
        (criterion, way)
        for criterion in instance.criteria
        if criterion.prefer != "any"
        for way, end in zip((-1.0, 1.0), instance.numbers[criterion.name].span(bounds), strict=True)
        if math.isinf(end)
    ]
    if not candidates:
        return
    space = MipSpace(model, [instance.numbers[criterion.name] * way for criterion, way in candidates], solver)
    if space.is_empty(deadline):
        return
    for candidate, direction in zip(candidates, np.eye(len(candidates)), strict=True):
        try:
            share = deadline.share(Share.VARIABLE_BOUNDS / len(candidates))
            if math.isinf(space.sums.maximise(direction, share)[1]) and space.cut_short(share):
                raise OutOfTimeError(f"the time limit was too short to find a bound on {candidate[0].name}")
        except UnboundedError:
            yield candidate


def _alone_on_their_side(amounts: dict[Variable, float]) -> list[Variable]:
    """Return the continuous variables of an equation whose coefficient is the only one of its sign."""
    rising = sum(amount > 0 for amount in amounts.values())
    return [v for v, a in amounts.items() if not v.integer and (rising if a > 0 else len(amounts) - rising) == 1]


class _BoundDerivation:
    """Derives the bounds, in topological order of the rows that force one variable above another."""

    def __init__(self, model: Model, bounds: Bounds, losses: list[Linear], rows: Sequence[Linear] = ()) -> None:
        """No loss may rise when variables are lowered, and any of the further `rows` may have to hold."""
        self.bounds, self.losses = dict(bounds), losses
        self.loose = {variable for variable, ends in bounds.items() if not _is_finite(ends)}
        self.rows = list(rows)
        """Expressions that are at most 0."""
        equations: list[Linear] = []
        for part in (part for constraint in model.constraints for part in conjuncts(constraint.formula)):
            if not isinstance(part, Compare) or part.operator == "<":
                self.loose -= set(variables_in(part))
            elif self._loose_in(part.linear) or not is_plain(part.linear):
                (equations if part.operator == "==" else self.rows).append(part.linear)
        for linear in (*self.rows, *equations, *losses):
            self.loose -= {
                v for hidden in linear.by_variable() if hidden.definition for v in variables_in(hidden.definition)
            }
        while equations:
            equations = self._eliminate(equations.pop(), equations)

    def _loose_in(self, linear: Linear) -> dict[Variable, float]:
        return {variable: amount for (variable, _), amount in linear.terms.items() if variable in self.loose and amount}

    def _eliminate(self, equation: Linear, others: list[Linear]) -> list[Linear]:
        """Substitute out a variable that an equation defines, as in `total == a + b`. Returns the other equations."""
        amounts = self._loose_in(equation)
        oriented = {v: amount if math.isinf(self.bounds[v][1]) else -amount for v, amount in amounts.items()}
        alone = _alone_on_their_side(amounts) or _alone_on_their_side(oriented)
        if len(amounts) < 2 or not alone:
            self.rows += [equation, equation * -1.0]
            return others
        variable = alone[0]
        atom = (variable, ITSELF)
        definition = Linear({a: c for a, c in equation.terms.items() if a != atom}, equation.constant)
        definition *= -1 / amounts[variable]

        def replaced(linear: Linear) -> Linear:
            if atom not in linear.terms:
                return linear
            rest = Linear({a: c for a, c in linear.terms.items() if a != atom}, linear.constant)
            return rest + definition * linear.terms[atom]

        own = [
            (definition - end) * way for way, end in ((-1, variable.lower), (1, variable.upper)) if math.isfinite(end)
        ]
        self.rows, self.losses = [*map(replaced, self.rows), *own], list(map(replaced, self.losses))
        self.loose.remove(variable)
        return list(map(replaced, others))

    def derive(self) -> Iterator[DominanceBound]:
        import networkx as nx

        ways = {v: 1.0 if math.isinf(high) else -1.0 for v, (_, high) in self.bounds.items() if v in self.loose}
        wanted = {v for loss in self.losses for v, amount in self._loose_in(loss).items() if amount * ways[v] < 0}
        self.ways = {v: way for v, way in ways.items() if v not in wanted and math.isfinite(self._floor(v, way))}
        forcing_rows, graph = defaultdict[Variable, list[Linear]](list), nx.DiGraph()
        graph.add_nodes_from(self.ways)
        for at, row in enumerate(self.rows):
            for variable, amount in self._open_in(row).items():
                graph.add_edge(*((variable, at) if amount > 0 else (at, variable)))
                forcing_rows[variable] += [row] * (amount < 0)
        groups, found = nx.condensation(graph), {}
        for node in nx.topological_sort(groups):
            group = {member for member in groups.nodes[node]["members"] if isinstance(member, Variable)}
            if group and math.isfinite(cap := self._group_bound(group, forcing_rows)):
                for variable in group:
                    way = self.ways[variable]
                    found[variable] = way * (math.ceil(cap) if variable.integer else cap)
                    ends = way * self._floor(variable, way), found[variable]
                    self.bounds[variable] = min(ends), max(ends)
        for variable in filter(found.__contains__, self.ways):
            operator, end = "<=" if self.ways[variable] > 0 else ">=", float(found[variable])
            name = f"{variable.name} {operator} {end + 0.0:.6g}{REASON}"
            yield DominanceBound(name, compare(number(variable), operator, end), variable, self.ways[variable] * end)

    def _floor(self, variable: Variable, way: float) -> float:
        return way * self.bounds[variable][way < 0]

    def _open_in(self, row: Linear) -> dict[Variable, float]:
        """Return a row's coefficients on the open variables, negated for those that are open downwards."""
        return {v: amount * self.ways[v] for v, amount in self._loose_in(row).items() if v in self.ways}

    def _group_bound(self, group: set[Variable], forcing_rows: dict[Variable, list[Linear]]) -> float:
        """Bound a strongly connected group of variables, once all that it depends on are bounded. May be infinite."""
        base, lag = max(self._floor(variable, self.ways[variable]) for variable in group), 0.0
        step = float(any(variable.integer for variable in group))
        for variable in group:
            for row in forcing_rows[variable]:
                inside = {v: amount for v, amount in self._open_in(row).items() if v in group}
                size = -inside.pop(variable)
                if list(inside.values()) not in ([], [size]):
                    return math.inf
                outside = Linear({a: c for a, c in row.terms.items() if a[0] not in group}, row.constant)
                demand = outside.span(self.bounds)[1] / size
                base, lag = (base, max(lag, demand)) if inside else (max(base, demand), lag)
        return base + (len(group) - 1) * (lag + step) + step * (len(group) > 1)
