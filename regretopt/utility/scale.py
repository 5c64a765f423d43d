"""Every criterion with its axis and value function, and the conversion between users' units and normalised ones.

The algorithms work in normalised ("inner") units, which are of order 1 so that one tolerance fits all:

    inner weight = weight / weight_unit        inner feature = (feature - origin) * weight_unit / unit

On a relative scale nothing changes.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError
from regretopt.model.names import fold, resolve
from regretopt.model.terms import Linear
from regretopt.utility.basis import FLAT, Basis, Polyline
from regretopt.utility.criteria import Axis, Criterion, Quantities
from regretopt.utility.polytope import Cut
from regretopt.utility.value_functions import Term, ValueFunction, value_function

Amount = TypeVar("Amount", float, Floats)


@dataclass(frozen=True, eq=False)
class Normalisation:
    """Converts between normalised units and users' units. Methods named `inner_` convert to normalised ones."""

    unit: float
    weight_unit: Floats
    origin: Floats
    """The features, in users' terms, of an option that is worst on everything."""

    def loss(self, inner: Amount) -> Amount:
        """Convert a regret, or any other difference of utilities, to users' units."""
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
        """Convert features to users' units, measured from the option that is worst on everything."""
        return inner * self.unit / self.weight_unit

    def inner_features(self, features: Floats) -> Floats:
        return features * self.weight_unit / self.unit


@dataclass(frozen=True)
class Scale:
    """The criteria with their axes, which together define the utility's parameters and features."""

    criteria: tuple[Criterion, ...]
    axes: tuple[Axis, ...]
    relative: bool

    def index(self, name: str) -> int:
        """Return the position of the criterion with this name or label."""
        names = [criterion.name for criterion in self.criteria]
        labelled = [at for at, c in enumerate(self.criteria) if c.label and fold(c.label) == fold(name)]
        is_named = fold(name) in map(fold, names)
        return labelled[0] if labelled and not is_named else names.index(resolve("criterion", str(name), names))

    def with_axis(self, at: int, axis: Axis) -> Scale:
        return replace(self, axes=(*self.axes[:at], axis, *self.axes[at + 1 :]))

    def bending(self, names: Collection[str]) -> Scale:
        """Return the scale with curved value functions on these criteria, and on no others."""
        axes = (replace(a, is_curved=c.name in names) for c, a in zip(self.criteria, self.axes, strict=True))
        return replace(self, axes=tuple(axes))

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
    def starts(self) -> Ints:
        return np.array([own.start for own in self.slices], int)

    @cached_property
    def owners(self) -> Ints:
        """Each parameter's criterion."""
        return np.repeat(np.arange(len(self.criteria)), list(map(len, self._terms)))

    @cached_property
    def is_share(self) -> Bools:
        """Which parameters are part of a criterion's weight, as opposed to part-worths."""
        return np.array([parameter.role != "worth" for parameter in self.parameters], bool)

    @cached_property
    def is_shape(self) -> Bools:
        """Which parameters only shape a curve, and cannot be named by users."""
        return np.array([parameter.role == "shape" for parameter in self.parameters], bool)

    @cached_property
    def inner_parts(self) -> Ints:
        """For each criterion, the number of parameters besides its weight that users can name."""
        return np.bincount(self.owners[~self.is_shape], minlength=len(self.criteria)) - 1

    @cached_property
    def shares(self) -> Bools:
        """(criteria, parameters): which parameters add up to each criterion's weight."""
        return (np.arange(len(self.criteria))[:, None] == self.owners) & self.is_share

    @cached_property
    def counts(self) -> Bools:
        """Which criteria can have weight. On a relative scale, a constant or ignored one cannot."""
        return np.array([not (self.relative and (axis.is_constant or axis.is_ignored)) for axis in self.axes], bool)

    @cached_property
    def forms(self) -> dict[str, Floats]:
        """The sum of parameters that each name stands for. A criterion's name is its whole weight."""
        own = {name: np.eye(1, len(self.names), at)[0] for at, name in enumerate(self.names) if not self.is_shape[at]}
        return own | {criterion.name: row * 1.0 for criterion, row in zip(self.criteria, self.shares, strict=True)}

    @cached_property
    def _weight_units(self) -> Floats:
        """The size of each criterion's weight, in users' units."""
        return np.array([1.0 if self.relative else max(map(abs, c.weight or ())) or 1.0 for c in self.criteria])

    @cached_property
    def weight_bounds(self) -> Floats:
        """The stated bounds on the weights, as (criteria, 2) in normalised units."""
        stated = [(0.0, 1.0) if self.relative else criterion.weight for criterion in self.criteria]
        return np.array(stated, float) / self._weight_units[:, None]

    @cached_property
    def _effects(self) -> Floats:
        """The most that each criterion can change a utility."""
        return np.array([1.0 if self.relative else a.high - a.low for a in self.axes]) * self._weight_units

    @cached_property
    def unit(self) -> float:
        """The utility that a normalised utility of 1 stands for: the greatest effect of any one criterion."""
        # Where nothing varies, the size of the utility itself keeps tolerances free of its unit.
        sizes = np.abs([axis.low for axis in self.axes]) * self._weight_units * (not self.relative)
        return float(self._effects.max(initial=0.0) or sizes.max(initial=0.0)) or 1.0

    @cached_property
    def border(self) -> Normalisation:
        """The conversion between users' units and normalised ones."""
        worst = [0.0 if self.relative else f.ends[0] * np.sign(f.ends[1] - f.ends[0]) for f in self.functions]
        return Normalisation(self.unit, self._weight_units[self.owners], np.array(worst)[self.owners] * self.is_share)

    @cached_property
    def curves(self) -> tuple[Polyline, ...]:
        """Each parameter's curve, in normalised units."""
        sizes = np.array([abs(f.ends[1] - f.ends[0]) for f in self.functions]) * self._weight_units / self.unit
        curves = []
        for parameter, at in zip(self.parameters, self.owners, strict=True):
            curve, enough = parameter.curve, self.axes[at].enough
            if not self.counts[at] or self.axes[at].is_ignored:
                curve = FLAT
            elif enough is not None:
                curve = curve.levelled_off(enough, rising=self.criteria[at].prefer == "high")
                # The weight is then the value of going from the worst level to the satiation level.
                curve *= 1 / (curve(np.array(self.functions[at].ends[1])).item() or 1) if self.relative else 1
            curves.append(curve if self.relative else curve * float(sizes[at]))
        return tuple(curves)

    def distances(self, features: Floats, other: Floats) -> Floats:
        """Return the largest difference in each criterion's features between options (n, d) and another option."""
        return np.maximum.reduceat(np.abs(features - other), self.starts, axis=1)

    def among_stated(self, cut: Cut) -> Cut:
        """Rewrite a cut on shares of the weight as one on shares of the instance's criteria, leaving out wishes."""
        personal = np.array([criterion.is_personal for criterion in self.criteria], bool)[self.owners]
        if not self.relative or not personal.any() or cut.rows[:, personal].any():
            return cut
        return Cut.of(cut.rows + np.outer(cut.limits, personal), cut.limits, cut.name)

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
        """Return the normalised features of an option with these raw values. A criterion with none adds nothing."""
        known = np.array([criterion.name in values for criterion in self.criteria], bool)
        raw = [
            function.raw(values[function.criterion.name]) if is_known else [0.0] * (1 + max(t.column for t in own))
            for function, own, is_known in zip(self.functions, self._terms, known, strict=True)
        ]
        return self._detached_basis.features(np.concatenate([[], *raw])) * known[self.owners]

    def named(self, inner_weights: Floats) -> dict[str, float]:
        """Return the parameters that users can name, in their units."""
        weights, named = self.border.weights(inner_weights), np.array(self.names)[~self.is_shape].tolist()
        return {name: float(self.forms[name] @ weights) for name in named}

    def shapes(self, inner_weights: Floats) -> dict[str, float]:
        """Return the weight on each shape of each curve. The rest of a criterion's weight is on its first term."""
        weights = self.border.weights(inner_weights)
        return {self.names[at]: float(weights[at]) for at in np.flatnonzero(self.is_shape & (inner_weights > 1e-9))}

    def criterion_weights(self, inner_totals: Floats) -> dict[str, float]:
        """Convert each criterion's total weight to users' units, by name."""
        totals = inner_totals * self._weight_units + 0.0
        return {criterion.name: total for criterion, total in zip(self.criteria, totals.tolist(), strict=True)}
