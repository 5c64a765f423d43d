"""Holds a front against the brute force: its options must be efficient, and its gap true."""

import numpy as np
from scipy.optimize import linprog

import regretopt

from .brute_force import number
from .checks import TOLERANCE, expect

MIXES = 20
"""How many random mixes of each polyhedron's vertices a MIP's front must match, besides the vertices."""


def check_front(trial, rng, tally):
    criteria = trial.case.criteria
    if rng.random() > (0.7 if trial.uses_solver else 0.2) or any(c.prefer == "any" for c in criteria):
        return
    tolerance = rng.choice([0.3, 0.1] if trial.case.model and trial.case.model.integers else [0.3, 0.02, 0])
    trial.log(f"front {tolerance}")
    front = regretopt.front(trial.problem, tolerance, time_limit=rng.choice([2, 2, 2, 0.5]))
    widths = np.array([len(c.levels) - 1 if c.levels else np.ptp(trial.ranges[c.name]) for c in criteria], float)
    units = np.where(widths > 0, widths, 1) * [1 if c.levels else c.sign for c in criteria]

    def gains(options):
        return np.array([[number(c, option) for c in criteria] for option in options]) / units

    found, pieces = gains(trial.verified(front.options)), [gains(piece) for piece in trial.options.pieces]
    is_mixed = [len(piece) > 1 for piece in pieces]
    hulls = [piece for piece in pieces if len(piece) > 1]
    singles = np.vstack([found[:0], *(piece for piece, mixed in zip(pieces, is_mixed, strict=True) if not mixed)])
    for own in [] if front.cut_short else found[:: len(found) // 6 + 1]:
        leads = (singles - own)[(singles >= own - 1e-9).all(axis=1)].sum(axis=1).tolist()
        for hull in hulls:
            best = linprog(-hull.sum(axis=1), -hull.T, -own, np.ones((1, len(hull))), [1])
            leads += [-best.fun - own.sum()] if best.success else []
        expect(max(leads, default=0) <= 100 * TOLERANCE, f"inefficient option: {own} on a front, by {leads}")
    if widths.any():
        random = np.random.default_rng(0)
        mixes = [] if front.is_convex else [random.dirichlet(np.full(len(h), 0.3), MIXES) @ h for h in hulls]
        rivals, found = np.vstack([*pieces, *mixes])[:, widths > 0], found[:, widths > 0]
        gap = max(_shortfall(found, rival, front.is_convex) for rival in np.unique(rivals, axis=0))
        expect(gap <= front.gap + TOLERANCE, f"false bound: a front's gap is {front.gap}, and at least {gap}")
    expect(not front.is_convex or len(pieces) == 1, "false status: a front with gaps is called convex")
    expect(front.cut_short or front.gap <= tolerance + 1e-3, f"no proof: a front's gap stays at {front.gap}")
    tally["front"] += 1


def _shortfall(found, rival, may_mix):
    """The least t such that one of the rows, or a mix of them, is at least `rival - t` on every criterion."""
    single = (rival - found).max(axis=1).min()
    if not may_mix or single <= 0:
        return single
    rows, level = np.column_stack([-found.T, -np.ones(len(rival))]), np.eye(len(found) + 1)[-1]
    return linprog(level, rows, -rival, [1 - level], [1]).fun
