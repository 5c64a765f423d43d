"""Estimates customers' weights: the posterior of a hierarchical logit on all their choices, by Hamiltonian Monte Carlo.

    utility = sharpness * sum over criteria of (weight * curve)
    a customer's weights are a softmax of scores, one for each criterion
    their curve is a softmax mix of its terms, and a level's worth is the logistic function of its score
    every score = the population's mean + the population's spread * a standard Gaussian of the customer's own

The means and spreads of curves and favourites are learned along with those of the weights. Otherwise a favourite that
most customers share would be put down to whichever criteria go with it in the catalog. The questions depend only on
earlier answers, so they need no correction, and the interviews' prior is not used.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, count, islice, pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from scipy.special import expit

from regretopt.arrays import Floats
from regretopt.interview.state import InterviewState
from regretopt.tolerances import TINY
from regretopt.utility.scale import Scale

CHAINS, DRAWS_A_ROUND, MOST_ROUNDS = 4, 20, 10
"""The chains run for two rounds, and then for one more at a time until they agree."""
MOST_R_HAT = 1.1
"""The chains agree if the split R-hat of every criterion's median share is at most this."""
LEAPFROG_STEPS, ACCEPTANCE = 160, 0.8
METRIC_UPDATES, WARM_UP = (8, 16, 32), 45
"""These count iterations. The step size settles between the last update of the metric and the end of the warm-up."""
MOST_CURVATURE = 200.0
"""The metric reduces the population's curvatures to this. Single customers' choices are about as stiff, and they limit
the step size anyway, so a reduction to 1 would only slow the population's parameters down."""
Part = TypeVar("Part")


class Unknowns(NamedTuple, Generic[Part]):
    """One value for each block of the model's parameters: the parameters themselves, or their sizes or priors."""

    sharpness_log_odds: Part
    """The sharpness is `MOST_SHARPNESS` times the logistic function of this."""
    slip_log_odds: Part
    """The log-odds of answering at random."""
    bend: Part
    """The log-odds of bent terms against the straight line, on all criteria at once."""
    log_spread: Part
    """How much customers differ, in everything at once."""
    weight_means: Part
    weight_log_spreads: Part
    term_means: Part
    term_log_spreads: Part
    """One for each criterion."""
    own_weights: Part
    own_terms: Part


PRIOR = Unknowns(
    sharpness_log_odds=(-0.2, 1.2),
    slip_log_odds=(-4.0, 1.0),
    bend=(-2.5, 2.0),
    log_spread=(0.0, 0.6),
    weight_means=(0.0, 1.0),
    weight_log_spreads=(-0.9, 0.25),
    term_means=(0.0, 1.5),
    term_log_spreads=(-0.2, 0.5),
    own_weights=(0.0, 1.0),
    own_terms=(0.0, 1.0),
)
"""Gaussians, as mean and standard deviation. The exception is `weight_means`, whose softmax is Dirichlet."""
CONCENTRATION = 1.2
"""The concentration of that Dirichlet distribution, which is nearly uniform."""
WORTH_SD = 3.0
"""The prior standard deviation of `term_means` for levels. It is wide, since a favourite may take all the weight."""
SPREAD_SLOPE, SPREAD_OFFSET = 0.4, 0.15
"""A light weight varies by larger factors than a heavy one. Its score's spread falls with this power of the weight plus
the offset, where an average weight is 1. Without the offset, a weight near 0 has a huge spread that traps a chain."""
MOST_SHARPNESS = 120.0
"""Customers who never err would drive the sharpness up until the posterior had walls that no chain could follow."""


class Curve(NamedTuple):
    """The terms of one customer's value function for one criterion."""

    criterion: int
    """The criterion's index. All wishes share the index after the last criterion's."""
    names: list[str]
    roles: list[str]
    """Each is "share", "worth", or "bend" for an alternative to the straight line."""
    to_terms: Floats
    """(parameters, terms): from an option's features to the terms, of which the steepest rises by 1."""
    heights: Floats
    """(values, terms): each term's value at points across today's range."""


class Customer(NamedTuple):
    """One customer's choices, as data for the model."""

    differences: Floats
    """(pairs, terms of all curves): the terms of an option minus those of one that an answer put after it."""
    curves: list[Curve]

    @classmethod
    def of(cls, state: InterviewState, today: Scale) -> "Customer":
        scale = state.problem.scale
        differences = [
            seen.features[better] - seen.features[worse]
            for seen in state.belief.observations
            for better, worse in seen.pairs
        ]
        curves = _curves(scale, today)
        to_terms = np.hstack([np.empty((len(scale.names), 0)), *(curve.to_terms for curve in curves)])
        return cls(np.reshape(differences, (-1, len(scale.names))) @ to_terms, curves)


@lru_cache(64)
def _curves(scale: Scale, today: Scale) -> list[Curve]:
    """Returns the curves of an interview's scale over today's ranges, which may have changed since it began."""
    curves = []
    for at, (criterion, own) in enumerate(zip(scale.criteria, scale.slices, strict=True)):
        axis = (today if at < len(today.criteria) else scale).axes[at]
        if criterion.prefer == "any" and axis.levels:
            heights = np.array([scale.features_of({criterion.name: level})[own] for level in axis.levels])
        else:
            heights = np.transpose([curve(np.linspace(axis.low, axis.high, 50)) for curve in scale.curves[own]])
        if (rise := np.ptp(heights, axis=0).max()) <= TINY:  # constant, or said not to matter
            continue
        # An absolute weight that may be negative gets each term upside down too.
        ends = scale.weight_bounds[at]
        signs = [1] if criterion.prefer == "any" or ends[0] >= 0 else [-1] if ends[1] <= 0 else [1, -1]
        terms, shape = scale.parameters[own], "share" if criterion.prefer == "ideal" else "bend"
        curves.append(
            Curve(
                min(at, len(today.criteria)),
                [f"{sign:+} {term.name}" for sign in signs for term in terms],
                [shape if term.role == "shape" else term.role for term in terms] * len(signs),
                np.kron(signs, np.eye(len(scale.names))[:, own]) / rise,
                np.kron(signs, heights) / rise,
            )
        )
    return curves


def swings_of(customers: Sequence[Customer], criteria: int) -> Floats | None:
    """Returns posterior draws (draws, customers, criteria) of each criterion's best utility minus its worst.

    Returns None if the chains do not converge.
    """
    if not any(customer.curves for customer in customers):
        return np.zeros((1, len(customers), criteria))
    model = _Model(customers, criteria + 1)
    generators = np.random.default_rng(0).spawn(CHAINS)
    chains = [hamiltonian_draws(model.log_density, model.start(rng), model.shared, rng) for rng in generators]
    swings = np.empty((CHAINS, 0, len(customers), criteria))
    for rounds in range(1, MOST_ROUNDS + 1):
        latest = np.array([model.swings(islice(chain, DRAWS_A_ROUND)) for chain in chains])
        swings = np.concatenate([swings, latest[..., :criteria]], axis=1)
        if rounds > 1 and split_r_hat(np.median(shares_of(swings), axis=2)).max() <= MOST_R_HAT:
            return swings.reshape(-1, len(customers), criteria)
    return None


def shares_of(swings: Floats) -> Floats:
    """Returns each swing as a part of the sum over criteria, which are the last axis."""
    return np.asarray(swings / np.maximum(swings.sum(axis=-1, keepdims=True), TINY))


def split_r_hat(draws: Floats) -> Floats:
    """Returns Gelman and Rubin's R-hat for each quantity of (chains, draws, quantities), with each chain cut in two.

    It is the standard deviation of all draws over that within a half, and 1 for a constant.
    """
    halves = np.concatenate(np.split(draws, 2, axis=1))
    pooled = halves.var(axis=1).mean(axis=0) + halves.mean(axis=1).var(axis=0, ddof=1)
    return np.asarray(np.sqrt((pooled + TINY) / (halves.var(axis=1, ddof=1).mean(axis=0) + TINY)))


class _Model:
    """The hierarchical logit, with all customers' curves in one array and all their terms in another.

    A point holds the `size` unknowns, standardised by their priors. The first `shared` are the population's.
    """

    def __init__(self, customers: Sequence[Customer], criteria: int) -> None:
        self._curves = [curve for customer in customers for curve in customer.curves]
        self._customer_of_curve = np.repeat(np.arange(len(customers)), [len(each.curves) for each in customers])
        lengths = [len(curve.names) for curve in self._curves]
        self._first_terms = np.cumsum([0, *lengths[:-1]])
        self._curve_of_term = np.repeat(np.arange(len(lengths)), lengths)
        self._criterion_of_curve = np.array([curve.criterion for curve in self._curves])
        self._criterion_of_term = self._criterion_of_curve[self._curve_of_term]
        all_names = [name for curve in self._curves for name in curve.names]
        names, firsts, self._name_of_term = np.unique(all_names, return_index=True, return_inverse=True)
        roles = np.array([role for curve in self._curves for role in curve.roles])
        self._is_worth, self._is_bend = (roles == "worth") * 1.0, (roles == "bend") * 1.0
        # However many bent terms a curve has, together they start level with the straight line.
        self._offsets = -np.log(np.maximum(self._curve_sums(self._is_bend), 1)) * self._is_bend
        self._differences = sparse.block_diag([sparse.csr_array(each.differences) for each in customers], format="csr")
        self._transposed = self._differences.T.tocsr()
        self._customers, self._criteria = len(customers), criteria
        sizes = Unknowns(1, 1, 1, 1, criteria, criteria, len(names), criteria, len(lengths), len(roles))
        self._means, self._sds = np.repeat(PRIOR, sizes, axis=0).T.copy()
        self._parts = Unknowns(*(slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))))
        self._sds[self._parts.term_means][roles[firsts] == "worth"] = WORTH_SD
        self.size, self.shared = sum(sizes), self._parts.own_weights.start

    def start(self, rng: np.random.Generator) -> Floats:
        """Returns a random point of low sharpness, where no choice is so unlikely that it is taken for a slip."""
        point = rng.normal(0, 0.3, self.size)
        point[self._parts.sharpness_log_odds] = -1.5
        return point

    def _curve_sums(self, terms: Floats) -> Floats:
        return np.add.reduceat(terms, self._first_terms)[self._curve_of_term]

    def _customer_sums(self, curves: Floats) -> Floats:
        return np.asarray(np.bincount(self._customer_of_curve, curves), float)[self._customer_of_curve]

    def _unknowns(self, point: Floats) -> Unknowns[Floats]:
        values = self._means + self._sds * point
        return Unknowns(*(values[part] for part in self._parts))

    def _weights(self, at: Unknowns[Floats]) -> tuple[Floats, Floats]:
        """Returns each curve's weight, and the spread of its score."""
        spreads = np.exp(at.log_spread + at.weight_log_spreads)
        spreads /= (np.exp(at.weight_means) + SPREAD_OFFSET) ** SPREAD_SLOPE
        spreads = spreads[self._criterion_of_curve]
        odds = np.exp(at.weight_means[self._criterion_of_curve] + spreads * at.own_weights)
        return odds / self._customer_sums(odds), spreads

    def _mixes(self, at: Unknowns[Floats]) -> tuple[Floats, Floats]:
        """Returns each term's coefficient as a multiple of its curve's weight, and the spread of its score."""
        spreads = np.exp(at.log_spread + at.term_log_spreads)[self._criterion_of_term]
        means = self._offsets + at.bend * self._is_bend + at.term_means[self._name_of_term]
        odds = np.exp(means + spreads * at.own_terms)
        return odds / np.where(self._is_worth, 1 + odds, self._curve_sums(odds * (1 - self._is_worth))), spreads

    def swings(self, points: Iterable[Floats]) -> Floats:
        """Returns (points, customers, criteria): each criterion's best utility minus its worst."""
        unknowns = map(self._unknowns, points)
        coefficients = np.array([self._weights(at)[0][self._curve_of_term] * self._mixes(at)[0] for at in unknowns])
        swings = np.zeros((len(coefficients), self._customers, self._criteria))
        by_curve = np.split(coefficients, self._first_terms[1:], axis=1)
        for curve, customer, own in zip(self._curves, self._customer_of_curve, by_curve, strict=True):
            swings[:, customer, curve.criterion] += np.ptp(own @ curve.heights.T, axis=1)
        return swings

    def log_density(self, point: Floats) -> tuple[float, Floats]:
        """Returns the log posterior density, up to a constant, and its gradient."""
        at = self._unknowns(point)
        (weights, weight_spreads), (mixes, term_spreads) = self._weights(at), self._mixes(at)
        sharpness, slip = MOST_SHARPNESS * expit(at.sharpness_log_odds), expit(at.slip_log_odds)
        coefficients = weights[self._curve_of_term] * mixes
        margins = sharpness * (self._differences @ coefficients)
        right = expit(margins)
        chances = (1 - slip) * right + slip / 2

        # Each `by_x` is the log-likelihood's derivative in x.
        by_margin = (1 - slip) * right * (1 - right) / chances
        by_log_coefficient = coefficients * (self._transposed @ (sharpness * by_margin))
        by_log_weight = np.add.reduceat(by_log_coefficient, self._first_terms)
        by_weight_score = by_log_weight - weights * self._customer_sums(by_log_weight)
        by_log_total = self._curve_sums(by_log_coefficient * (1 - self._is_worth))
        by_term_score = by_log_coefficient - mixes * np.where(self._is_worth, by_log_coefficient, by_log_total)
        by_own_weight, by_own_term = by_weight_score * weight_spreads, by_term_score * term_spreads
        by_weight_mean = np.bincount(self._criterion_of_curve, by_weight_score, self._criteria)
        by_weight_spread = np.bincount(self._criterion_of_curve, by_own_weight * at.own_weights, self._criteria)
        by_term_spread = np.bincount(self._criterion_of_term, by_own_term * at.own_terms, self._criteria)
        gradient = Unknowns(
            sharpness_log_odds=(1 - sharpness / MOST_SHARPNESS) * (by_margin @ margins),
            slip_log_odds=slip * (1 - slip) * ((0.5 - right) / chances).sum(),
            bend=[by_term_score @ self._is_bend],
            log_spread=[by_weight_spread.sum() + by_term_spread.sum()],
            weight_means=by_weight_mean
            - SPREAD_SLOPE * by_weight_spread / (1 + SPREAD_OFFSET / np.exp(at.weight_means)),
            weight_log_spreads=by_weight_spread,
            term_means=np.bincount(self._name_of_term, by_term_score),
            term_log_spreads=by_term_spread,
            own_weights=by_own_weight,
            own_terms=by_own_term,
        )

        log_prior, by_point = -np.square(point) / 2, -point
        log_prior[self._parts.weight_means] = CONCENTRATION * (at.weight_means - np.exp(at.weight_means))
        by_point[self._parts.weight_means] = CONCENTRATION * (1 - np.exp(at.weight_means))
        return float(np.log(chances).sum() + log_prior.sum()), self._sds * np.concatenate(gradient) + by_point


def hamiltonian_draws(
    log_density: Callable[[Floats], tuple[float, Floats]], start: Floats, dense: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Yields draws by Hamiltonian Monte Carlo, after a warm-up that tunes the step size and the metric.

    `log_density` returns the density's logarithm and its gradient. The density should be no wider than a standard
    Gaussian. The metric allows for correlations among the first `dense` coordinates, and leaves the others as they are.
    """
    point, step, root, gradients = start, 0.02, np.eye(dense), list[Floats]()
    height, gradient = log_density(point)

    def scaled(vector: Floats) -> Floats:
        return np.concatenate([root @ vector[:dense], vector[dense:]])

    for iteration in count(1):
        # Paths are short at first: on a long one, the energy of a poor start would carry the chain far into the tails.
        leaps = min(4 * iteration, LEAPFROG_STEPS)
        momentum, stride = rng.standard_normal(len(point)), step * rng.uniform(0.3, 1.3)
        energy, proposed, slope, path = momentum @ momentum / 2 - height, point, gradient, []
        with np.errstate(all="ignore"):  # a path that diverges is rejected
            for leap in range(leaps):
                momentum += (stride if leap else stride / 2) * scaled(slope)
                proposed = proposed + stride * scaled(momentum)
                proposed_height, slope = log_density(proposed)
                path.append(slope[:dense])
            momentum += stride / 2 * scaled(slope)
            energy_error = momentum @ momentum / 2 - proposed_height - energy
        chance = float(np.exp(np.minimum(-energy_error, 0))) if np.isfinite(energy_error) else 0.0
        if is_accepted := rng.random() < chance:
            point, height, gradient = proposed, proposed_height, slope
        if iteration > WARM_UP:
            yield point
            continue
        step *= np.exp((chance - ACCEPTANCE) * (0.6 if iteration <= METRIC_UPDATES[-1] else 0.25))
        gradients += path if is_accepted else [gradient[:dense]]
        if iteration in METRIC_UPDATES:
            # The covariance of the gradient is the mean curvature. The metric's root undoes its excess.
            curvatures, axes = np.linalg.eigh(np.transpose(gradients) @ gradients / len(gradients))
            root, gradients = axes / np.sqrt(np.maximum(curvatures / MOST_CURVATURE, 1)) @ axes.T, []
