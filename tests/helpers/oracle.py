"""Brute force from the definitions, with SciPy. It shares no code with the product."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linprog


@dataclass(frozen=True)
class Region:
    """Weights on the simplex, or in a box, with rows @ w <= limits."""

    d: int
    box: tuple | None = None
    rows: tuple = ()
    limits: tuple = ()

    def cut(self, rows, limit=0.0):
        return replace(self, rows=(*self.rows, *rows), limits=(*self.limits, *[limit] * len(rows)))

    def lead(self, rival, members):
        """max over w of min over members of w.(rival - member); None if there are no weights."""
        leads = [np.append(member - rival, 1) for member in members]
        answer = linprog(
            -np.eye(self.d + 1)[-1],
            A_ub=leads + [np.append(row, 0) for row in self.rows],
            b_ub=[0] * len(leads) + list(self.limits),
            A_eq=None if self.box else [[1] * self.d + [0]],
            b_eq=None if self.box else [1],
            bounds=[*(self.box or [(0, 1)] * self.d), (None, None)],
        )
        return -answer.fun if answer.status == 0 else None


def set_regret(members, options, region):
    leads = [region.lead(rival, members) for rival in np.unique(options, axis=0)]
    return None if leads[0] is None else max(leads)


def minimax(options, k, region):
    options = np.unique(options, axis=0)
    subsets = itertools.combinations(options, min(k, len(options)))
    regrets = [set_regret(members, options, region) for members in subsets]
    return None if regrets[0] is None else min(regrets)


def worst_case_regret(members, options, region):
    left = [minimax(options, 1, region.cut([other - member for other in members])) for member in members]
    return max(regret for regret in left if regret is not None)


def rescaled(raw, signs):
    signed = np.asarray(raw, float) * signs
    span = np.ptp(signed, axis=0)
    return (signed - signed.min(axis=0)) / np.where(span > 0, span, 1)
