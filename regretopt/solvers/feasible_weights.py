"""Narrows a weight polytope, or says which statements leave nothing of it."""

from collections.abc import Sequence

from regretopt.errors import InfeasibleError
from regretopt.model.conflicts import minimal_conflict
from regretopt.solvers.lp import some_point
from regretopt.utility.polytope import Cut, Polytope


def narrowed(polytope: Polytope, cuts: Sequence[Cut]) -> Polytope:
    """The polytope within all the cuts, which must leave something."""
    if cuts and some_point(polytope.cut(*cuts)) is None:
        conflict = minimal_conflict(cuts, lambda some: some_point(polytope.cut(*some)) is not None)
        given = "are non-negative, sum to 1" if polytope.simplex.any() else "lie within their bounds"
        raise InfeasibleError(f"no weights {given} and satisfy:", [cut.name for cut in conflict])
    return polytope.cut(*cuts)
