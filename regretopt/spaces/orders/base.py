"""The interface of a distribution over valid builds that is learned from past orders."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.model.configurations import Model
from regretopt.model.orders import Orders
from regretopt.model.terms import Linear, Variable
from regretopt.spaces.base import Point, Space


class OrderDistribution(ABC):
    """Says which builds are likely. It is immutable, so threads can share it.

    Each query takes a space, which is the problem's feasible set or a restriction of it, and must not be empty.
    """

    def __init__(self, orders: Orders) -> None:
        self.orders, self.model = orders, orders.model

    @abstractmethod
    def likeliest(self, space: Space, deadline: Deadline = NEVER) -> Point:
        """Return the likeliest option of the space. It is valid even if time runs out."""

    def likeliest_beside(self, space: Space, others: Sequence[Floats], deadline: Deadline = NEVER) -> Point:
        """Return a likely option of the space that is easy to compare with these states, since it is much like them."""
        return nearest_valid(self.model, space, others[0], deadline) if others else self.likeliest(space, deadline)

    def likeliest_tie(
        self, space: Space, state: Floats, others: Sequence[Floats], quantities: Sequence[Linear], deadline: Deadline
    ) -> Floats:
        """Return a state of the space that ties with this one on the quantities, and is likelier beside the others.

        It is the given state if none is found.
        """
        return state

    @cached_property
    def is_unseen(self) -> Bools:
        """Whether each variable of the model is missing from every order."""
        return np.asarray(np.isnan(self.orders.states).all(axis=0))

    @abstractmethod
    def chances(self, space: Space, deadline: Deadline = NEVER) -> dict[Variable, Floats]:
        """Return the probability of each value of each categorical variable. It is 0 only for an impossible value."""


def agreement(model: Model, state: Floats) -> Linear:
    """Return the expression that counts the categorical variables which have their value in this state."""
    pairs = zip(model.variables, state.tolist(), strict=True)
    return Linear({(variable, int(at)): 1.0 for variable, at in pairs if variable.values and not np.isnan(at)})


def nearest_valid(model: Model, space: Space, state: Floats, deadline: Deadline = NEVER) -> Point:
    """Return the option of the space that agrees with a state on the most variables. NaN agrees with nothing."""
    if not np.isnan(state).any() and (point := space.at(state)) is not None:
        return point
    measured = space.measured([agreement(model, state)])
    point = space.at(measured.state(measured.best(np.ones((1, 1)), deadline).points[0]))
    assert point is not None
    return point
