"""Maximises over the weights that break at most m answers: a union of too many polytopes to list.

The method is branch and bound. A node enforces some answers, counts others as mistakes, and relaxes the rest. If its
optimum breaks no more answers than allowed, it lies in the union. Otherwise one of the broken answers must hold, and
the node branches on which.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.regret.adversaries.base import WorstCase, against_one_rival
from regretopt.solvers.lp import DenseLp
from regretopt.spaces.base import Point
from regretopt.tolerances import CLOSED
from regretopt.utility.polytope import Polytope, WeightSet


class _Node(NamedTuple):
    bound: float
    kept: tuple[int, ...]
    dropped: tuple[int, ...]
    broken: list[int]


def over_union(
    weights: WeightSet, in_polytope: Callable[[Polytope], WorstCase | None], deadline: Deadline = NEVER
) -> WorstCase | None:
    """Return the worst case over the union, given a solver for one polytope. None if the union is empty.

    The solver's bound must cover its polytope. Its witness may lie in that polytope, or anywhere in the union.
    """
    return over_parts(weights, lambda kept: in_polytope(weights.part(kept)), deadline)


def over_parts(
    weights: WeightSet, in_part: Callable[[tuple[int, ...]], WorstCase | None], deadline: Deadline = NEVER
) -> WorstCase | None:
    """Do as `over_union`, with a solver that is given the indices of the doubted cuts that hold in its polytope."""
    doubted = weights.doubted
    nodes: list[_Node] = []
    best: WorstCase | None = None
    settled = -np.inf

    def visit(kept: tuple[int, ...], dropped: tuple[int, ...], parent_bound: float) -> None:
        nonlocal best, settled
        spare = weights.mistakes - len(dropped)
        if not spare:
            kept = tuple(at for at in range(len(doubted)) if at not in dropped)
        case = in_part(kept)
        if case is None:
            return
        bound = min(case.bound, parent_bound)
        broken = weights.broken_by(case.weights, kept + dropped)
        if len(broken) > spare and not weights.excuses(case.weights):
            nodes.append(_Node(bound, kept, dropped, broken[: spare + 1]))
            return
        settled = max(settled, bound)
        if best is None or case.attained > best.attained:
            best = case

    visit((), (), np.inf)
    fallback_tried = False
    while nodes:
        if best is None and deadline.expired and not fallback_tried:
            fallback_tried = True
            visit(tuple(at for at in range(len(doubted)) if at not in weights.suspects), weights.suspects, np.inf)
        top = max(range(len(nodes)), key=lambda at: nodes[at].bound)
        if best is not None and (nodes[top].bound <= settled + CLOSED or deadline.expired):
            break
        # After the deadline, search depth first until there is a witness.
        node = nodes.pop(-1 if deadline.expired else top)
        for place, cut in enumerate(node.broken):
            if best is not None and deadline.expired:
                nodes.append(node)  # its bound covers the branches not visited
                break
            visit((*node.kept, cut), (*node.dropped, *node.broken[:place]), node.bound)
    if best is None:
        return None
    return best._replace(bound=float(max(settled, best.attained, *(node.bound for node in nodes))))


def greatest_lead(weights: WeightSet, features: Floats, others: Floats, deadline: Deadline = NEVER) -> float:
    """Bound how far these features can be ahead of all the others (k, d). Minus infinity if no weights are left."""
    case = over_union(
        weights, lambda polytope: against_one_rival(Point.unscored(None, features), polytope, others), deadline
    )
    return -np.inf if case is None else case.bound


def greatest(weights: WeightSet, direction: Floats, deadline: Deadline = NEVER) -> float:
    """Return an upper bound on direction.w over the weight set."""
    return greatest_lead(weights, direction, np.zeros((1, len(direction))), deadline)


def reach(weights: WeightSet, directions: Floats, deadline: Deadline = NEVER) -> Floats:
    """Return `greatest` for each direction (n, d). The weight set must not be empty.

    Directions left at the deadline get the bound that ignores the cuts.
    """
    polytope = weights.strictest
    bounds, lp, nobody = polytope.ceiling(directions), DenseLp(polytope), Point.unscored(None, directions[:0])
    attained = np.full(len(directions), -np.inf)

    def in_part(direction: Floats, kept: tuple[int, ...]) -> WorstCase | None:
        if weights.doubted:
            lp.enforce(weights.rows_of_part(kept))
        if (optimum := lp.maximise(direction)) is None:
            return None
        bound = polytope.ceiling(direction - optimum.prices @ polytope.rows) + optimum.prices @ polytope.limits
        return WorstCase(float(direction @ optimum.point), float(bound), optimum.point, nobody)

    for at, direction in enumerate(directions):
        if deadline.expired:
            break
        # The maximiser of one criterion's weight gives 0 to most others, which settles their least weights.
        if attained[at] < bounds[at] and (case := over_parts(weights, partial(in_part, direction), deadline)):
            bounds[at], attained = min(bounds[at], case.bound), np.maximum(attained, directions @ case.weights)
    return bounds


def ranges(weights: WeightSet, directions: Floats | Bools, deadline: Deadline = NEVER) -> tuple[Floats, Floats]:
    """Return a lower and an upper bound on direction.w over the weight set, for each direction (n, d)."""
    highs, negated_lows = np.split(reach(weights, np.vstack([directions, -1.0 * directions]), deadline), 2)
    return 0.0 - negated_lows, highs
