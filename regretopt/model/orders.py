"""A shop's past orders, as configurations of its model."""

from dataclasses import dataclass

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.model.configurations import Model


@dataclass(frozen=True, eq=False, repr=False)
class Orders:
    """The distinct builds that were sold. They may be incomplete, and may break the model's rules."""

    model: Model
    states: Floats
    """A row for each build and a column for each variable, with NaN where the order does not say."""
    counts: Floats
    """How often each build was sold."""
    unusable: float = 0.0
    """How many more orders the table has, which give no variable a value that the model knows."""
    notes: tuple[str, ...] = ()
    """Remarks on the table, for its owner."""

    @property
    def is_complete(self) -> Bools:
        """Whether each build gives a value to every variable."""
        return np.asarray(~np.isnan(self.states).any(axis=1))
