"""Whole interviews of a random person. After each step, the bound must cover everyone who could have said the same."""

import json
import random

import numpy as np

import regretopt

from .brute_force import Options
from .checks import TOLERANCE, expect
from .generators import Rule

STRATEGIES = ["default"] * 4 + ["eus", "eus-iteration", "regret", "regret-iteration", "current", "random"]
TIE_MARGIN = 0.03
MOST_RIVALS = 30


class Interviewee:
    """Drives an interview, and keeps its own list of the `steps` that stand, each a kind and what was said."""

    def __init__(self, trial):
        self.trial, self.case, self.log = trial, trial.case, trial.log
        self.rng = rng = random.Random(f"interview {self.case.seed}")
        self.tie_margin = TIE_MARGIN * trial.people.unit
        self.settings = {
            "k": rng.choice([2, 2, 3]),
            "seed": rng.randrange(100),
            "strategy": rng.choice(STRATEGIES),
            "shape": "straight" if self.case.absolute else rng.choice(["straight", "curved"]),
            "mistakes": rng.choice([0, 0, 0, 1]),
            "tie_margin": self.tie_margin * 10.0**trial.shown.utility_exponent,
            "time_budget": rng.choice([0.02, 0.15]) if trial.uses_solver else rng.choice([None] * 5 + [0.002]),
        }
        self.ranks = random.Random(f"rankings {self.case.seed}")
        share = self.ranks.choice([0, 0.005, 0.005, 0.04])
        self.margin = share * trial.people.unit
        if share != 0.005:  # which is the default
            self.settings["margin"] = self.margin * 10.0**trial.shown.utility_exponent
        if self.ranks.random() < 0.3:
            self.settings["k"] = 4
        self.log(f"Interview {self.settings}")
        self.interview = regretopt.Interview(trial.problem, **self.settings)
        self.thresholds = {}
        self.opening = self._opening_statement()
        self.knots, self.people = trial.class_of(self.interview, **self.opening)
        self.steps, self._offers = [], {}
        draws = np.random.default_rng(rng.getrandbits(32))
        corners = self.people.extreme(draws.normal(size=(rng.choice([1, 4, 4]), self.people.size)))
        self.weights = draws.dirichlet(np.ones(len(corners))) @ corners
        self.log(f"weights {self.weights}, knots {self.knots}")

    def _opening_statement(self):
        """Sometimes says how much is enough, or makes a wish. Either changes the class of people, so it comes first."""
        shown, draw = self.trial.shown, self.rng.random()
        criterion = self.rng.choice([c for c in self.case.criteria if not c.levels])
        name, (low, high) = criterion.name, self.trial.options.extremes(criterion)
        low, high = max(low, self.trial.ranges[name][0]), min(high, self.trial.ranges[name][1])
        if draw > 0.3 or self.case.absolute or criterion.breaks or high - low < 0.1:
            return {}
        value = round(round(low + self.rng.uniform(0.2, 0.8) * (high - low), 2) + 0.001, 3)
        self.thresholds = {name: [value]}
        if draw < 0.15:
            self.log(f"enough {name} {value}")
            self.interview.enough(name, shown.write(name, value))
            return {"enough": {name: value}}
        wish = Rule(name, self.rng.choice(["<=", ">="]), value)
        self.log(f"wish {wish}")
        try:
            self.interview.wish(shown.rule(wish))
        except regretopt.OutOfTimeError:  # as with a requirement, a short budget may not settle whether any option fits
            expect(self.settings["time_budget"], "refusal: out of time with no time budget")
            return {}
        return {"wish": wish}

    def _verified(self, options, offer):
        """A solver's plan that misses a wish by its tolerance alone is moved onto the wish's limit."""
        copies, wish = self.trial.verified(options, offer), self.opening.get("wish")
        for option in copies if wish and self.case.model else ():
            if abs(option[wish.name] - wish.value) < TOLERANCE / 10:
                option[wish.name] = wish.value
        return copies

    def run(self, tally):
        tally.update(f"interview step: {kind}" for kind in self.opening)
        if self.ranks.random() < 0.25:
            self.make_sure()
        actions = [self.answer] * 10 + [self.require, self.require, self.undo, self.reload, self.assume]
        for _ in range(self.rng.randint(2, 5 if self.trial.uses_solver else 8)):
            if done := self.rng.choice(actions)():
                tally[f"interview step: {done}"] += 1
                self.check_recommendation()

    def make_sure(self):
        self.log("go on with sets of four")
        self.interview.go_on(0.02 * self.trial.people.unit * 10.0**self.trial.shown.utility_exponent, k=4)
        self.steps.append(("continuation", None))

    def _said(self, kind):
        return [what for each, what in self.steps if each == kind]

    def _offer(self, *further):
        rules = (*self._said("requirement"), *further)
        if rules not in self._offers:
            knots = {name: self.knots.get(name, []) + self.thresholds.get(name, []) for name in self.trial.ranges}
            self._offers[rules] = Options(self.case, rules, knots)
        return self._offers[rules]

    def _surely_on_offer(self, options, rejected=()):
        """Without those that "none" may have removed: an option's twins and, in a model, its neighbourhood."""

        def is_near(option, other):
            if not self.case.model:
                return all(option[c.name] == other[c.name] for c in self.case.criteria)
            steps = {name: 0.101 * (high - low) + 1e-6 for name, (low, high) in self.trial.ranges.items()}
            return all(c.sign * (option[c.name] - other[c.name]) <= steps[c.name] for c in self.case.criteria)

        rejected = [*rejected, *(option for shown in self._said("none") for option in shown)]
        return [option for option in options if not any(is_near(option, other) for other in rejected)]

    def answer(self):
        if (question := self.interview.ask()) is None:
            return None
        shown = self._verified(question.options, self._offer())
        features = self.people.features(shown)
        utilities, draw = features @ self.weights, self.rng.random()
        choice, gaps = int(utilities.argmax()), utilities.max() - utilities
        is_close = self.case.model and np.sort(gaps)[1] < 10 * self.trial.tolerance
        worst = None
        if draw < 0.06:
            kind, choice, what = "none", "none", shown
        elif gaps.max() < 0.99 * self.tie_margin and (draw < 0.7 or is_close):
            kind, choice, what = "answer", "tie", [(a - b, self.tie_margin) for a in features for b in features]
        elif draw < 0.1 or is_close:
            kind, choice, what = "skip", "skip", None
        elif draw > 0.6 and len(self._said("mistake")) < self.settings["mistakes"]:
            kind, what, (choice, worst, _) = "mistake", None, self._ordered(-utilities)
        else:
            choice, worst, pairs = self._ordered(utilities)
            kind, what = "answer", [(features[worse] - features[better], self.margin) for better, worse in pairs]
        self.log(f"tell {choice!r}, worst {worst} ({kind}) of {shown}")
        try:
            self.interview.tell(question, **({"choice": choice} if worst is None else {"best": choice, "worst": worst}))
        except regretopt.InfeasibleError as error:
            is_last = kind == "none" and not self._surely_on_offer(self._offer().points, shown)
            expect(is_last, f"false status: infeasible after an answer: {error}")
            return None
        except regretopt.OutOfTimeError:
            expect(kind == "none" and self.settings["time_budget"], "refusal: an answer ran out of time")
            return None
        self.steps.append((kind, what))
        if kind == "answer" and (worst is not None or isinstance(choice, list)):
            return "ranking" if worst is None else "best and worst"
        return "tie" if choice == "tie" else kind

    def _ordered(self, utilities):
        """A choice or a ranking, perhaps a worst, and the pairs that they state. Close calls go either way."""
        felt = utilities + [self.ranks.uniform(-0.45, 0.45) * self.margin for _ in utilities]
        order, form = np.argsort(-felt, kind="stable").tolist(), self.ranks.choice(["best", "worst", "top", "all"])
        if self.case.model and not self.margin and np.diff(np.sort(felt)).min() < 10 * self.trial.tolerance:
            form = "best"
        places = {"top": 2, "all": len(order)}.get(form, 1)
        pairs = [(order[a], order[b]) for a in range(places) for b in range(a + 1, len(order))]
        if form == "worst":
            return order[0], order[-1], pairs + [(other, order[-1]) for other in order[1:-1]]
        return order[0] if form == "best" else order[:places], None, pairs

    def require(self):
        names = [c.name for c in self.case.criteria if not c.levels] + list(
            self.case.model.bounds if self.case.model else ()
        )
        name, point = self.rng.choice(names), self.rng.choice(self.trial.options.points)
        value = max(-2000, min(round(point[name]), 5000)) + self.rng.choice([-1, 0, 0, 1])
        rule = Rule(name, self.rng.choice(["<=", ">="]), value)
        if rule in self._said("requirement"):
            return None
        self.log(f"require {rule}")
        offer = self._offer(rule)
        try:
            self.interview.require(self.trial.shown.rule(rule))
        except regretopt.InfeasibleError as error:
            expect(not self._surely_on_offer(offer.points), f"false status: a requirement is infeasible: {error}")
            return "infeasible requirement"
        except regretopt.OutOfTimeError:
            expect(self.settings["time_budget"], "refusal: out of time with no time budget")
            return None
        except regretopt.InputError as error:  # as in loading, if no cap can be proven
            expect(offer.rays and "bound" in str(error), f"refusal: {error}")
            return None
        expect(offer.points, "false status: a requirement that no option meets was accepted")
        self.steps.append(("requirement", rule))
        return "requirement"

    def assume(self):
        totals = {name: row for name, row in self.people.totals.items() if row.any()}
        if self.case.absolute or len(totals) < 2 or self._said("assumption"):
            return None
        less, more = sorted(self.rng.sample(list(totals), 2), key=lambda name: totals[name] @ self.weights)
        self.log(f"assume {more} >= {less}")
        self.interview.assume(f"{more} >= {less}")
        self.steps.append(("assumption", (totals[less] - totals[more], 0)))
        return "assumption"

    def undo(self):
        if not self.steps:
            return None
        self.log("undo")
        self.interview.undo()
        self.steps.pop()
        return "undo"

    def reload(self):
        self.log("reload")
        record, before = json.loads(json.dumps(self.interview.to_dict())), self.interview.statements
        self.interview = regretopt.Interview.from_dict(record, self.trial.problem)
        expect(self.interview.statements == before, f"lost on reloading: {self.interview.set_aside}")
        return "reload"

    def _cuts(self):
        """What is known of the weights. Mistakes that are allowed and were not made excuse other answers."""
        answers = self._said("answer")
        spare = self.settings["mistakes"] - len(self._said("mistake"))
        answers = self.rng.sample(answers, max(0, len(answers) - spare))
        return self._said("assumption") + [cut for cuts in answers for cut in cuts]

    def check_recommendation(self):
        trial, people, offer, cuts = self.trial, self.people, self._offer(), self._cuts()
        best = self.interview.recommend(self.rng.choice([1, 1, 2]))
        shortlist = self._verified(best.options, offer)
        for shown in self._said("none"):
            expect(shortlist[0] not in shown, f"infeasible option: {shortlist[0]} was ruled out")
        chosen, rivals = people.features(shortlist), people.front(self._surely_on_offer(offer.points))
        rivals = rivals[np.argsort(-rivals @ self.weights)[:MOST_RIVALS]]
        claims = [(1, best.max_regret)] + [(len(chosen), best.shortlist_max_regret)] * (len(chosen) > 1)
        is_listed = not trial.uses_solver and self.case.space != "compiled"
        is_exact = is_listed and not (self.settings["time_budget"] or best.mistakes or self._said("none"))
        for size, claimed in claims:
            true, weights = people.max_regret(chosen[:size], rivals, cuts)
            bound = trial.shown.read_utility(claimed)
            claim = f"an interview proves {bound} for {shortlist[:size]}, whose max regret is at least {true}"
            self.log(claim)
            expect(bound >= true - trial.tolerance, f"false bound: {claim}")
            # Where the bound is exact, it can depend on no unit and no order.
            expect(bound <= true + trial.tolerance or not is_exact, f"loose bound: {claim}")
        expect(best.probable_loss <= best.max_regret, "false estimate: the probable loss is above the bound")
        for name in people.totals.keys() & best.weight_ranges.keys():
            low, high = (trial.shown.read_weight(name, end) for end in best.weight_ranges[name])
            possible = np.vstack([weights, self.weights][not len(rivals) :]) @ people.totals[name]
            is_covered = low - 10 * TOLERANCE <= possible.min() and possible.max() <= high + 10 * TOLERANCE
            expect(is_covered, f"false bound: the weight of {name} is in {low, high}, but may be {possible}")
        if (
            self.rng.random() < 0.15
            and (explanation := self.interview.explain()).verdict == "proven"
            and explanation.rival
        ):
            option, rival = people.features(self._verified([explanation.option, explanation.rival], offer))
            lead = people.max_regret(option[None], rival[None], cuts)[0]
            expect(lead <= trial.tolerance, f"false proof: a rival that cannot be better may lead by {lead}")
