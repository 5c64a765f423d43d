"""Makes configurations easier to compare, without changing their value on any criterion.

Choices that no criterion depends on are made the same across the options, and optional parts are left out.
With past orders, those choices are the likeliest instead.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.model.configurations import Model
from regretopt.model.terms import Atom, Constraint, Linear, Member, Variable, compare, number, variables_in
from regretopt.spaces.base import Capability, Point, Space
from regretopt.spaces.orders.base import OrderDistribution


class Aligner:
    """Finds, for each configuration, the equally good one that is most like the others."""

    def __init__(self, model: Model, quantities: Sequence[Linear], orders: OrderDistribution | None = None) -> None:
        self._model, self._quantities, self._orders = model, quantities, orders
        noted: dict[Variable, list[list[object]]] = {}

        def note(variable: Variable, effects: Iterable[tuple[int, object]]) -> None:
            if variable not in noted:
                noted[variable] = [[] for _ in variable.values]
            for at, effect in effects:
                noted[variable][at].append(effect)

        for column, quantity in enumerate(quantities):
            for variable, parts in quantity.by_variable().items():
                if variable.definition is None and variable.values:
                    note(variable, ((at, (column, part)) for at, part in parts.items() if part))
                else:
                    for inner in variables_in(number(variable)):
                        note(inner, enumerate(range(len(inner.values))))
        effects = {variable: list(map(tuple, own)) for variable, own in noted.items()}
        self._loose = [v for v in model.variables if v.values and len(set(effects.get(v, [()]))) < len(v.values)]
        self._alike = {variable: _same_effect(variable, own) for variable, own in effects.items()}
        """For each value of a variable, the constraint that it takes one which adds the same to the quantities."""

    def aligned(self, space: Space, points: Sequence[Point], deadline: Deadline) -> list[Point]:
        """Return options that have the same quantities as these and share as many choices as possible."""
        if (not self._loose and self._orders is None) or deadline.expired:
            return list(points)
        states = [space.state(point) for point in points]
        equivalents = []
        for point, state in zip(points, states, strict=True):
            equivalents.append(self.equivalents(space, state, deadline))
            if deadline.expired or not equivalents[-1].admitted([point]):
                return list(points)
        if self._orders is None:
            self._match(states, equivalents, deadline)
        else:
            for at, own in enumerate(equivalents):
                if not deadline.expired:
                    states[at] = own.state(self._orders.likeliest_beside(own, states[:at], deadline))
                if self._quantities and not deadline.expired:  # other parts may add up to the same totals
                    states[at] = self._orders.likeliest_tie(space, states[at], states[:at], self._quantities, deadline)
        aligned = [space.at(state) for state in states]
        # Two members with equal features would become one.
        return [point for point in aligned if point] if len(set(aligned) - {None}) == len(points) else list(points)

    def equivalents(self, space: Space, state: Floats, deadline: Deadline) -> Space:
        """Return the options whose every variable adds the same to the quantities as in this state."""
        return space.restricted(self._same_values(state), deadline)

    def _match(self, states: list[Floats], equivalents: Sequence[Space], deadline: Deadline) -> None:
        """Replace each state by the one of its equivalents that is most like the other states."""
        # The first pass minimises the first option's parts and matches the others to it. The second matches each to
        # all.
        for turn, at in enumerate([*range(len(states))] * (2 if len(states) > 1 else 1)):
            others = [other for other in range(min(turn, len(states))) if other != at]
            if not deadline.expired:
                agreement = self._agreement(
                    states[at], [(states[other], equivalents[other]) for other in others], deadline
                )
                scored = equivalents[at].measured([agreement])
                states[at] = scored.state(scored.best(np.ones((1, 1)), deadline).points[0])

    def _same_values(self, state: Floats) -> list[Constraint]:
        """Return constraints that keep every quantity at its value in this state."""
        own, position = state.tolist(), self._model.position
        return [
            alike[int(own[position[v]])] if v.values else Constraint(v.name, compare(number(v), "==", own[position[v]]))
            for v, alike in self._alike.items()
        ]

    def _agreement(self, own: Floats, others: Sequence[tuple[Floats, Space]], deadline: Deadline) -> Linear:
        """Build the objective: 1 for each value shared with another option, and a fraction for each part left out.

        A value that another option can never share costs 1, which moves both towards a value that they can share.
        """
        terms = defaultdict(float, {(variable, 0): 0.5 / len(self._loose) for variable in self._loose})
        for state, equivalents in others:
            mine, theirs = ({v: int(each[self._model.position[v]]) for v in self._loose} for each in (own, state))
            for atom in theirs.items():
                terms[atom] += 1.0
            for atom in self._infeasible_values(
                [(v, at) for v, at in mine.items() if at != theirs[v]], equivalents, deadline
            ):
                terms[atom] -= 1.0
        return Linear(dict(terms))

    def _infeasible_values(self, values: list[Atom], space: Space, deadline: Deadline) -> list[Atom]:
        """Return those of the values that no option has. Each solve rules out as many as it can."""
        if Capability.COUNTING in space.capabilities:  # a circuit gives every variable's values in one pass
            return [(v, at) for v, at in values if at not in space.possible(v, deadline)]
        while values and not deadline.expired:
            scored = space.measured([Linear(dict.fromkeys(values, 1.0))])
            state = scored.state(scored.best(np.ones((1, 1)), deadline).points[0])
            if (left := [(v, at) for v, at in values if state[self._model.position[v]] != at]) == values:
                return values
            values = left
        return []


def _same_effect(variable: Variable, effects: Sequence[Hashable]) -> list[Constraint]:
    """Return, for each value of a variable, the constraint that allows only the values with the same effect."""
    groups = defaultdict[Hashable, set[int]](set)
    for at, effect in enumerate(effects):
        groups[effect].add(at)
    rules = {effect: Constraint(variable.name, Member(variable, frozenset(group))) for effect, group in groups.items()}
    return [rules[effect] for effect in effects]
