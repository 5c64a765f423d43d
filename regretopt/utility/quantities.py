"""The raw columns that criteria read."""

from regretopt.model.names import Names, level_indices
from regretopt.model.terms import Linear, Member, indicator
from regretopt.utility.criteria import Criterion


class Quantities:
    """Each is made once: conditions in it are new variables, and a space knows a column that it has met before."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._made: dict[tuple[Criterion, str | None], Linear] = {}

    def number(self, criterion: Criterion) -> Linear:
        key = criterion, None
        return self._made[key] if key in self._made else self._made.setdefault(key, criterion.quantity(self._names))

    def level(self, criterion: Criterion, level: str) -> Linear:
        """1 for the options that have it."""
        if (criterion, level) not in self._made:
            variable = self._names.choice(criterion.name)
            self._made.setdefault((criterion, level), indicator(Member(variable, level_indices(variable, level))))
        return self._made[criterion, level]
