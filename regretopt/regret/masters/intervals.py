"""The master problem for one option and independent intervals of weights. See models/master.md."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline, Share
from regretopt.regret.adversaries.unlisted import VertexScan
from regretopt.regret.masters.mip import MipMaster
from regretopt.regret.search import RegretSearch
from regretopt.solvers.enumeration import cardinality_cuts, integer_points
from regretopt.solvers.lp import DenseLp, Optimum, with_level
from regretopt.spaces.base import Capability, Point, stack
from regretopt.spaces.mip.formulation import Formulation, SpaceProgram
from regretopt.tolerances import BOUND_PADDING, MARGIN
from regretopt.utility.polytope import Cut, Polytope

REFUTED_IN_A_ROW = 8
"""After this many proposals are refuted by a heuristic, one goes to the exact adversary, so that progress shows."""
CUT_ROUNDS = 6
"""How often the relaxation is solved and cut before its duals are used."""
MOST_DENSE_ENTRIES = 50_000
"""The candidates of a program with a larger matrix are not listed."""
LISTING_EFFORT = 5e6
"""How many numbers one attempt to list the candidates may compute. That takes about as long as one small MIP."""
RIVAL_GAP_SHARES = (0.125, 1.0)
"""The best rival is usually close to the relaxation's bound, so a small share of the gap is listed first."""


class Candidates(NamedTuple):
    """The program's solutions (n, columns) and their features (n, d). Any other has a regret of at least `cutoff`."""

    solutions: Floats
    features: Floats
    cutoff: float


class RelaxedMaster:
    """The linear relaxation of the master for one option, solved, whose duals serve to list the options of low regret.

    `region` is the relaxation of the space's program. Regret is measured from `best`, a utility for each witness.
    """

    def __init__(self, region: Polytope, program: SpaceProgram, witnesses: Floats, best: Floats) -> None:
        self._region, self._program = region, program
        self._rows, self._limits = -witnesses @ program.effects.T, witnesses @ program.constants - best
        lifted = with_level(region, np.column_stack([self._rows, -np.ones(len(best))]), self._limits, -np.inf, np.inf)
        optimum = DenseLp(lifted).maximise(-np.eye(1, lifted.dimension, region.dimension)[0])
        # The region holds a known option, so if the LP finds none, prices of 0 prove nothing and do no harm.
        point, self._prices = optimum or Optimum(np.append(region.lower, 0), np.zeros(len(lifted.limits)))
        self.features: Floats = self._features_of(point[:-1])
        self.regret = float(point[-1])

    @property
    def bound(self) -> float:
        """A lower bound on every option's regret, rebuilt from the duals so that it holds however inexact they are."""
        master, total = self._below(0.0), self._prices[len(self._region.limits) :].sum()
        excess = -master.ceiling(-self._prices @ master.rows) - self._prices @ master.limits
        return float(excess / total) - MARGIN if total else -np.inf

    def candidates(self, cutoff: float, deadline: Deadline) -> Candidates | None:
        """List every solution whose regret is below the cutoff, or return None if there are too many."""
        solutions = integer_points(self._below(cutoff), self._prices, LISTING_EFFORT, deadline)
        return None if solutions is None else Candidates(solutions, self._features_of(solutions), cutoff)

    def _below(self, cutoff: float) -> Polytope:
        return self._region.cut(Cut(self._rows, self._limits + cutoff))

    def _features_of(self, solutions: Floats) -> Floats:
        return solutions @ self._program.effects + self._program.constants


class IntervalMaster(MipMaster):
    """The master for one option and independent intervals of weights.

    Where the linear relaxation leaves few options that could beat the incumbent, they are listed, and no MIP is needed.

    Otherwise the first proposal is the best option for the midpoint weights, which has at most twice the least regret
    (Kasperski and Zielinski 2006). Local search then proposes the incumbent's neighbours until the witnesses rule them
    all out, and the master MIP raises the lower bound with those witnesses. The MIP comes last, since it proposes poor
    options until it has very many witnesses.
    """

    def __init__(self, search: RegretSearch, formulation: Formulation) -> None:
        super().__init__(search, 1)
        self._box, self._formulation = search.weights.certain, formulation
        self._proposed: list[Point] = []
        self._untried: list[Point] = []
        self._candidates: Candidates | None = None
        self._too_many_below = np.inf
        """The least cutoff for which the candidates could not be listed."""
        self._target, self._has_asked_mip = np.inf, False

    def first_guess(self) -> list[Point]:
        space, deadline = self._pool.space, self._search.deadline.share(Share.FIRST_GUESS)
        middle = (self._box.lower + self._box.upper)[None] / 2
        if self._region is not None:
            # Any cutoff gives a valid list, so the first needs neither the best guess nor a proof of its regret.
            (guess,) = space.propose(middle, deadline)
            self._pool.add([guess])
            (rival,) = space.propose(self._weights_against(guess.features)[None], deadline)
            rival = self._best_rival(guess.features, self._lead(rival, guess.features), deadline) or rival
            self._add_rival(rival, guess.features, 0.0)
            cutoff = max(self._lead(rival, guess.features), 0.0) + 2 * MARGIN
            self._list_below(cutoff, deadline)
            self._proposed = self._best_candidate(cutoff, deadline)
        self._proposed = self._proposed or space.best(middle, deadline).points
        return self._proposed

    def below(self, target: float) -> list[Point] | None:
        if not self._has_candidates(target):
            self._list_below(target, self._search.deadline)
        if self._has_candidates(target):
            return self._best_candidate(target, self._search.deadline) or None
        if target < self._target:  # so the last proposal is the incumbent
            self._target, self._untried = target, self._pool.space.neighbours(self._proposed[0])
        for _ in range(REFUTED_IN_A_ROW):
            # Without a lower bound one master comes first, so that a search that is cut short has one.
            neighbour = self._best_neighbour(target) if self._has_asked_mip or self.lower > 0 else []
            self._proposed, self._has_asked_mip = neighbour or super().below(target) or [], True
            if not self._proposed or not self._refute(self._proposed[0], target):
                break
        return self._proposed or None

    @cached_property
    def _region(self) -> Polytope | None:
        """The space's linear relaxation with cuts, if its program is small and has only bounded whole numbers."""
        # Any other adversary means that the user asked for MIPs alone.
        if not (isinstance(self._search.adversary, VertexScan) and self._formulation.has_time(self._search.deadline)):
            return None
        program = self._formulation.program.program
        is_bounded = np.isfinite(program.upper - program.lower).all()
        if not (is_bounded and program.integer.all()) or np.prod(program.matrix.shape) > MOST_DENSE_ENTRIES:
            return None
        matrix, limits = program.matrix.toarray(), np.append(program.row_upper, -program.row_lower)
        box = Polytope.box(program.lower, program.upper, np.zeros(len(program.cost), bool))
        region = box.cut(Cut(np.vstack([matrix, -matrix])[np.isfinite(limits)], limits[np.isfinite(limits)]))
        return region.cut(cardinality_cuts(region))

    def _has_candidates(self, target: float) -> bool:
        return self._candidates is not None and self._candidates.cutoff >= target

    def _list_below(self, cutoff: float, deadline: Deadline) -> None:
        """List every solution whose regret against the witnesses is below the cutoff, unless there are too many."""
        if self._region is None or cutoff >= self._too_many_below:
            return
        for _ in range(CUT_ROUNDS):
            relaxed = RelaxedMaster(self._region, self._formulation.program, *self._witnesses())
            self.lower, features = max(self.lower, relaxed.bound), relaxed.features
            if deadline.expired or not self._cut_off(
                features, self._interpolated(features), relaxed.regret + MARGIN, deadline
            ):
                break
        if (candidates := relaxed.candidates(cutoff, deadline)) is None:
            self._too_many_below = cutoff
        else:
            self._candidates = candidates

    def _best_candidate(self, target: float, deadline: Deadline) -> list[Point]:
        """Solve the master over the candidates, adding witnesses until no rival is found against the best one."""
        if self._candidates is None:
            return []
        (solutions, features, cutoff), is_option = self._candidates, np.ones(len(self._candidates.features), bool)
        while not deadline.expired:
            witnesses, best = self._witnesses()
            regrets = np.where(is_option, (best[:, None] - witnesses @ features.T).max(axis=0), np.inf)
            least = float(regrets.min(initial=cutoff))
            self.lower = max(self.lower, least - BOUND_PADDING)
            if least >= target - MARGIN:
                break
            at = int(regrets.argmin())
            if (member := self._formulation.option_at(solutions[at])) is None:
                is_option[at] = False
                continue
            rival = self._best_rival(features[at], least, deadline)
            if rival is None or not self._add_rival(rival, features[at], least + MARGIN):
                self._pool.add([rival] if rival else [])
                return [member]
        return []

    def _best_rival(self, features: Floats, lead: float, deadline: Deadline) -> Point | None:
        """Return the best rival among those with at least this lead, if they are few enough to list.

        The list also proves the best utility for the features' worst weights, which spares the adversary its solve.
        """
        assert self._region is not None
        weights = self._weights_against(features)
        relaxed = RelaxedMaster(self._region, self._formulation.program, weights[None], weights[None] @ features)
        for share in RIVAL_GAP_SHARES:
            cutoff = relaxed.regret + share * (MARGIN - lead - relaxed.regret)
            if (rivals := relaxed.candidates(cutoff, deadline)) is None:
                break
            if len(utilities := rivals.features @ weights):
                self._pool.ceilings.append((weights, max(float(utilities.max()), float(weights @ features - cutoff))))
                return self._formulation.option_at(rivals.solutions[utilities.argmax()])
        return None

    def _best_neighbour(self, target: float) -> list[Point]:
        if not self._untried:
            return []
        witnesses, best = self._witnesses()
        regrets = (best - stack(self._untried) @ witnesses.T).max(axis=1)
        ranked = [self._untried[at] for at in np.argsort(regrets, kind="stable") if regrets[at] < target - MARGIN]
        self._untried = ranked[1:]
        return ranked[:1]

    def _witnesses(self) -> tuple[Floats, Floats]:
        """Return the witnesses, and the best utility that the pool attains for each."""
        witnesses = self._search.witnesses()
        return witnesses, (witnesses @ self._pool.features.T).max(axis=1)

    def _refute(self, member: Point, target: float) -> bool:
        return self._pool.space.can(Capability.BATCHES) and self._cut_off(
            member.features, self._weights_against(member.features), target, self._search.deadline
        )

    def _cut_off(self, features: Floats, weights: Floats, target: float, deadline: Deadline) -> bool:
        """Find a good option for the weights by a heuristic, and try it as a rival to the features."""
        (rival,) = self._pool.space.propose(weights[None], deadline)
        return self._add_rival(rival, features, target)

    def _add_rival(self, rival: Point, features: Floats, target: float) -> bool:
        """Add a rival and its witness if it leads the features by the target, and return whether it does."""
        witness = self._weights_favouring(rival.features)
        if self._lead(rival, features) < target or not self._search.weights.contains(witness):
            return False
        self._pool.add([rival])
        self._pool.add_witnesses(witness[None])
        return True

    def _lead(self, rival: Point, features: Floats) -> float:
        return float(self._weights_favouring(rival.features) @ (rival.features - features))

    def _weights_favouring(self, features: Floats) -> Floats:
        """Return the ends of the weight intervals that favour an option with these features."""
        lowest, highest = self._pool.space.relaxed_extent
        return np.where(features - lowest > highest - features, self._box.upper, self._box.lower)

    def _weights_against(self, features: Floats) -> Floats:
        return np.where(self._weights_favouring(features) == self._box.upper, self._box.lower, self._box.upper)

    def _interpolated(self, features: Floats) -> Floats:
        """Return the worst weights for a fractional solution, which fall linearly as its features rise."""
        lowest, highest = self._pool.space.relaxed_extent
        shares = (features - lowest) / np.where(highest > lowest, highest - lowest, 1)
        return self._box.upper - shares.clip(0, 1) * (self._box.upper - self._box.lower)
