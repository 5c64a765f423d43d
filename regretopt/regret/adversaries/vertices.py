"""Finds the vertices of the regions of a weight polytope in which each member of a set is best."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.solvers.vertices import TooManyVertices as TooManyVertices
from regretopt.solvers.vertices import Vertices as Vertices
from regretopt.tolerances import VERTEX_DIGITS
from regretopt.utility.polytope import Cut, Polytope


def region_vertices(polytope: Polytope, members: Floats) -> Floats:
    """Return the vertices of each region in which one of the members (k, d) is best. Raises TooManyVertices."""
    vertices = Vertices.of(polytope)
    regions = [Cut.best_of(members, chosen) for chosen in range(len(members))]
    corners = np.vstack([vertices.cut(region.rows, region.limits).points for region in regions])
    return corners[np.unique(corners.round(VERTEX_DIGITS), axis=0, return_index=True)[1]]
