"""The interface of a distribution over valid builds that is learned from past orders."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.model.configurations import Model
from regretopt.model.orders import Orders
from regretopt.model.terms import Linear, Variable, compare, indicator, number, total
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
    """Return the expression that counts the variables with finitely many values which have their value in a state."""
    known = [(v, at) for v, at in zip(model.variables, state.tolist(), strict=True) if not np.isnan(at)]
    integers = [
        indicator(compare(number(v), "==", at)) for v, at in known if v.integer and v.is_finite and not v.values
    ]
    return total([Linear({(v, int(at)): 1.0 for v, at in known if v.values}), *integers])


def nearest_valid(
    model: Model, space: Space, state: Floats, deadline: Deadline = NEVER, tie_break: Linear = Linear()
) -> Point:
    """Return the option of the space that agrees with a state on the most variables. NaN agrees with nothing.

    Among those it maximises `tie_break`, which must vary by less than 1. The values of variables that have infinitely
    many are kept if they all still fit.
    """
    if not np.isnan(state).any() and (point := space.at(state)) is not None:
        return point
    measured = space.measured([agreement(model, state) + tie_break])
    found = measured.state(measured.best(np.ones((1, 1)), deadline).points[0])
    is_kept = ~np.isnan(state) & ~np.array([variable.is_finite for variable in model.variables])
    point = space.at(np.where(is_kept, state, found)) or space.at(found)
    assert point is not None
    return point
