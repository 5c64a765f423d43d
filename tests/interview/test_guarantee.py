"""The claims of docs/explanation/guarantee.md, for people built from its words, who share no code with the product."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import regretopt
from regretopt import InfeasibleError, Interview

GRADES = ["poor", "fair", "good", "fine"]
CRITERIA = {
    "price": {"prefer": "low", "money": True},
    "ram": {},
    "size": {"prefer": "ideal"},
    "grade": {"order": GRADES},
    "brand": {"prefer": "any"},
}
TIE_MARGIN, SLACK = 0.02, 1e-6


def catalog(rng):
    n = rng.integers(4, 16)
    columns = {
        "price": rng.integers(4, 40, n) * 25,
        "ram": rng.choice([2, 4, 6, 8, 12, 16, 24, 32, 64], n),
        "size": rng.choice([11.6, 13.3, 14, 14.7, 15.6, 17.3], n),
        "grade": rng.choice(GRADES, n),
        "brand": rng.choice(["Ash", "Elm", "Oak"], n),
        "light": rng.integers(0, 2, n),
    }
    for name, two in {"price": [90, 700], "ram": [4, 16], "grade": GRADES[1:3], "light": [0, 1]}.items():
        columns[name][:2] = two
    columns["size"][2:4], columns["brand"][2:4] = [13.3, 15.6], ["Ash", "Elm"]
    return pd.DataFrame(columns, index=[str(row + 1) for row in range(n)])


def shares(rng, n):
    """Often at a corner, where a bound is tight."""
    drawn = rng.dirichlet(np.full(n, rng.choice([0.15, 1.0]))) + 1e-3
    return drawn / drawn.sum()


def concave(rng, gains, corners):
    """From 0 at no gain to 1 at the last corner, each slope at most the one before."""
    corners = np.unique([0, *corners])
    slopes = np.cumsum(shares(rng, len(corners) - 1) / corners[:0:-1])[::-1]
    heights = np.append(0, np.cumsum(slopes * np.diff(corners)))
    return np.interp(gains, corners, heights / heights[-1])


class Person:
    """`unsaid` are the traits that put them outside the class until they are stated."""

    def __init__(self, rng, table, knots, straight_price):
        self.rng, self.table, self.unsaid, self.enough = rng, table, set(), {}
        values = {
            "price": self._price(knots["price"], straight_price),
            "ram": self._diminishing("ram", 1, knots["ram"]),
            "size": self._size(knots["size"]),
            "grade": self._grade(),
            "brand": self._brand(),
            "light": table.light.to_numpy(float),
        }
        weights = shares(rng, 6)
        self.ignored = rng.choice(["ram", "size", "grade", "brand", "light"], rng.integers(3), replace=False).tolist()
        self.ignored += ["light"] * rng.integers(2)
        weights[[list(values).index(name) for name in self.ignored]] = 0
        self.weights = dict(zip(values, weights / weights.sum(), strict=True))
        self.unsaid |= {("wish", "light == 1")} if self.weights["light"] else set()
        self.utility = pd.Series(sum(self.weights[name] * values[name] for name in values), table.index)

    def _diminishing(self, name, sign, knots):
        raw = sign * self.table[name].to_numpy(float)
        worst, top = raw.min(), raw.max()
        if self.rng.random() < 0.5:
            top = self.rng.choice([*raw[raw > worst], self.rng.uniform(worst, top)])
            self.enough[name] = sign * float(top)
            self.unsaid.add(("enough", name))
        return concave(self.rng, raw - worst, [sign * k - worst for k in knots if sign * k < top] + [top - worst])

    def _price(self, knots, is_straight):
        price = self.table.price.to_numpy(float)
        if is_straight:
            return (price.max() - price) / np.ptp(price)
        bent, ratios = self._diminishing("price", -1, knots), self.rng.choice([0, 0.5, 1])
        corners = np.geomspace(price.min(), price.max(), 24)
        logarithm = np.interp(np.maximum(price, self.enough.get("price", 0)), corners, np.log(price.max() / corners))
        return (1 - ratios) * bent + ratios * logarithm / logarithm.max()

    def _size(self, knots):
        size = self.table["size"].to_numpy(float)
        self.ideal = float(self.rng.choice([*knots, round(self.rng.uniform(9, 20), 1)]))
        self.unsaid |= set() if self.ideal in knots else {("favourite", "size")}
        distance, squared = abs(size - self.ideal), self.rng.choice([0, 0.4, 1])
        near, far = abs(np.clip(self.ideal, size.min(), size.max()) - self.ideal), distance.max()
        corners = np.linspace(near, far, 7)
        square = np.interp(distance, corners, (far**2 - corners**2) / (far**2 - near**2))
        return (1 - squared) * (far - distance) / (far - near) + squared * square

    def _grade(self):
        places = self.table.grade.map(GRADES.index).to_numpy()
        top = int(self.rng.integers(places.min() + 1, places.max() + 1))
        self.enough["grade"] = GRADES[top]
        heights = np.append(0, np.cumsum(shares(self.rng, top - places.min())))
        return heights[np.minimum(places, top) - places.min()]

    def _brand(self):
        levels = self.rng.permutation(self.table.brand.unique()).tolist()
        self.favourite = levels[0]
        return self.table.brand.map(dict(zip(levels, [1, self.rng.random(), 0], strict=False))).to_numpy(float)

    def choice(self, question):
        utilities = self.utility[[option.id for option in question.options]].to_numpy()
        spread = np.ptp(utilities)
        return "tie" if spread < 1e-4 or (spread < TIE_MARGIN and self.rng.random() < 0.5) else int(utilities.argmax())

    def relation(self):
        """A number is a share of the instance's own criteria."""
        one, other = sorted(self.rng.choice(list(CRITERIA), 2, replace=False), key=self.weights.get)
        share = self.weights["price"] / (1 - self.weights["light"])
        return self.rng.choice([f"{other} >= {one}", f"price >= {0.9 * share:.9f}", f"price <= {share + 0.01:.9f}"])


def act(action, interview, person):
    rng, table = person.rng, person.table
    some_option = rng.choice(on_offer(interview, table))
    if action in ("answer", "none") and (question := interview.ask()):
        interview.tell(question, "none" if action == "none" else person.choice(question))
    elif action == "require":
        interview.require(f"price <= {rng.choice(table.price)}")
    elif action == "assume":
        interview.assume(str(person.relation()))
    elif action == "favourite":
        interview.wish(f"brand == '{person.favourite}'")
    elif action == "ideal":
        interview.wish(f"size == {person.ideal}")
    elif action == "wish":
        interview.wish("light == 1")
    elif action == "enough":
        name = str(rng.choice(list(person.enough)))
        interview.enough(name, person.enough[name])
    elif action == "ignore" and (names := [name for name in person.ignored if name in CRITERIA]):
        interview.ignore(str(rng.choice(names)))
    elif action == "critique":
        interview.critique(
            some_option, str(rng.choice(["price", "ram", "size", "grade"])), str(rng.choice(["more", "less"]))
        )
    elif action == "consider":
        interview.consider(some_option)
    elif action == "retract" and interview.statements:
        interview.retract(interview.statements[rng.integers(len(interview.statements))])
    elif action == "undo" and interview.can_undo:
        interview.undo()
    elif action == "reopen":
        return Interview.from_dict(json.loads(json.dumps(interview.to_dict())), interview.problem)
    return interview


def on_offer(interview, table):
    refused = {option.id for each in interview.answers if each.choice == "none" for option in each.question.options}
    for rule in interview.requirements:
        table = table.query(rule)
    return [row for row in table.index if row not in refused]


def missing(interview, person):
    return person.unsaid - {(said.kind, said.about) for said in interview.statements}


def check(interview, person):
    offer, best, utility = on_offer(interview, person.table), interview.recommend(2), person.utility
    assert best.option.id in offer
    assert 0 <= best.probable_loss <= best.max_regret <= 1 + SLACK
    assert not interview.set_aside
    if missing(interview, person):
        return
    loss = utility[offer].max() - utility[best.option.id]
    assert loss <= best.max_regret + SLACK
    assert utility[offer].max() - utility[[o.id for o in best.options]].max() <= best.shortlist_max_regret + SLACK
    assert (interview.conflict, best.mistakes) == ([], interview.settings.mistakes)
    for name, (low, high) in best.weight_ranges.items():
        assert low - SLACK <= person.weights[name if name in CRITERIA else "light"] <= high + SLACK
    if best.max_regret_money is not None:
        assert loss / person.weights["price"] * np.ptp(person.table.price) <= best.max_regret_money + 1e-3
    for answer in interview.answers:
        shown = [option.id for option in answer.question.options]
        if isinstance(answer.choice, int) and shown[answer.choice] in offer and best.option.id in shown:
            assert (
                best.option.id == shown[answer.choice] or np.ptp(utility[[best.option.id, shown[answer.choice]]]) == 0
            )
    reason = interview.explain(str(person.rng.choice(offer)))
    if reason.verdict == "proven":
        assert utility[reason.option.id] >= utility[reason.rival.id] - SLACK


def check_named_answers_suffice(interview, person):
    """With only those answers left, the rival is still proven no better, whenever the same option is recommended."""
    reason = interview.explain()
    if reason.verdict != "proven":
        return
    named = {answer.question.id for answer in reason.answers}
    for answer in interview.answers:
        if answer.question.id not in named and answer.choice != "none":
            interview.withdraw(answer.question)
    if interview.recommend().option.id == reason.option.id:
        again = interview.explain(reason.rival)
        assert (again.verdict, len(again.answers)) == ("proven", len(named))


WORDS = [
    "none",
    "require",
    "assume",
    "favourite",
    "ideal",
    "wish",
    "enough",
    "ignore",
    "critique",
    "consider",
    "retract",
    "undo",
    "reopen",
]


@pytest.mark.slow
@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    seed=st.integers(0, 2**32),
    actions=st.lists(st.just("answer") | st.sampled_from(WORDS), min_size=6, max_size=14),
    strategy=st.sampled_from(["default", "regret", "random"]),
    k=st.sampled_from([2, 2, 3]),
    mistakes=st.sampled_from([0, 0, 0, 1]),
    straight_price=st.booleans(),
)
def test_no_truthful_person_in_the_class_is_told_anything_false(seed, actions, strategy, k, mistakes, straight_price):
    rng = np.random.default_rng(seed)
    table = catalog(rng)
    criteria = CRITERIA | {"price": CRITERIA["price"] | {"shape": "straight"}} if straight_price else CRITERIA
    problem = regretopt.load(table.reset_index(drop=True), criteria=criteria)
    interview = Interview(problem, k, strategy=strategy, mistakes=mistakes, tolerance=0, time_budget=None)
    knots = {name: axis["knots"] for name, axis in interview.to_dict()["scale"]["criteria"].items()}
    person = Person(rng, table, knots, straight_price)
    for action in actions:
        log = interview.events
        try:
            interview = act(action, interview, person)
        except InfeasibleError:
            assert action in ("none", "require", "critique")
            assert [event for event in interview.events if event.is_step] == [event for event in log if event.is_step]
        if not on_offer(interview, table):
            return
        if action not in ("critique", "consider") and rng.random() < 0.3:
            check(interview, person)
    for kind, name in sorted(missing(interview, person)):
        if kind == "enough":
            interview.enough(name, person.enough[name])
        else:
            act("wish" if kind == "wish" else "ideal", interview, person)
    for _ in range(2):
        act("answer", interview, person)
    check(interview, person)
    check_named_answers_suffice(interview, person)
    # With the weights all but known, only the curves are left to keep the bound open.
    names = {name: name if name in CRITERIA else "`(light == 1)`" for name, own in person.weights.items() if own}
    top = max(names, key=person.weights.get)
    for name in sorted(names.keys() - {top}):
        ratio = person.weights[name] / person.weights[top]
        interview.assume(f"{0.99 * ratio:.12f} * {names[top]} <= {names[name]} <= {1.01 * ratio:.12f} * {names[top]}")
    for name in sorted(set(person.ignored) & set(CRITERIA)):
        interview.ignore(name)
    check(interview, person)
    for rival in on_offer(interview, table):
        if (reason := interview.explain(rival)).verdict == "proven":
            assert person.utility[reason.option.id] >= person.utility[reason.rival.id] - SLACK


def test_the_money_bound_holds_while_another_criterion_bends():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        table = catalog(rng)
        criteria = CRITERIA | {"price": CRITERIA["price"] | {"shape": "straight"}}
        interview = Interview(regretopt.load(table.reset_index(drop=True), criteria=criteria), tolerance=0)
        knots = {name: axis["knots"] for name, axis in interview.to_dict()["scale"]["criteria"].items()}
        people = (Person(rng, table, knots, straight_price=True) for _ in range(1_000))
        person = next(each for each in people if not each.unsaid and each.weights["price"] > 0.5)
        interview.assume("price >= 0.5")
        for _ in range(2):
            act("answer", interview, person)
        assert interview.recommend().max_regret_money is not None
        check(interview, person)


@pytest.mark.parametrize("form", ["auto", "mip"])
@pytest.mark.parametrize("scale", ["relative", "absolute"])
def test_the_bound_is_exact_on_a_configurator_after_each_kind_of_wish(form, scale):
    """With the weights known, the worst case is the worse of the two shapes that an ideal can have."""
    parts = {
        "memory": {"s": (0, 4, 0), "m": (30, 16, 0), "l": (90, 32, 0)},
        "screen": {"small": (0, 0, 12), "mid": (25, 0, 14), "big": (10, 0, 18)},
        "body": {"tin": (0, 0, 0), "oak": (20, 0, 0)},
    }
    names = ("price", "ram", "size")
    attributes = {
        part: {level: dict(zip(names, own, strict=True)) for level, own in levels.items()}
        for part, levels in parts.items()
    }
    weights = dict(zip(names, (0.5, 0.2, 0.3) if scale == "relative" else (0.01, 0.02, 0.06), strict=True))
    criteria = {
        name: {"prefer": prefer, "shape": "straight", "weight": [weights[name]] * 2}
        for name, prefer in zip(names, ("low", "high", "ideal"), strict=True)
    }
    instance = {"attributes": attributes, "criteria": criteria, "weights": {"scale": scale}}
    interview = Interview(regretopt.load(instance, space=form), time_budget=None)
    interview.enough("ram", 12)
    interview.wish("size == 15")
    interview.wish("body == 'oak'")
    rows = [
        (*np.sum([parts[part][level] for part, level in zip(parts, levels, strict=True)], axis=0), levels[2] == "oak")
        for levels in product(*parts.values())
    ]
    price, ram, size, oak = np.array(rows, float).T
    falls = [abs(size - 15) / 3, ((size - 15) / 3) ** 2]
    if scale == "relative":
        own = [0.5 * (135 - price) / 135 + 0.2 * (np.minimum(ram, 12) - 4) / 8 - 0.3 * fall for fall in falls]
        people = np.array([*own, oak])
    else:
        own = [-0.01 * price + 0.02 * np.minimum(ram, 12) - 0.06 * 6 * fall for fall in falls]
        people = np.array([*own, *(each + 1.35 * oak for each in own)])
    best = interview.recommend()
    taken = rows.index((*map(best.option.attributes.get, names), best.option.attributes["body"] == "oak"))
    assert best.max_regret == pytest.approx((people.max(axis=1) - people[:, taken]).max(), abs=1e-6)


def test_every_bound_is_in_the_users_units_after_enough_has_widened_an_absolute_scale():
    table = pd.DataFrame({"a": [0, 50, 100, 20], "b": [9, 5, 0, 8]})
    criteria = {"a": {"range": [90, 100], "weight": [0, 1]}, "b": {"weight": [0, 2]}}
    seen = []
    problem = regretopt.load(table, criteria=criteria, weights={"scale": "absolute"})
    interview = Interview(problem, stop=lambda view: seen.append((view.max_regret, view.expected_loss)))
    interview.enough("a", 30)
    best = interview.recommend()
    leads = np.minimum(table, [30, 9]).to_numpy()
    leads = leads - leads[int(best.option.id) - 1]
    regret = max((leads @ weights).max() for weights in product((0, 1), (0, 2)))
    interview.tell(interview.ask(), 0)
    assert [best.max_regret, interview.answers[0].max_regret_before] == pytest.approx([regret, regret])
    assert seen == [pytest.approx((regret, best.expected_loss))]
