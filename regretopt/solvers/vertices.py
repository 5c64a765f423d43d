"""Enumerates the vertices of a polytope by the double description method.

Start from the corners of the box and simplex. A cut keeps the vertices inside it and adds one on each
edge that it crosses. Two vertices share an edge when no third lies on every facet that both lie on.
This needs no interior point, so equalities and ties, which are common here, are no special case.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.tolerances import ON_PLANE
from regretopt.utility.polytope import Polytope

MOST_VERTICES = 4_000


class TooManyVertices(Exception):
    """The polytope has too many vertices to enumerate."""

    pass


@dataclass(frozen=True)
class Vertices:
    """The vertices of a polytope, with the inequalities that are tight at each."""

    points: Floats
    """(n, d)"""
    tight: Bools
    """(n, inequalities): which inequalities each vertex meets exactly."""
    freedom: int
    """The dimension of the box and simplex."""

    @classmethod
    def of(cls, polytope: Polytope) -> Vertices:
        on_simplex = np.flatnonzero(polytope.simplex)
        free = np.flatnonzero(~polytope.simplex & (polytope.lower < polytope.upper))
        if max(len(on_simplex), 1) * 2 ** len(free) > MOST_VERTICES:
            raise TooManyVertices
        corners = []
        for apex in on_simplex.tolist() or [-1]:
            for ends in itertools.product(*zip(polytope.lower[free], polytope.upper[free], strict=True)):
                corners.append(polytope.lower.astype(float))
                corners[-1][free] = ends
                if apex >= 0:
                    corners[-1][apex] = 1.0
        points = np.array(corners)
        sides = [points[:, on_simplex] == 0, (points == polytope.lower)[:, free], (points == polytope.upper)[:, free]]
        start = cls(points, np.hstack(sides), max(len(on_simplex) - 1, 0) + len(free))
        return start.cut(polytope.rows, polytope.limits)

    def cut(self, rows: Floats, limits: Floats) -> Vertices:
        vertices = self
        for row, limit in zip(rows, limits, strict=True):
            vertices = vertices._cut(vertices.points @ row - limit)
        return vertices

    def _cut(self, excess: Floats) -> Vertices:
        """Apply one inequality, given by how much each vertex violates it."""
        inside, outside = np.flatnonzero(excess < -ON_PLANE), np.flatnonzero(excess > ON_PLANE)
        if not len(outside):
            return self
        tight = self.tight.astype(np.float32)
        near, far = np.nonzero(tight[inside] @ tight[outside].T >= self.freedom - 1)
        if len(near) > 5 * MOST_VERTICES:
            raise TooManyVertices
        near, far = inside[near], outside[far]
        shared = self.tight[near] & self.tight[far]
        is_edge = np.zeros(len(near), bool)
        for start in range(0, len(near), 1024):
            is_edge[start : start + 1024] = (shared[start : start + 1024] @ (1 - tight).T == 0).sum(axis=1) == 2
        near, far, shared = near[is_edge], far[is_edge], shared[is_edge]
        along = (excess[near] / (excess[near] - excess[far]))[:, None]
        kept = excess <= ON_PLANE
        points = np.vstack([self.points[kept], self.points[near] + along * (self.points[far] - self.points[near])])
        if len(points) > MOST_VERTICES:
            raise TooManyVertices
        on_cut = np.concatenate([excess[kept] >= -ON_PLANE, np.ones(len(near), bool)])
        return Vertices(points, np.column_stack([np.vstack([self.tight[kept], shared]), on_cut]), self.freedom)
