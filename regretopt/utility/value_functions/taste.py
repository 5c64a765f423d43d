"""A matter of taste: each level has an unknown worth between 0 and the criterion's weight."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.model.names import fold
from regretopt.model.terms import Linear
from regretopt.utility.axis import Axis
from regretopt.utility.basis import FLAT, Polyline
from regretopt.utility.criteria import Criterion
from regretopt.utility.quantities import Quantities
from regretopt.utility.value_functions.base import Term, ValueFunction

HAS_LEVEL = Polyline((0.0, 1.0), (0.0, 1.0))
COMMON_ODDS = 0.55
"""With this much of the logarithm of its frequency, a level is the favourite about as often as it occurs."""
KEENNESS = 0.7
"""The logarithm of the median rate at which worths fall behind the favourite's."""
STATED_LEAD = 0.5


class Taste(ValueFunction):
    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return criterion.prefer == "any"

    @property
    def levels(self) -> tuple[str, ...]:
        return self.axis.levels or ()

    def terms(self) -> list[Term]:
        """The favourite, once it is stated, is worth the whole weight."""
        name, favourite = self.criterion.name, self._favourite
        worths = [
            Term(f"{name}[{level}]", FLAT if at == favourite else HAS_LEVEL, at, "worth")
            for at, level in enumerate(self.levels)
        ]
        return [Term(name, FLAT) if favourite is None else Term(name, HAS_LEVEL, favourite), *worths]

    @property
    def _favourite(self) -> int | None:
        stated = self.axis.favourite
        return None if stated is None else list(map(fold, self.levels)).index(fold(stated))

    def quantities(self, source: Quantities) -> list[Linear]:
        return [source.level(self.criterion, level) for level in self.levels]

    def raw(self, value: float | str | None) -> list[float]:
        taken = None if value is None else fold(value)
        return [float(fold(level) == taken) for level in self.levels]

    def profile(self, normals: Floats) -> Floats:
        """Each worth is uniform; or, where people have favourites, the others fall short of one by much or little."""
        if not self.axis.is_curved:
            from scipy.special import ndtr

            profile = ndtr(normals)
        else:
            scores = normals + np.append(0, COMMON_ODDS * np.log(np.array(self.axis.level_shares) + 1e-3))[:, None]
            top = scores[1:].max(axis=0) + (0 if self._favourite is None else STATED_LEAD)
            profile = np.exp(np.minimum(scores - top, 0) * np.exp(KEENNESS + normals[0]))
        profile[0] = 1
        return profile
