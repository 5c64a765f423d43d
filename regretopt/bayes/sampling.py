"""Markov chain moves and resampling for a population of weight vectors inside a polytope.

Criteria's weights take differential-evolution steps: each is a multiple of the difference between two other particles,
so steps adapt to the target's shape and size. A level's worth moves as a ratio of its criterion's weight, since
otherwise the funnel 0 <= worth <= weight would trap the walk.

The parameters within a criterion are its weight times a profile, which is a function of independent Gaussians. Those
take preconditioned Crank-Nicolson steps, which leave their prior invariant, so a thousand levels need no more steps
than two.

Coordinates run along the first axis, so that every operation is over a long contiguous row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import Deadline
from regretopt.solvers.lp import DenseLp, widest_margin
from regretopt.tolerances import FLAT_DIRECTION, TINY
from regretopt.utility.polytope import Cut, Polytope
from regretopt.utility.scale import Scale
from regretopt.utility.value_functions import ValueFunction

LogFunction = Callable[[Floats], Floats]
"""A log density or log-likelihood of weight vectors (n, d)."""
ACCEPTANCE = 0.3
SWEEPS = 2
LEAST_TURN = 0.15
"""The smallest Crank-Nicolson step."""
MOST_WALKED = 30
"""A stated prior may pin down the parameters within a criterion, so up to this many of them join the random walk."""


class Walk:
    """The geometry of a random walk in a polytope: its affine hull, and the change of worths to ratios."""

    def __init__(self, polytope: Polytope, owners: Mapping[int, int]) -> None:
        """`owners` gives, for each coordinate that is a worth, the one that is its criterion's weight."""
        self.polytope = polytope
        self._projection = self._onto_affine_hull()
        self.freedom = round(float(np.trace(self._projection)))
        self._worths = [at for at in owners if self._projection[at, at] > 1 - FLAT_DIRECTION]
        self._owners = [owners[at] for at in self._worths]

    def _onto_affine_hull(self) -> Floats:
        polytope = self.polytope
        box = Polytope.box(polytope.lower, polytope.upper, polytope.simplex)
        if len(polytope.rows):
            widest = widest_margin(box, [Cut(polytope.rows, polytope.limits, strict=True)])
            if widest is None or widest[0] <= FLAT_DIRECTION:
                return self._spanning[1].T @ self._spanning[1]
        simplex = polytope.simplex * 1.0
        return np.diag((polytope.lower < polytope.upper) * 1.0) - np.outer(simplex, simplex) / max(simplex.sum(), 1)

    @property
    def corners(self) -> Floats:
        return self._spanning[0]

    @cached_property
    def _spanning(self) -> tuple[Floats, Floats]:
        """Finds vertices that span the polytope's affine hull, and an orthonormal basis of that hull."""
        lp, d = DenseLp(self.polytope), self.polytope.dimension
        corners: list[Floats] = []
        basis, settled = np.empty((0, d)), np.empty((0, d))
        while len(settled) < d:
            direction = np.eye(1, d, int(np.square(settled).sum(axis=0).argmin()))[0]
            direction -= settled @ direction @ settled
            ends = [optimum.point for sign in (1, -1) if (optimum := lp.maximise(sign * direction))]
            corners += ends
            if direction @ (span := ends[0] - ends[1]) > FLAT_DIRECTION:
                direction = span - span @ settled.T @ settled
                basis = np.vstack([basis, direction / np.linalg.norm(direction)])
            settled = np.vstack([settled, direction / np.linalg.norm(direction)])
        return np.array(corners), basis

    def to_ratios(self, points: Floats) -> Floats:
        places = points.copy()
        places[self._worths] /= np.maximum(places[self._owners], TINY)
        return places

    def from_ratios(self, places: Floats) -> Floats:
        if self._owners:
            places = places.copy()
            places[self._worths] *= places[self._owners]
        return places

    def log_volume(self, points: Floats) -> Floats:
        """Returns the log Jacobian of the change to ratios, or minus infinity outside the polytope."""
        stretch = np.log(np.maximum(points[self._owners], TINY)).sum(axis=0) if self._owners else 0.0
        return np.where(self.polytope.contains(points.T), stretch, -np.inf)

    def differences(self, places: Floats, rng: np.random.Generator) -> Floats:
        """Returns differences between random particles, tiled twice so that any window of n has one for each."""
        return np.tile(self._projection @ (places - places[:, rng.permutation(places.shape[1])]), 2)


class Particles(NamedTuple):
    """The state of n Markov chains."""

    places: Floats
    """The coordinates that take part in the random walk, with shape (coordinates, n)."""
    normals: tuple[Floats, ...]
    """For each profile, its Gaussians in single precision, with shape (terms, n)."""
    multipliers: Floats
    """Each parameter's multiple of its coordinate in the walk, with shape (d, n). The Gaussians determine these."""

    def taken(self, columns: Ints) -> Particles:
        normals = tuple(block.take(columns, 1) for block in self.normals)
        return Particles(self.places.take(columns, 1), normals, self.multipliers.take(columns, 1))

    @classmethod
    def joined(cls, parts: list[Particles]) -> Particles:
        blocks = zip(*(part.normals for part in parts), strict=True)
        multipliers = np.hstack([part.multipliers for part in parts])
        return cls(np.hstack([part.places for part in parts]), tuple(map(np.hstack, blocks)), multipliers)


class _Profile(NamedTuple):
    parameters: slice
    of: Callable[[Floats], Floats]


def _shifted(function: ValueFunction, shifts: Floats, normals: Floats) -> Floats:
    return function.profile(normals + shifts[:, None])


def _profile_of(function: ValueFunction, shifts: Sequence[float]) -> Callable[[Floats], Floats]:
    """Returns the map from Gaussians to a criterion's profile, with a fitted prior's means added.

    `shifts` refer to the terms that the function has before a person states a satiation level. They are ignored once
    the person states an ideal value.
    """
    if not shifts or function.axis.ideal is not None:
        return function.profile
    usual = replace(function, axis=replace(function.axis, enough=None)).terms()
    by_name = {term.name: shift for term, shift in zip(usual, shifts, strict=False) if len(usual) == len(shifts)}
    return partial(_shifted, function, np.array([by_name.get(term.name, 0.0) for term in function.terms()]))


class Coordinates:
    """Splits a scale's parameters into those that take the random walk and those that follow a profile."""

    def __init__(
        self, polytope: Polytope, scale: Scale, prior_is_stated: bool, curves: Mapping[str, Sequence[float]] = {}
    ) -> None:
        self._scale, self._profiles = scale, list[_Profile]()
        owner, is_share, first = scale.owners, scale.is_share, scale.starts
        rows, limits = polytope.rows[polytope.worth_count :], polytope.limits[polytope.worth_count :]
        self._source = np.arange(len(owner))
        for function, own in zip(scale.functions, scale.slices, strict=True):
            is_named = (rows[:, own] != rows[:, [own.start]] * is_share[own]).any()
            is_stated = prior_is_stated and own.stop - own.start <= MOST_WALKED
            if scale.is_shape[own].any() or (own.stop - own.start > 1 and not is_named and not is_stated):
                self._profiles.append(_Profile(own, _profile_of(function, curves.get(function.criterion.name, ()))))
                self._source[own] = own.start
        self._walked, self._source = np.unique(self._source, return_inverse=True)
        owners = {at: int(self._source[first[owner[p]]]) for at, p in enumerate(self._walked) if not is_share[p]}
        funnels = np.eye(len(self._walked))[list(owners)] - np.eye(len(self._walked))[list(owners.values())]
        self.walk = Walk(
            Polytope(
                polytope.lower[self._walked],
                polytope.upper[self._walked],
                polytope.simplex[self._walked],
                np.vstack([rows[:, self._walked], funnels]),
                np.append(limits, np.zeros(len(funnels))),
            ),
            owners,
        )

    @property
    def steps(self) -> int:
        """The number of Metropolis steps needed to mix the particles after resampling."""
        freedom = self.walk.freedom
        # Where there are curves, a step costs several times as much, and their own moves keep the particles apart.
        return min(max(10 + 3 * freedom, 6 * freedom - 30), 200) * (3 if self._scale.is_shape.any() else 5) // 5

    def weights(self, particles: Particles) -> Floats:
        """Returns the particles' weight vectors (n, d)."""
        weights = particles.places.take(self._source, axis=0)
        return np.multiply(weights, particles.multipliers, out=weights).T

    def log_volume(self, weights: Floats) -> Floats:
        """Returns the log Jacobian that turns a density on the parameters (n, d) into one on these coordinates."""
        volume = np.zeros(len(weights))
        for own, _ in self._profiles:
            total = weights[:, own] @ self._scale.is_share[own]
            volume += self._scale.inner_parts[self._scale.owners[own.start]] * np.log(np.maximum(total, TINY))
        return volume

    def with_fresh_profiles(self, places: Floats, rng: np.random.Generator) -> Particles:
        sizes = [own.stop - own.start for own, _ in self._profiles]
        normals = tuple(rng.standard_normal((size, places.shape[1])).astype(np.float32) for size in sizes)
        multipliers = np.ones((len(self._source), places.shape[1]))
        for profile, block in zip(self._profiles, normals, strict=True):
            multipliers[profile.parameters] = profile.of(block)
        return Particles(places, normals, multipliers)

    def places_of(self, weights: Floats) -> Floats | None:
        """Returns the walk's coordinates of weight vectors, or None if a profile would replace named parameters."""
        places = weights.T.copy()
        for own, _ in self._profiles:
            if self._scale.inner_parts[self._scale.owners[own.start]]:
                return None
            places[own.start] = weights[:, own].sum(axis=1)
        return places[self._walked]

    def default_places(self, size: int, rng: np.random.Generator) -> Floats:
        """Draws the walk's coordinates from the default prior, ignoring the polytope's constraints."""
        scale, walked = self._scale, self._walked
        owner, shares = scale.owners[walked], scale.shares[:, walked]
        if scale.relative:
            totals = rng.standard_exponential((size, len(scale.criteria))) * (shares @ self.walk.polytope.simplex)
            totals /= np.maximum(totals.sum(axis=1, keepdims=True), TINY)
        else:
            totals = rng.uniform(scale.weight_bounds[:, 0], scale.weight_bounds[:, 1], (size, len(scale.criteria)))
        splits = rng.standard_exponential((size, len(walked)))
        splits /= (splits @ shares.T)[:, owner]
        return (totals[:, owner] * np.where(shares.any(axis=0), splits, rng.random((size, len(walked))))).T

    def move(
        self,
        particles: Particles,
        log_target: LogFunction,
        steps: int,
        rng: np.random.Generator,
        deadline: Deadline,
        may_round: bool = False,
    ) -> Particles:
        """Applies Metropolis steps that leave `log_target`, a density on these coordinates, invariant.

        With `may_round`, the target may be given weights in single precision. The particles keep double precision.
        """
        walk, size = self.walk, particles.places.shape[1]
        places, normals = walk.to_ratios(particles.places), list(particles.normals)
        multipliers = particles.multipliers.copy()
        rounded = multipliers.astype(np.float32) if may_round else multipliers
        weights, noise = np.empty_like(rounded), self._noise(size, rng)

        def weights_at(points: Floats) -> Floats:
            if not self._profiles:
                return points
            points.astype(weights.dtype).take(self._source, axis=0, out=weights, mode="clip")
            return np.multiply(weights, rounded, out=weights)

        def accepts(proposed: Floats, present: Floats) -> np.ndarray:
            return proposed > present - rng.standard_exponential(size)

        volumes, logs = walk.log_volume(particles.places), log_target(weights_at(particles.places).T)
        step_scale, sweeps = 1 / max(walk.freedom, 1), {steps * sweep // SWEEPS for sweep in range(SWEEPS)}
        for step in range(steps):
            if deadline.expired:
                break
            if walk.freedom:
                if step % 8 == 0:
                    differences = walk.differences(places, rng)
                shift = rng.integers(size)
                moves = differences[:, shift : shift + size] * rng.uniform(-2 * step_scale, 2 * step_scale, size)
                points = walk.from_ratios(places + moves)
                volume, proposed_logs = walk.log_volume(points), log_target(weights_at(points).T)
                accepted = accepts(volume + proposed_logs, volumes + logs)
                places += moves * accepted
                volumes, logs = np.where(accepted, volume, volumes), np.where(accepted, proposed_logs, logs)
                step_scale *= np.exp(np.count_nonzero(accepted) / size - ACCEPTANCE)
            if self._profiles and step in sweeps:
                points = walk.from_ratios(places)
                weights_at(points)
                for at, (own, profile_of) in enumerate(self._profiles):
                    total = points[self._source[own.start]].astype(weights.dtype)
                    step_size = LEAST_TURN + (1 - LEAST_TURN) * rng.random(size, np.float32)
                    proposal = np.sqrt(1 - step_size**2) * normals[at]
                    proposal += step_size * next(noise)[: len(proposal)]
                    weights[own] = profile = profile_of(proposal)
                    weights[own] *= total
                    accepted = accepts(proposed_logs := log_target(weights.T), logs)
                    normals[at] = np.where(accepted, proposal, normals[at])
                    logs = np.where(accepted, proposed_logs, logs)
                    rounded[own] = multipliers[own] = np.where(accepted, profile, multipliers[own])
                    np.multiply(total, rounded[own], out=weights[own])
        return Particles(walk.from_ratios(places), tuple(normals), multipliers)

    def _noise(self, size: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Yields blocks of standard Gaussians (terms, size), each enough for one step of any profile.

        Drawing them would be most of a step's cost, so successive blocks are one draw, shifted by a column. No chain
        meets a number twice, and so each chain's noise is independent. The sign alternates between sweeps, so that the
        draw's sampling error cancels over the population.
        """
        terms = max(own.stop - own.start for own, _ in self._profiles)
        blocks = min(SWEEPS * len(self._profiles), size)
        while True:
            drawn = rng.standard_normal(terms * size + blocks, np.float32)
            for shift in range(blocks):
                if shift % len(self._profiles) == 0:
                    drawn = -drawn
                yield drawn[shift : shift + terms * size].reshape(terms, size)


def systematic_resample(weights: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Draws `size` indices in proportion to `weights`, from evenly spaced points with one random offset."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals / totals[-1], (rng.random() + np.arange(size)) / size)
