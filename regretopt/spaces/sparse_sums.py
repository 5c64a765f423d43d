"""Many sums over many variables as one sparse product, with the meaning that `Evaluator` gives them."""

from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.model.configurations import Model
from regretopt.model.evaluation import comparison_slack, rounding_slack
from regretopt.model.terms import ITSELF, Atom, Compare, Formula, Linear, conjuncts


def is_plain(linear: Linear) -> bool:
    """Whether it reads no hidden variable."""
    return all(variable.definition is None for variable, _ in linear.terms)


class SparseSums:
    def __init__(self, model: Model, linears: Sequence[Linear]) -> None:
        """They must be plain."""
        from scipy.sparse import csr_array

        atoms: dict[Atom, int] = {}
        columns = [atoms.setdefault(atom, len(atoms)) for linear in linears for atom in linear.terms]
        coefficients = [coefficient for linear in linears for coefficient in linear.terms.values()]
        starts = np.cumsum([0, *(len(linear.terms) for linear in linears)])
        self._matrix = csr_array((coefficients, columns, starts), (len(linears), len(atoms)), float)
        self._sizes = abs(self._matrix)
        self._places = np.array([model.position[variable] for variable, _ in atoms], int)
        self._indices = np.array([index for _, index in atoms], int)
        self._constants = np.array([linear.constant for linear in linears], float)

    def with_magnitudes(self, states: Floats) -> tuple[Floats, Floats]:
        """Each (options, sums): the values, and the sums of their terms' sizes."""
        taken = states[:, self._places]
        atoms = np.where(self._indices == ITSELF, taken, taken == self._indices).T
        magnitudes = (self._sizes @ np.abs(atoms)).T + np.abs(self._constants)
        return (self._matrix @ atoms).T + self._constants, magnitudes

    def values(self, states: Floats) -> Floats:
        values, magnitudes = self.with_magnitudes(states)
        return np.where(np.abs(values) <= rounding_slack(magnitudes), 0.0, values)


class SparseRules:
    """A model's constraints, with the plain comparisons among them checked at once."""

    def __init__(self, model: Model) -> None:
        self._model, self._others, rows = model, list[Formula](), list[Compare]()
        for part in (part for constraint in model.constraints for part in conjuncts(constraint.formula)):
            if isinstance(part, Compare) and is_plain(part.linear):
                rows.append(part)
            else:
                self._others.append(part)
        self._sums = SparseSums(model, [row.linear for row in rows])
        self._resolutions = np.array([row.linear.resolution for row in rows])
        self._equal, self._strict = (np.array([row.operator == each for row in rows], bool) for each in ("==", "<"))

    def hold(self, states: Floats) -> Bools:
        values, magnitudes = self._sums.with_magnitudes(states)
        values, slack = np.where(self._equal, np.abs(values), values), comparison_slack(magnitudes, self._resolutions)
        holding: Bools = np.all(np.where(self._strict, values < -slack, values <= slack), axis=1)
        evaluator = self._model.evaluator(states)
        for formula in self._others:
            holding &= evaluator.holds(formula)
        return holding
