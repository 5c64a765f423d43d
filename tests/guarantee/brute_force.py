"""The right answers, by enumeration and SciPy's `linprog`. Nothing here comes from regretopt.

An option is a dict of its values, in the small whole numbers of `generators`. A model's options are a union of
polyhedra, one for each value of its integers, and each polyhedron is known by its vertices.
"""

import itertools
import operator
from math import ceil, floor, inf

import numpy as np
from scipy.optimize import linprog

OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "==": operator.eq,
    "!=": operator.ne,
}
FAR = 100_000
"""Closes open bounds. By Cramer's rule, no true vertex of a generated model is this far out."""
ROUNDING = 1e-9


def vertices(rows, limits, cuts=()):
    """Of `rows @ x <= limits`, and of the cells into which the planes `cuts`, each a (row, limit), divide it."""
    size = rows.shape[1]
    if size == 0:
        return np.zeros((int((limits >= -ROUNDING).all()), 0))
    planes = np.unique(np.vstack([np.column_stack([rows, limits]), *(np.append(*cut) for cut in cuts)]), axis=0)
    planes = planes[planes[:, :-1].any(axis=1)]
    systems = planes[np.array(list(itertools.combinations(range(len(planes)), size)))]
    systems = systems[np.abs(np.linalg.det(systems[..., :-1])) > ROUNDING]
    points = np.linalg.solve(systems[..., :-1], systems[..., -1:])[..., 0]
    points = points[(points @ rows.T <= limits + ROUNDING).all(axis=1)]
    return points[np.unique(points.round(9) + 0.0, axis=0, return_index=True)[1]]


def obeys(option, rule):
    is_exempt = rule.when is not None and option[rule.when[0]] != rule.when[1]
    return is_exempt or OPERATORS[rule.operator](option[rule.name], rule.value)


class Options:
    """The options of a case that obey its rules and these requirements.

    `pieces` has a list of options for each convex set of them: its vertices, with further ones wherever a criterion
    crosses one of its `knots`. `rays` are the directions in which a model's options go on for ever.
    """

    def __init__(self, case, requirements=(), knots=None):
        self.case, self.rules, self.rays = case, [*case.rules, *requirements], []
        if case.model:
            self.pieces = self._polyhedra(knots or {})
        else:
            options = case.catalog or self._configurations()
            self.pieces = [[option] for option in options if all(obeys(option, rule) for rule in self.rules)]
        self.points = [option for piece in self.pieces for option in piece]
        self.is_finite = all(len(piece) == 1 for piece in self.pieces)

    def _configurations(self):
        attributes = self.case.attributes
        for levels in itertools.product(*attributes.values()):
            parts = [own[level] for own, level in zip(attributes.values(), levels, strict=True)]
            totals = {name: sum(part[name] for part in parts) for name in parts[0]}
            yield dict(zip(attributes, levels, strict=True)) | totals

    def _affine(self, name):
        """A variable or an objective, as coefficients and a constant."""
        terms, constant = self.case.model.objectives.get(name, ({name: 1}, 0))
        return np.array([terms.get(variable, 0) for variable in self.case.model.bounds], float), constant

    def _inequalities(self):
        model = self.case.model
        sides = [(low, [terms.get(name, 0) for name in model.bounds], high) for low, terms, high in model.rows]
        sides += [(max(low, -FAR), self._affine(name)[0], min(high, FAR)) for name, (low, high) in model.bounds.items()]
        for rule in self.rules:
            row, constant = self._affine(rule.name)
            limit = rule.value - constant
            sides.append((-inf if rule.operator == "<=" else limit, row, inf if rule.operator == ">=" else limit))
        rows = np.array([sign * np.array(row, float) for _, row, _ in sides for sign in (-1, 1)])
        limits = np.array([limit for low, _, high in sides for limit in (-low, high)], float)
        return rows[limits < inf], limits[limits < inf]

    def _polyhedra(self, knots):
        model, (rows, limits) = self.case.model, self._inequalities()
        whole = np.array([name in model.integers for name in model.bounds])
        directions = vertices(rows[:, ~whole], (limits == FAR) * 1.0)
        self.rays = [
            self._option(whole, 0, ray, constants=False) for ray in directions if np.abs(ray).max(initial=0) > 0.5
        ]
        cuts = [(self._affine(name)[0], knot - self._affine(name)[1]) for name in knots for knot in knots[name]]
        ranges = []
        for column in np.flatnonzero(whole):  # each integer has bounds, or a row to itself
            own = (np.count_nonzero(rows, axis=1) == 1) & (rows[:, column] != 0)
            ends = vertices(rows[own][:, [column]], limits[own])
            ranges.append(range(ceil(ends.min() - ROUNDING), floor(ends.max() + ROUNDING) + 1) if ends.size else ())
        pieces = []
        for values in map(np.array, itertools.product(*ranges)):
            own_cuts = [(row[~whole], limit - row[whole] @ values) for row, limit in cuts]
            points = vertices(rows[:, ~whole], limits - rows[:, whole] @ values, own_cuts)
            pieces.append([self._option(whole, values, point) for point in points])
        return [piece for piece in pieces if piece]

    def _option(self, whole, integers, continuous, constants=True):
        values = np.zeros(len(whole))
        values[whole], values[~whole] = integers, continuous
        option = dict(zip(self.case.model.bounds, values.tolist(), strict=True))
        for name, (terms, constant) in self.case.model.objectives.items():
            option[name] = sum(amount * option[variable] for variable, amount in terms.items()) + constants * constant
        return option

    def exact(self, claimed, tolerance):
        """The option that has the claimed choices, with its criteria worked out afresh. None if there is none."""
        if not self.case.model:
            keys = list(self.case.attributes or ["id"])
            return next((option for option in self.points if all(option[key] == claimed[key] for key in keys)), None)
        model, (rows, limits) = self.case.model, self._inequalities()
        values = np.array([claimed[name] for name in model.bounds], float)
        whole = np.array([name in model.integers for name in model.bounds])
        excess = (rows @ values - limits) / (1 + np.abs(rows) @ (1 + np.abs(values)))
        if (excess[limits != FAR] > tolerance).any() or (np.abs(values - values.round())[whole] > tolerance).any():
            return None
        return self._option(whole, values[whole], values[~whole])

    def extremes(self, criterion):
        """The least and the greatest value, which may be infinite."""
        values, slopes = (
            [number(criterion, option) for option in self.points],
            [ray[criterion.name] for ray in self.rays],
        )
        low = -inf if min(slopes, default=0) < -ROUNDING else min(values)
        high = inf if max(slopes, default=0) > ROUNDING else max(values)
        return (low, high) if high - low > ROUNDING else (low, low)


def number(criterion, option):
    value = option[criterion.name]
    return criterion.levels.index(value) if criterion.levels else value


class People:
    """The guarantee's class of people: utility is `features(option) @ w`, for w >= `floor` in a polytope.

    `ranges` has the ends of each criterion's scale. `knots` has the bends of the curved criteria, and `logarithms`
    names those that may also follow the logarithm. `enough` has the values beyond which criteria level off, and `wish`
    is a rule that counts as a further criterion.
    """

    def __init__(self, case, ranges, knots=None, logarithms=(), enough=None, wish=None):
        self.case, self.curves, self.rows, self.limits = case, [], [], []
        owners, is_worth = [], []
        for criterion in case.criteria:
            curves = self._curves(criterion, *ranges[criterion.name], knots or {}, criterion.name in logarithms)
            if criterion.name in (enough or {}):
                curves = [_levelled_off(curve, criterion.sign, enough[criterion.name]) for curve in curves]
            self.curves += [(criterion, curve) for curve in curves]
            owners += [criterion.name] * len(curves)
            is_worth += [criterion.prefer == "any" and at > 0 for at in range(len(curves))]
        if wish:
            criterion, sign = next(c for c in case.criteria if c.name == wish.name), 1 if wish.operator == ">=" else -1
            self.curves.append((criterion, lambda x: sign * (x - wish.value) >= -ROUNDING))
            owners, is_worth = [*owners, "wish"], [*is_worth, False]
        self.size = len(owners)
        self.totals = {c.name: (np.array(owners, str) == c.name) * (1.0 - np.array(is_worth)) for c in case.criteria}
        self.floor = np.array([c.weight[0] if case.absolute else 0 for c, _ in self.curves], float)
        self.unit = 1.0
        if case.absolute:
            effects = [max(map(abs, c.weight)) * (ranges[c.name][1] - ranges[c.name][0]) for c in case.criteria]
            self.unit = max(effects) or 1.0
        elif self.size:
            self._limit(1.0 - np.array(is_worth), 1, 1)
        for at in np.flatnonzero(is_worth):
            self._limit(np.eye(self.size)[at] - self.totals[owners[at]], -inf, 0)
        for criterion in case.criteria:
            if criterion.weight and case.absolute:
                self._limit(self.totals[criterion.name], *criterion.weight)
            elif criterion.weight and criterion.name in owners:  # a constant has no weight to bound
                (low, high), own = criterion.weight, sum(self.totals.values())
                self._limit(self.totals[criterion.name] - low * own, 0, inf)
                self._limit(self.totals[criterion.name] - high * own, -inf, 0)
        for first, times, second in case.known:
            self._limit(times * self.totals[first] - self.totals[second], 0, inf)

    def _limit(self, row, low, high):
        for sign, limit in ((-1, -low), (1, high)):
            if limit < inf:
                self.rows.append(sign * row)
                self.limits.append(limit)

    def _curves(self, criterion, low, high, knots, has_logarithm):
        """Functions of the criterion's number, one for each unknown."""
        if self.case.absolute:
            return [lambda x: criterion.sign * x]
        if low == high:
            return []
        if criterion.prefer == "any":
            return [np.zeros_like, *(lambda x, at=at: x == at for at in range(len(criterion.levels)))]
        worst, best = (low, high)[:: criterion.sign]

        def line(x):
            return (x - worst) / (best - worst)

        if breaks := [line(at) for at in criterion.breaks if low < at < high]:
            segments = itertools.pairwise(sorted([0, *breaks, 1]))
            return [lambda x, a=a, b=b: np.clip((line(x) - a) / (b - a), 0, 1) for a, b in segments]
        if criterion.name not in knots:
            return [line]
        if criterion.prefer == "order":
            return [lambda x, at=at: x > at for at in range(low, high)]
        curves = [line, *(lambda x, at=at: np.minimum(line(x) / line(at), 1) for at in knots[criterion.name])]
        if has_logarithm:
            places, heights = np.geomspace(low, high, 24), np.linspace(1, 0, 24)
            first, last = (np.diff(heights) / np.diff(places))[[0, -1]]
            curves.append(
                lambda x: (
                    np.interp(x, places, heights) + first * np.minimum(x - low, 0) + last * np.maximum(x - high, 0)
                )
            )
        return curves

    def features(self, options):
        columns = [curve(np.array([number(c, option) for option in options], float)) for c, curve in self.curves]
        return np.array(columns, float).reshape(self.size, len(options)).T

    def front(self, options):
        """The features of the options that no other beats for everyone, each once."""
        features = self.features(options)
        if (self.floor < 0).any():
            return np.unique(features, axis=0)
        kept = []
        for row in features[np.argsort(-features.sum(axis=1))]:
            if not kept or not (np.array(kept) >= row - ROUNDING).all(axis=1).any():
                kept.append(row)
        return np.reshape(kept, (len(kept), self.size))

    def corners(self):
        return vertices(np.vstack([*self.rows, -np.eye(self.size)]), np.append(self.limits, -self.floor))

    def extreme(self, directions, cuts=()):
        """For each direction, the weights that go furthest in it. None if no weights fit the cuts (row, limit)."""
        if not self.size:
            return np.zeros((len(directions), 0))
        return _maximise(directions, *self._polytope(cuts), self.floor)

    def _polytope(self, cuts):
        # Each cut is scaled to length 1, or the LP's tolerance would let through one between two close options.
        cuts = [(row / size, limit / size) for row, limit in cuts if (size := np.abs(row).max()) > 0]
        return np.array(self.rows + [row for row, _ in cuts]), np.array(self.limits + [limit for _, limit in cuts])

    def max_regret(self, chosen, rivals, cuts=()):
        """The setwise max regret of the features `chosen`, and for each rival the weights that favour it most."""
        if not self.size or not len(rivals):
            return 0.0, np.zeros((1, self.size))
        rows, limits = self._polytope(cuts)
        # A last variable is the utility of the best chosen option. Utilities are measured from the first.
        leads = np.column_stack([chosen - chosen[0], -np.ones(len(chosen))])
        rows = np.vstack([np.column_stack([rows, np.zeros(len(rows))]), leads])
        gains = np.column_stack([rivals - chosen[0], -np.ones(len(rivals))])
        weights = _maximise(gains, rows, np.append(limits, np.zeros(len(chosen))), np.append(self.floor, 0))[:, :-1]
        return max(0.0, float(((weights * rivals).sum(axis=1) - (weights @ chosen.T).max(axis=1)).max())), weights

    def set_with_less_regret(self, limit, k, candidates, rivals):
        """The max regret of some k of the candidates, if any k have less than the limit."""
        sets = np.array(list(itertools.combinations(range(len(candidates)), min(k, len(candidates)))))
        at_least = np.zeros(len(sets))
        while at_least.min() < limit:
            at = at_least.argmin()
            regret, weights = self.max_regret(candidates[sets[at]], rivals)
            if regret < limit:
                return regret
            losses = (rivals @ weights.T).max(axis=0) - (candidates @ weights.T)[sets].max(axis=1)
            at_least = np.maximum(at_least, losses.max(axis=1))
            at_least[at] = regret
        return None

    def best_mixtures(self, pieces, rivals):
        """For straight values: the features of the point with the least max regret in each convex piece."""
        corners, mixtures = self.corners(), []
        for piece in pieces:
            points = self.front(piece)
            losses = (rivals @ corners.T).max(axis=0)[:, None] - corners @ points.T
            ones = np.append(np.ones(len(points)), 0)
            rows = np.vstack([np.column_stack([losses, -np.ones(len(corners))]), ones, -ones])
            shares = np.ones(1)
            if len(points) > 1:
                shares = _maximise([ones - 1], rows, np.append(np.zeros(len(corners)), [1, -1]), 0 * ones)[0, :-1]
            mixtures.append(shares @ points)
        return np.array(mixtures)


def _levelled_off(curve, sign, enough):
    return lambda x: curve(sign * np.minimum(sign * x, sign * enough)) / curve(np.array(float(enough)))


def _maximise(directions, rows, limits, floor):
    """The best point of one polytope in each direction. The LPs are solved as one, since each call costs 2 ms."""
    count = len(directions)
    found = linprog(
        -np.ravel(directions),
        A_ub=np.kron(np.eye(count), rows),
        b_ub=np.tile(limits, count),
        bounds=np.column_stack([np.tile(floor, count), np.full(count * len(floor), inf)]),
        options={"presolve": False, "primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    assert found.status in (0, 2), f"the brute force failed: {found.message}"
    return found.x.reshape(count, -1) if found.status == 0 else None
