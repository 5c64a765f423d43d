"""Holds what `load`, `solve` and `evaluate` claim against the brute force."""

import itertools
import random
from math import isfinite

import numpy as np
import pandas

import regretopt

from .brute_force import Options, People
from .presentation import Presentation

TOLERANCE = 1e-6
"""As a share of one criterion's whole effect. The manual promises this much of `optimal`, and more of a bound."""


class Failure(AssertionError):
    """A claim that is false. The message starts with its kind, up to a colon."""


def expect(condition, message):
    if not condition:
        raise Failure(message)


class Trial:
    """One presentation of a problem: regretopt's `problem` beside the brute force's `options` and `people`."""

    def __init__(self, case, variant, solver, log):
        self.case, self.solver, self.log = case, solver, log
        self.options = Options(case)
        self.shown = Presentation(case, variant, is_bounded=not self.options.rays)
        self.uses_solver = bool(case.model) or case.space == "mip"
        log(self.shown)

    def load(self):
        """Returns "loaded", or the true reason for which the problem was refused."""
        case, options = self.case, self.options
        extremes = {c.name: options.extremes(c) for c in case.criteria} if options.points else {}
        has_best = all(isfinite(extremes[c.name][c.sign > 0]) for c in case.criteria if extremes)
        try:
            self.problem = self.shown.load(self.solver)
        except regretopt.InfeasibleError as error:
            if not options.points:
                return "infeasible"
            ranges = {c.name: c.range or extremes[c.name] for c in case.criteria}
            expect(has_best and self._may_lack_weights(ranges), f"false status: infeasible: {error}")
            return "no weights"
        except regretopt.InputError as error:
            if not has_best:
                return "unbounded"
            # The manual lets a model be refused if its variables go on for ever and no cap on them can be proven.
            if self.may_lack_caps:
                expect("bound" in str(error), f"refusal: {error}")
                return "no caps"
            raise
        expect(options.points, "false status: an infeasible problem was loaded")
        expect(has_best, "false status: an unbounded problem was loaded")
        self.ranges = self._checked_ranges(extremes)
        self.knots, self.people = self.class_of(regretopt.Interview(self.problem)) if case.curved else ({}, None)
        self.people = self.people or People(case, self.ranges)
        is_anyone = self.people.extreme(np.zeros((1, self.people.size))) is not None
        expect(is_anyone, "false status: weights that cannot hold were accepted")
        if case.model and self.knots:
            self.options = Options(case, knots=self.knots)
        self.rivals, self.tolerance = self.people.front(self.options.points), TOLERANCE * self.people.unit
        self.has_few_options = self.options.is_finite and self.people.size and len(self.rivals) <= 6
        return "loaded"

    def _may_lack_weights(self, ranges):
        """A criterion with no worst value is constant on the payoff table if it conflicts with no other."""
        choices = [[ends] if all(map(isfinite, ends)) else [(0, 1), (0, 0)] for ends in ranges.values()]
        for ends in itertools.product(*choices):
            people = People(self.case, dict(zip(ranges, ends, strict=True)))
            if people.extreme(np.zeros((1, people.size))) is None:
                return True
        return False

    def _checked_ranges(self, extremes):
        """The ends of each scale. Where a payoff table leaves a choice, regretopt's is checked and then taken."""
        case, report, ranges = self.case, regretopt.check(self.problem), dict(extremes)
        if not self.uses_solver:
            expect(report.count == len(self.options.points), f"false count: {report.count} options")
        stated = {criterion.name: criterion.range for criterion in report.criteria}
        uses_table = case.payoff or not np.isfinite(list(extremes.values())).all()
        for criterion in case.criteria:
            if criterion.levels:
                continue
            name, true = criterion.name, criterion.range or extremes[criterion.name]
            found = tuple(self.shown.read(name, end) for end in stated[name])
            margin = 10 * TOLERANCE * max(1, found[1] - found[0])
            message = f"false scale: {name} runs over {found}, and its extremes are {true}"
            if uses_table and not criterion.range and true[0] < true[1]:
                (worst, best), (nadir, ideal) = true[:: criterion.sign], found[:: criterion.sign]
                expect(abs(ideal - best) <= margin and criterion.sign * (nadir - worst) >= -margin, message)
                nadirs = self._nadirs(criterion, best, worst)
                expect(nadirs is None or min(abs(nadir - each) for each in nadirs) <= margin, f"{message}: {nadirs}")
                expect(found[1] - found[0] > margin or (not isfinite(worst) and nadir == ideal), message)
                ranges[name] = found
            else:
                expect(np.allclose(found, true, rtol=0, atol=margin), message)
                ranges[name] = true
        return ranges

    def _nadirs(self, criterion, best, worst):
        """The values at which a payoff table may end: those of efficient options that are best on some criterion."""
        criteria = self.case.criteria
        gains = np.array([[c.sign * option[c.name] for c in criteria] for option in self.options.points])
        leaders = gains[(gains >= gains.max(axis=0) - 1e-9).any(axis=1)]
        efficient = [row for row in leaders if not ((gains >= row - 1e-9).all(1) & (gains > row + 1e-7).any(1)).any()]
        values = {criterion.sign * row[criteria.index(criterion)] for row in efficient}
        conflicts = {value for value in values if abs(value - best) > 1e-7}
        if len(criteria) <= 2 and conflicts:
            return conflicts
        return conflicts | {worst} if isfinite(worst) else None

    def class_of(self, interview, **statements):
        """The knots that an interview's record lists, and the people that its bound must then cover."""
        record, knots, logarithms = interview.to_dict(), {}, []
        for criterion in self.case.criteria:
            name, (low, high) = criterion.name, self.ranges[criterion.name]
            if name in record["settings"]["curved"]:
                axis = record["scale"]["criteria"][name]
                knots[name] = [self.shown.read(name, knot) for knot in axis["knots"]]
                if criterion.prefer == "low" and axis["is_listed"] and knots[name] and 0 < 1.5 * low < high:
                    logarithms.append(name)
        return knots, People(self.case, self.ranges, knots, logarithms, **statements)

    def verified(self, options, among=None):
        """The brute force's own copies of options that regretopt gave, which must be feasible and rightly valued."""
        copies = []
        for claimed in map(self.shown.read_option, options):
            copies.append(exact := (among or self.options).exact(claimed, TOLERANCE))
            expect(exact is not None, f"infeasible option: {claimed}")
            for name in self.shown.exponents:
                expect(
                    abs(claimed[name] - exact[name]) <= 1e-5 * (1 + abs(exact[name])), f"misstated option: {claimed}"
                )
        return copies

    @property
    def may_lack_caps(self):
        """Whether variables other than the slack go on for ever, so that there may be no provable cap on them."""
        model = self.case.model
        return bool(model) and any(abs(ray[v]) > 1e-9 for ray in self.options.rays for v in model.bounds if v != "over")

    def solve(self, settings):
        """Checks one search for the least regret, and returns its result and its bounds in the generator's units."""
        self.log(f"solve {settings}")
        result, k, tolerance = regretopt.solve(self.problem, **settings), settings["k"], self.tolerance
        lower, upper, value = map(self.shown.read_utility, (result.lower, result.upper, result.value))
        expect(1 <= len(result.options) <= k, f"wrong size: {len(result.options)} options for k = {k}")
        chosen = self.people.features(self.verified(result.options))
        true, _ = self.people.max_regret(chosen, self.rivals)
        claim = f"{result.status}, {value} in [{lower}, {upper}], for a set whose max regret is {true}"
        self.log(claim)
        achieved = self._worst_case_regret(chosen) if settings["objective"] == "wr" else true
        expect(min(value, upper) >= achieved - tolerance and lower <= true + tolerance, f"false bound: {claim}")
        is_closed = max(upper, value) - lower <= 2 * tolerance + settings.get("gap", 0) * upper
        expect(result.status != "optimal" or is_closed, f"false status: {claim}")
        if lower > tolerance:
            better = self.people.set_with_less_regret(lower - tolerance, k, self._candidates(k, chosen), self.rivals)
            expect(better is None, f"false bound: {claim}, but another set has {better}")
        if result.witness:
            self.verified([result.witness.rival])
            lead = self.shown.read_utility(result.witness.regret)
            expect(lead <= true + tolerance, f"false witness: it leads by {lead}; {claim}")
        if not self.uses_solver and not self.knots and settings.keys() == {"k", "objective", "method"}:
            expect(result.status == "optimal" or settings["method"] != "exact", f"no proof: {claim}")
        return result, (lower, upper)

    def _candidates(self, k, chosen):
        """Features among which is the best set, if the options are finite or k = 1 and values are straight."""
        if self.options.is_finite or self.knots:
            return self.rivals
        mixtures = self.people.best_mixtures(self.options.pieces, self.rivals)
        return mixtures if k == 1 else np.vstack([mixtures, chosen, self.rivals])

    def evaluate(self, options, settings):
        self.log(f"evaluate {[option.id for option in options]} {settings}")
        evaluation = regretopt.evaluate(self.problem, options, **settings)
        chosen = self.people.features(self.verified(options))
        true = self.people.max_regret(chosen, self.rivals)[0]
        found, after = map(self.shown.read_utility, (evaluation.max_regret, evaluation.worst_case_regret))
        claim = f"evaluate says {evaluation.status}, {found}, for a set whose max regret is {true}"
        expect(found >= true - self.tolerance, f"false bound: {claim}")
        expect(evaluation.status != "optimal" or found <= true + 2 * self.tolerance, f"false status: {claim}")
        if self.has_few_options:
            true = self._worst_case_regret(chosen)
            claim = f"evaluate says {evaluation.status}, {after}, for a set whose worst-case regret is {true}"
            expect(after >= true - self.tolerance, f"false bound: {claim}")

    def _worst_case_regret(self, chosen):
        """The greatest minimax regret after any answer that someone would give with no tie."""
        regrets = [0.0]
        for at, answer in enumerate(chosen):
            cuts = [(other - answer, -10 * self.tolerance) for other in np.delete(chosen, at, axis=0)]
            if all(row.any() for row, _ in cuts):
                leads = (self.rivals[None] - self.rivals[:, None]).reshape(-1, self.people.size)
                if (weights := self.people.extreme(leads, cuts)) is not None:
                    regrets.append((weights * leads).sum(axis=1).reshape(len(self.rivals), -1).max(axis=1).min())
        return max(regrets)

    def solve_expected_utility(self, settings, rng):
        """The expected utility of selection is convex in each option, so some best set consists of vertices."""
        people, names = self.people, [criterion.name for criterion in self.case.criteria]
        corners = people.corners()
        weights = np.random.default_rng(rng.getrandbits(32)).dirichlet(np.full(len(corners), 0.5), 5) @ corners
        columns = {name: weights @ people.totals[name] * self.shown.write_weight(name, 1) for name in names}
        self.log(f"solve {settings} on {columns}")
        result = regretopt.solve(self.problem, scenarios=pandas.DataFrame(columns), **settings)
        true = (people.features(self.verified(result.options)) @ weights.T).max(axis=0).mean()
        sets = itertools.combinations(self.rivals @ weights.T, min(settings["k"], len(self.rivals)))
        best = max(np.max(utilities, axis=0).mean() for utilities in sets)
        lower, upper = map(self.shown.read_utility, (result.lower, result.upper))
        claim = f"{result.status} in [{lower}, {upper}], for a set worth {true} where the best is worth {best}"
        expect(lower <= true + self.tolerance and upper >= best - self.tolerance, f"false bound: {claim}")
        expect(result.status != "optimal" or true >= best - 2 * self.tolerance, f"false status: {claim}")
        return result


def solve_settings(trial, rng):
    """Random settings. A search that may never close gets a gap and a short time limit."""
    methods = ["exact"] * 6 + ["greedy", "iteration", "mip"] + ["mip"] * 4 * (trial.solver != "highs")
    settings = {
        "k": rng.choice([1, 1, 1, 1, 2] if trial.uses_solver else [1, 1, 2, 2, 3]),
        "objective": "wr" if rng.random() < 0.2 and trial.has_few_options else "regret",
        "method": rng.choice(methods),
    }
    if trial.uses_solver or settings["method"] == "mip":
        is_slow = trial.case.curved or (settings["k"] > 1 and not trial.options.is_finite)
        settings |= {"time_limit": 0.5, "gap": 0.2} if is_slow else {"time_limit": 5}
    if rng.random() < 0.05:
        settings["time_limit"] = rng.choice([0.0001, 0.003, 0.02])
    return settings


def check_solving(trial, tally):
    """Checks every solve, unless the MIP method is refused, as the manual allows, for an LP with no caps."""
    try:
        _check_solving(trial, tally)
    except regretopt.InputError as error:
        if not (trial.may_lack_caps and "which a MIP needs" in str(error)):
            raise
        tally["solve: no caps"] += 1


def _check_solving(trial, tally):
    """Solves and evaluates. Some problems are then solved again in other units and another order."""
    case, rng = trial.case, random.Random(f"solving {trial.case.seed}")
    settings = solve_settings(trial, rng)
    result, bounds = trial.solve(settings)
    tally[f"solve: {result.status}"] += 1
    limit = {key: settings[key] for key in settings.keys() & {"time_limit"}}
    if rng.random() < (0.15 if trial.uses_solver else 0.5):
        options = [*result.options, *([result.witness.rival] if result.witness else [])]
        options = list({option.id: option for option in options}.values())
        trial.evaluate(rng.sample(options, min(len(options), rng.randint(1, 2))), limit)
        tally["evaluate"] += 1
    is_plain = trial.people.size and not case.curved and not any(c.levels or c.breaks for c in case.criteria)
    if rng.random() < 0.15 and is_plain:
        method = rng.choice(["exact", "exact", "mip", "greedy", "iteration"])
        result = trial.solve_expected_utility(
            {"k": rng.randint(1, 2), "objective": "eus", "method": method} | limit, rng
        )
        tally[f"solve for expected utility: {result.status}"] += 1
    if rng.random() < 0.25:
        other = Trial(case, trial.shown.variant + 1, trial.solver, trial.log)
        outcome = other.load()
        expect(outcome == "loaded", f"not invariant: in other units and another order the problem is {outcome}")
        for name, (low, high) in trial.ranges.items():
            is_same = np.allclose(other.ranges[name], (low, high), rtol=0, atol=20 * TOLERANCE * max(1, high - low))
            expect(is_same, f"not invariant: {name} runs over {low, high}, and then over {other.ranges[name]}")
        again = other.solve(settings)[1]
        is_same = max(bounds[0], again[0]) <= min(bounds[1], again[1]) + 2 * trial.tolerance
        expect(is_same, f"not invariant: the minimax regret is in {bounds}, and then in {again}")
        tally["second presentation"] += 1
