"""Every criterion with its axis and its value function, and the parameters that they expand to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError
from regretopt.model.terms import Linear
from regretopt.utility.axis import Axis
from regretopt.utility.basis import FLAT, Basis, Polyline
from regretopt.utility.criteria import Criterion
from regretopt.utility.normalisation import Normalisation
from regretopt.utility.quantities import Quantities
from regretopt.utility.value_functions import value_function
from regretopt.utility.value_functions.base import Term, ValueFunction


@dataclass(frozen=True)
class Scale:
    criteria: tuple[Criterion, ...]
    axes: tuple[Axis, ...]
    relative: bool

    @cached_property
    def functions(self) -> tuple[ValueFunction, ...]:
        return tuple(map(value_function, self.criteria, self.axes))

    @cached_property
    def _terms(self) -> list[list[Term]]:
        terms = [function.terms() for function in self.functions]
        limits.at_most(sum(map(len, terms)), limits.PARAMETERS, "parameters")
        if len({term.name for own in terms for term in own}) < sum(map(len, terms)):
            raise InputError("criteria: two parameters have the same name")
        return terms

    @cached_property
    def parameters(self) -> tuple[Term, ...]:
        return tuple(term for own in self._terms for term in own)

    @cached_property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @cached_property
    def slices(self) -> list[slice]:
        """Each criterion's parameters."""
        return [slice(*ends) for ends in pairwise(accumulate(map(len, self._terms), initial=0))]

    @cached_property
    def owners(self) -> Ints:
        """Each parameter's criterion."""
        return np.repeat(np.arange(len(self.criteria)), list(map(len, self._terms)))

    @cached_property
    def is_share(self) -> Bools:
        return np.array([parameter.role != "worth" for parameter in self.parameters], bool)

    @cached_property
    def shares(self) -> Bools:
        """(criteria, parameters): which parameters add up to each criterion's weight."""
        return (np.arange(len(self.criteria))[:, None] == self.owners) & self.is_share

    @cached_property
    def counts(self) -> Bools:
        """The criteria that can have weight. On a relative scale a constant one cannot."""
        return np.array([not (self.relative and axis.is_constant) for axis in self.axes], bool)

    @cached_property
    def forms(self) -> dict[str, Floats]:
        """What each name stands for, as a sum of parameters. A criterion's name is its whole weight."""
        own = {name: np.eye(1, len(self.names), at)[0] for at, name in enumerate(self.names)}
        return own | {criterion.name: row * 1.0 for criterion, row in zip(self.criteria, self.shares, strict=True)}

    @cached_property
    def _weight_units(self) -> Floats:
        """For each criterion."""
        return np.array([1.0 if self.relative else max(map(abs, c.weight or ())) or 1.0 for c in self.criteria])

    @cached_property
    def weight_bounds(self) -> Floats:
        """(criteria, 2), in inner units."""
        stated = [(0.0, 1.0) if self.relative else criterion.weight for criterion in self.criteria]
        return np.array(stated, float) / self._weight_units[:, None]

    @cached_property
    def _effects(self) -> Floats:
        """The most that each criterion can change a utility."""
        return np.array([1.0 if self.relative else a.high - a.low for a in self.axes]) * self._weight_units

    @cached_property
    def unit(self) -> float:
        """The utility that an inner utility of 1 stands for: the greatest effect of any one criterion."""
        return float(self._effects.max(initial=0.0)) or 1.0

    @cached_property
    def whole_way(self) -> float:
        """The inner utility from worst on everything to best on everything, at the largest weights."""
        return 1.0 if self.relative else float(self._effects.sum() / self.unit)

    @cached_property
    def border(self) -> Normalisation:
        worst = [0.0 if self.relative else f.ends[0] * np.sign(f.ends[1] - f.ends[0]) for f in self.functions]
        return Normalisation(self.unit, self._weight_units[self.owners], np.array(worst)[self.owners] * self.is_share)

    @cached_property
    def curves(self) -> tuple[Polyline, ...]:
        """Each parameter's, in inner units."""
        if self.relative:
            return tuple(
                p.curve if self.counts[at] else FLAT for p, at in zip(self.parameters, self.owners, strict=True)
            )
        sizes = np.array([abs(f.ends[1] - f.ends[0]) for f in self.functions]) * self._weight_units / self.unit
        return tuple(p.curve * float(sizes[at]) for p, at in zip(self.parameters, self.owners, strict=True))

    def basis(self, source: Quantities) -> Basis:
        return self._basis([function.quantities(source) for function in self.functions])

    def _basis(self, quantities: list[list[Linear]]) -> Basis:
        firsts = np.cumsum([0, *map(len, quantities)])
        columns = firsts[self.owners] + np.array([parameter.column for parameter in self.parameters], int)
        return Basis(tuple(quantity for own in quantities for quantity in own), columns, self.curves)

    @cached_property
    def _detached_basis(self) -> Basis:
        return self._basis([[Linear()] * (1 + max(term.column for term in own)) for own in self._terms])

    def features_of(self, values: Mapping[str, float | str]) -> Floats:
        """The inner features of an option with these raw values. A criterion that has none adds nothing."""
        known = np.array([criterion.name in values for criterion in self.criteria])
        raw = [
            function.raw(values[function.criterion.name]) if is_known else [0.0] * (1 + max(t.column for t in own))
            for function, own, is_known in zip(self.functions, self._terms, known, strict=True)
        ]
        return self._detached_basis.features(np.concatenate(raw)) * known[self.owners]

    def named(self, inner_weights: Floats) -> dict[str, float]:
        return dict(zip(self.names, self.border.weights(inner_weights).tolist(), strict=True))

    def criterion_weights(self, inner_totals: Floats) -> dict[str, float]:
        """From each criterion's whole weight in inner units."""
        totals = inner_totals * self._weight_units + 0.0
        return {criterion.name: total for criterion, total in zip(self.criteria, totals.tolist(), strict=True)}
