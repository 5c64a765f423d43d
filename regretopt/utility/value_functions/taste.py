"""A matter of taste: each level has an unknown worth between 0 and the criterion's weight."""

from regretopt.arrays import Floats
from regretopt.model.names import fold
from regretopt.model.terms import Linear
from regretopt.utility.axis import Axis
from regretopt.utility.basis import FLAT, Polyline
from regretopt.utility.criteria import Criterion
from regretopt.utility.quantities import Quantities
from regretopt.utility.value_functions.base import Term, ValueFunction

HAS_LEVEL = Polyline((0.0, 1.0), (0.0, 1.0))


class Taste(ValueFunction):
    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return criterion.prefer == "any"

    @property
    def levels(self) -> tuple[str, ...]:
        return self.axis.levels or ()

    def terms(self) -> list[Term]:
        name = self.criterion.name
        worths = [Term(f"{name}[{level}]", HAS_LEVEL, at, "worth") for at, level in enumerate(self.levels)]
        return [Term(name, FLAT), *worths]

    def quantities(self, source: Quantities) -> list[Linear]:
        return [source.level(self.criterion, level) for level in self.levels]

    def raw(self, value: float | str | None) -> list[float]:
        taken = None if value is None else fold(value)
        return [float(fold(level) == taken) for level in self.levels]

    def profile(self, normals: Floats) -> Floats:
        """Each worth is uniform."""
        from scipy.special import ndtr

        profile = ndtr(normals)
        profile[0] = 1
        return profile
