"""`likely`, `chances` and `next_choice`, against brute force over every build."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import regretopt
from regretopt.errors import InputError
from regretopt.spaces.compiled import marginals, weighted

PARTS = {
    "frame": {"steel": (400, 120), "alloy": (651, 100), "carbon": (1503, 75)},
    "motor": {"none": (0, 0), "light": (807, 41), "strong": (1310, 83)},
    "brakes": {"rim": (43, 3), "disc": (160, 7)},
    "gears": {"three": (95, 11), "eight": (211, 16), "twelve": (389, 9)},
    "lamp": {"no": (0, 0), "yes": (57, 2)},
    "rack": {"no": (0, 0), "yes": (74, 6)},
    "colour": {"red": (0, 0), "green": (0, 0), "black": (0, 0)},
    "saddle": {"sport": (0, 0), "soft": (0, 0)},
}
RULES = ["motor != 'none' -> brakes == 'disc'", "frame == 'carbon' -> motor != 'strong'", "price <= 2750"]
CRITERIA = {"price": {"prefer": "low"}, "mass": {"prefer": "low"}}


def valid_builds():
    for values in itertools.product(*PARTS.values()):
        b = dict(zip(PARTS, values, strict=True))
        b["price"], b["mass"] = map(sum, zip(*(PARTS[name][b[name]] for name in PARTS), strict=True))
        if (b["motor"] == "none" or b["brakes"] == "disc") and (b["frame"], b["motor"]) != ("carbon", "strong"):
            yield from [b] * (b["price"] <= 2750)


BUILDS = pd.DataFrame(valid_builds())


def simulated_orders():
    b = BUILDS
    appeal = b.price / 900 + 2.0 * (b.colour == "black") + 1.5 * (b.saddle == "soft") + 1.0 * (b.lamp == "yes")
    return b.sample(400, weights=np.exp(appeal), replace=True, random_state=0)[list(PARTS)]


def load(space="compiled", criteria=CRITERIA, has_orders=True):
    attributes = {
        name: {value: {"price": price, "mass": mass} for value, (price, mass) in values.items()}
        for name, values in PARTS.items()
    }
    document = {"attributes": attributes, "rules": RULES, "criteria": criteria}
    return regretopt.load(document, space=space, orders=simulated_orders() if has_orders else None)


@pytest.fixture(scope="module", params=["compiled", "listed"])
def problem(request):
    return load(request.param)


@pytest.fixture(scope="module")
def compiled():
    return load()


def weighted_builds(problem):
    """Every valid build, with the probability that the distribution gives that one build."""
    states = np.column_stack([BUILDS[name].map(list(values).index) for name, values in PARTS.items()])
    return BUILDS.assign(p=np.exp(problem.orders.log_probabilities(states.astype(float))))


def shares(builds, name):
    return (builds.groupby(name).p.sum() / builds.p.sum()).reindex(list(PARTS[name]), fill_value=0.0).to_dict()


def rows_of(builds, option):
    return builds[(builds[list(PARTS)] == [option.attributes[name] for name in PARTS]).all(axis=1)]


def assert_matches(interview, builds, error=1e-9):
    assert rows_of(builds, interview.likely()).p.tolist() == [pytest.approx(builds.p.max())]
    for name in PARTS:
        found, true = interview.chances(name), shares(builds, name)
        assert found == pytest.approx(true, abs=error)
        assert [value for value in found if found[value] == 0] == [value for value in true if true[value] == 0]
        assert interview.chances()[name] == found


CASES = {
    "nothing": ([], "p > 0"),
    "picks": (["frame == 'alloy'", "colour != 'black'"], "frame == 'alloy' and colour != 'black'"),
    "rule": (["colour == 'black' -> lamp == 'no'"], "colour != 'black' or lamp == 'no'"),
    "nested": (
        ["(saddle == 'soft' and price > 1500) == (colour == 'red' or gears == 'three')"],
        "(saddle == 'soft' and price > 1500) == (colour == 'red' or gears == 'three')",
    ),
    "budget": (["price <= 1700"], "price <= 1700"),
    "strict budget": (["price < 595"], "price < 595"),
    "least budget": (["price <= 538"], "price <= 538"),
    "two budgets": (["price <= 1900", "mass <= 150"], "price <= 1900 and mass <= 150"),
    "band": (["price >= 1000", "price <= 1400"], "1000 <= price <= 1400"),
    "equation": (["price == 2004 or mass == 134"], "price == 2004 or mass == 134"),
    "all kinds": (
        ["price <= 2100", "gears != 'eight'", "motor == 'none' or saddle == 'sport'"],
        "price <= 2100 and gears != 'eight' and (motor == 'none' or saddle == 'sport')",
    ),
}


def requiring(problem, case):
    interview, (rules, query) = regretopt.Interview(problem, time_budget=None), CASES[case]
    for rule in rules:
        interview.require(rule)
    return interview, weighted_builds(problem).query(query)


@pytest.mark.parametrize("case", CASES)
def test_requirements_are_conditioned_on_exactly(problem, case):
    interview, builds = requiring(problem, case)
    assert_matches(interview, builds)
    entropies = {name: entropy(list(shares(builds, name).values())) for name in PARTS}
    assert entropies[interview.next_choice] == pytest.approx(max(entropies.values()))
    assert set(interview.open_choices) == {name for name in PARTS if builds[name].nunique() > 1}


@pytest.mark.parametrize("case", ["nothing", "budget", "strict budget", "least budget"])
def test_one_budget_is_exact_by_its_dynamic_program_alone(compiled, case, monkeypatch):
    monkeypatch.setattr(weighted, "PRODUCT_EFFORT", -(10**9))
    monkeypatch.setattr(marginals, "FOURIER_BLOCK", 5_000)
    assert_matches(*requiring(compiled, case))


@pytest.mark.parametrize("case", ["budget", "strict budget", "two budgets", "band", "rule", "all kinds"])
def test_what_is_too_wide_is_sampled_and_stays_valid(compiled, case, monkeypatch):
    monkeypatch.setattr(weighted, "PRODUCT_EFFORT", -(10**9))
    monkeypatch.setattr(marginals, "FOURIER_EFFORT", 0)
    assert_matches(*requiring(compiled, case), error=0.06)


@pytest.mark.parametrize("case", ["picks", "nested", "budget", "two budgets"])
def test_a_mixture_is_conditioned_as_a_whole(case, monkeypatch):
    problem = load()
    layers = problem.orders.layers
    problem.orders.log_weights = weights = np.random.default_rng(1).normal(size=(len(layers.owner), 3))

    def log_probabilities(states):
        wrong = np.ones((layers.literals.shape[1], len(states)))
        firsts = np.array(list(problem.orders.compiled.first_literal.values()))
        wrong[(states.astype(int) + firsts[: len(PARTS)]).T, np.arange(len(states))] = 0
        wrong[sum(map(len, PARTS.values())) :] = 0
        return np.log(np.exp(layers.best(-(layers.literals @ wrong))[1].T @ weights).sum(axis=1))

    monkeypatch.setattr(problem.orders, "log_probabilities", log_probabilities)
    interview, builds = requiring(problem, case)
    assert len(rows_of(builds, interview.likely())) == 1
    for name in PARTS:
        assert interview.chances(name) == pytest.approx(shares(builds, name), abs=1e-9)


def test_builds_that_were_turned_down_are_excluded(problem):
    interview, builds = requiring(problem, "budget")
    for _ in range(2):
        interview.consider(interview.likely())
        interview.tell(question := interview.ask(), "none")
        ids = [",".join(f"{name}={build[name]}" for name in PARTS) for build in builds.to_dict("records")]
        assert not any(map(interview.is_on_offer, question.options))
    on_offer = np.array([interview.is_on_offer(each) for each in ids])
    assert_matches(interview, builds[on_offer])


def test_undo_restores_the_chances_and_a_full_build_leaves_no_choice(problem):
    interview = regretopt.Interview(problem)
    before, suggested = interview.chances(), interview.likely()
    while name := interview.next_choice:
        interview.fix(name, suggested.attributes[name])
    assert interview.likely() == suggested
    while interview.can_undo:
        interview.undo()
    assert interview.chances() == before


def test_wishes_are_followed_where_they_can_be_and_rule_nothing_out(problem):
    interview, builds = requiring(problem, "budget")
    for wish in ("colour == 'green'", "lamp == 'no'", "colour == 'red'", "frame == 'carbon' and motor == 'light'"):
        interview.wish(wish)
    wished = builds.query("colour == 'red' and lamp == 'no'")
    assert rows_of(wished, interview.likely()).p.tolist() == [pytest.approx(wished.p.max())]
    for name in PARTS:
        true = {value: 0.9 * share + 0.1 * shares(builds, name)[value] for value, share in shares(wished, name).items()}
        assert interview.chances(name) == pytest.approx(true)


def test_a_favourite_and_an_ideal_value_are_followed():
    interview = regretopt.Interview(load(criteria={"colour": {"prefer": "any"}, "mass": {"prefer": "ideal"}}))
    interview.wish("colour == 'green'")
    interview.wish("mass == 70")
    assert [interview.likely().attributes[name] for name in ("colour", "mass")] == ["green", BUILDS.mass.min()]


def worth(option):
    return -option.attributes["price"] - 9 * option.attributes["mass"]


def test_the_orders_choose_among_equals_and_leave_the_bound_alone(problem, request):
    plain = load(request.node.callspec.params["problem"], has_orders=False)
    own, other = (regretopt.Interview(each, seed=1, time_budget=None) for each in (problem, plain))
    builds = weighted_builds(problem)
    for _ in range(3):
        questions = [own.ask(), other.ask()]
        assert list(map(worth, questions[0].options)) == list(map(worth, questions[1].options))
        assert {(each.attributes["colour"], each.attributes["saddle"]) for each in questions[0].options} == {
            ("black", "soft")
        }
        for interview, question in zip((own, other), questions, strict=True):
            interview.tell(question, question.options.index(max(question.options, key=worth)))
        best = own.recommend()
        assert best.max_regret == pytest.approx(other.recommend().max_regret, abs=1e-9)
        equals = builds.query("price == {price} and mass == {mass}".format(**best.option.attributes))
        assert rows_of(builds, best.option).p.item() == pytest.approx(equals.p.max())
        assert own.likely() == best.option
        assert own.chances("frame")[best.option.attributes["frame"]] >= 0.9
    reopened = regretopt.Interview.from_dict(other.to_dict(), problem)
    assert reopened.recommend().max_regret == pytest.approx(best.max_regret, abs=1e-9)
    for option in (
        own.complete({"motor": "light"}).option,
        regretopt.decide({"a": own, "b": reopened}).option,
        *regretopt.solve(problem, k=2).options,
    ):
        assert (option.attributes["colour"], option.attributes["saddle"]) == ("black", "soft")


def test_without_orders_the_error_says_how_to_give_them():
    interview = regretopt.Interview(load(has_orders=False))
    for query in (interview.likely, lambda: interview.chances("frame"), lambda: interview.next_choice):
        with pytest.raises(InputError, match="has no past orders"):
            query()


def test_chances_need_a_variable_with_named_values(compiled):
    with pytest.raises(InputError, match="price is a number"):
        regretopt.Interview(compiled).chances("price")
    with pytest.raises(InputError, match="colour"):
        regretopt.Interview(compiled).chances("color")


@pytest.mark.parametrize("space", ["compiled", "listed"])
@pytest.mark.parametrize("sold", [("large", "small"), ("small", "large")])
def test_other_parts_with_the_same_totals_count_as_equal(space, sold):
    sizes = {"small": {"price": 0.1, "litres": 1}, "large": {"price": 0.7, "litres": 3}}
    document = {"attributes": {"front": sizes, "rear": sizes}, "criteria": {"price": {"prefer": "low"}, "litres": {}}}
    orders = pd.DataFrame([[*sold, 20]], columns=["front", "rear", "count"])
    best = regretopt.Interview(regretopt.load(document, space=space, orders=orders)).complete("litres == 4").option
    assert (best.attributes["front"], best.attributes["rear"]) == sold


FEATURES = """features
    Car
        mandatory
            Engine
                alternative
                    Petrol
                    Diesel
                    Electric
        optional
            Towbar
            Radio
                alternative
                    Basic
                    Premium
constraints
    Electric => !Towbar
"""
SOLD = """Petrol,Diesel,Electric,Towbar,Radio,Basic,Premium,count
true,false,false,false,true,true,false,48
false,true,false,true,true,true,false,22
false,false,true,false,true,true,false,24
false,false,true,false,true,false,true,6
"""


@pytest.fixture
def car(tmp_path):
    (tmp_path / "car.uvl").write_text(FEATURES)
    (tmp_path / "sold.csv").write_text(SOLD)
    (tmp_path / "car.toml").write_text('[model]\nfile = "car.uvl"\norders = "sold.csv"\n')
    return tmp_path / "car.toml"


@pytest.mark.parametrize("space", ["compiled", "listed", "mip"])
def test_a_group_of_alternatives_shares_its_parents_chance(car, space):
    interview = regretopt.Interview(regretopt.load(car, space=space))
    assert interview.chances("Engine") == {False: 0, True: pytest.approx(1)}
    assert "Engine" not in interview.open_choices
    chances = {name: own[True] for name, own in interview.chances().items()}
    assert chances["Petrol"] + chances["Diesel"] + chances["Electric"] == pytest.approx(1, abs=0.01)
    assert chances["Basic"] + chances["Premium"] == pytest.approx(chances["Radio"], abs=0.01)
    interview.fix("Towbar")
    interview.forbid("Petrol")
    assert interview.chances("Electric")[True] == 0
    parts = {name for name, has in interview.likely().attributes.items() if has}
    assert parts == {"Car", "Engine", "Diesel", "Towbar", "Radio", "Basic"}
    assert interview.recommend().option == interview.likely()


def test_the_terminal_goes_through_the_choices(car, run):
    done = run("ask", car, "--json", typed="diesel\nundo\n9\n?\nchances Towbar\nrequire Electric\nbest\nnone\n")
    assert done.returncode == 0, done.stderr
    parts = json.loads(done.stdout)["likely"]["attributes"]
    assert {name for name, has in parts.items() if has} == {"Car", "Engine", "Electric"}
    assert "The suggested build changes: Engine to Electric." in done.stderr
    assert "type a number from 1 to 3" in done.stderr


def test_the_terminal_takes_the_suggestion_on_enter_and_resumes(car, run):
    assert run("ask", car, "--save", "mine.json", typed="\nskip\ndone\n").returncode == 0
    assert regretopt.Interview.load(car.parent / "mine.json", regretopt.load(car)).requirements == ["Petrol == true"]
    assert "Your build" in run("ask", car, "--save", "mine.json", typed="\n" * 5).stdout
    assert "has no [criteria]" in run("ask", car, "--report", "report.html").stderr
    assert "names none" in run("ask", "example:headphones", "--configure").stderr


def test_the_terminal_lists_the_parts_when_a_name_is_missing_or_misspelt(car, run):
    errors = run("ask", car, "--json", typed="chances\nchances Towbr\ndone\n").stderr
    assert re.search(r"name one of [^>]*Engine", errors)
    assert "did you mean 'Towbar'" in errors
