"""The one border between users' units and the inner ones, which are of order 1 so that one tolerance fits all.

    inner weight = weight / weight_unit        inner feature = (feature - origin) * weight_unit / unit

On a relative scale nothing changes.
"""

from dataclasses import dataclass
from typing import TypeVar

from regretopt.arrays import Floats

Amount = TypeVar("Amount", float, Floats)


@dataclass(frozen=True, eq=False)
class Normalisation:
    unit: float
    weight_unit: Floats
    origin: Floats
    """The features, in users' terms, of an option that is worst on everything."""

    def loss(self, inner: Amount) -> Amount:
        """Any difference of utility."""
        return inner * self.unit

    def inner_loss(self, loss: Amount) -> Amount:
        return loss / self.unit

    def utility(self, inner: Floats | float, inner_weights: Floats) -> Floats:
        return inner * self.unit + inner_weights @ (self.weight_unit * self.origin)

    def weights(self, inner: Floats) -> Floats:
        return inner * self.weight_unit + 0.0

    def inner_weights(self, weights: Floats) -> Floats:
        return weights / self.weight_unit

    def features(self, inner: Floats) -> Floats:
        """Measured from the worst on everything."""
        return inner * self.unit / self.weight_unit

    def inner_features(self, features: Floats) -> Floats:
        return features * self.weight_unit / self.unit
