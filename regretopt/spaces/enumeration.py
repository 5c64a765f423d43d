"""Lists every configuration of a small model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.model.configurations import Model
from regretopt.model.evaluation import Evaluator
from regretopt.model.options import Option
from regretopt.model.terms import Formula, Variable, variables_in

MOST_CONFIGURATIONS = 200_000
BYTES_A_CELL = 50
"""Counting the copies made on the way."""


@dataclass(frozen=True, eq=False)
class Enumeration:
    """Configurations as the rows of a table, with the same methods as a catalog."""

    model: Model
    states: Ints | Floats

    def __len__(self) -> int:
        return len(self.states)

    def evaluator(self, rows: Ints) -> Evaluator:
        return self.model.evaluator(self.states[rows])

    def option(self, row: int) -> Option:
        return self.model.option(self.states[row])

    def row_of(self, option_id: str) -> int | None:
        state = self.model.state_of(option_id)
        return None if state is None else self.row_at(state)

    def row_at(self, state: Floats) -> int | None:
        rows = np.flatnonzero((self.states == state).all(axis=1)).tolist()
        return rows[0] if rows else None


def enumerate_model(model: Model, memory_bytes: float, deadline: Deadline = NEVER) -> Enumeration | None:
    """Extends partial configurations one variable at a time. None if they become too many, or time runs out."""
    due: defaultdict[int, list[Formula]] = defaultdict(list)
    for constraint in model.constraints:
        due[max((model.position[v] for v in variables_in(constraint.formula)), default=0)].append(constraint.formula)
    states: np.ndarray = np.zeros((1, 0), np.int32)
    for at, variable in enumerate(model.variables):
        if (values := _states_of(variable)) is None:
            return None
        size = len(states) * len(values)
        if size > MOST_CONFIGURATIONS or size * len(model.variables) * BYTES_A_CELL > memory_bytes or deadline.expired:
            return None
        domain = np.array(values, float if variable.is_fixed else np.int32)
        states = np.column_stack([np.repeat(states, len(domain), axis=0), np.tile(domain, len(states))])
        for formula in due[at]:
            states = states[model.evaluator(states).holds(formula)]
        if not len(states):
            return Enumeration(model, np.zeros((0, len(model.variables)), np.int32))
    return Enumeration(model, states)


def _states_of(variable: Variable) -> Sequence[float] | None:
    """None if they cannot be listed."""
    if variable.values:
        return range(len(variable.values))
    if variable.is_fixed:
        return [variable.lower]
    is_modest = variable.integer and -(2**31) < variable.lower <= variable.upper < 2**31
    return range(int(variable.lower), int(variable.upper) + 1) if is_modest else None
