import itertools
import json
import pickle

import numpy as np
import pyomo.environ as pyo
import pytest
from samples import catalog
from scipy.optimize import linprog

import regretopt
from regretopt import ClashError, InputError, Interview, decide

SIGNS = {"cost": -1, "speed": 1, "room": 1}
CRITERIA = {name: {"prefer": "high" if sign > 0 else "low"} for name, sign in SIGNS.items()}
TASTES = {"Ann": (0.7, 0.2, 0.1), "Bo": (0.1, 0.7, 0.2), "Cy": (0.3, 0.1, 0.6)}


@pytest.fixture(scope="module")
def headphones():
    return regretopt.load("example:headphones")


def configurator(seed, space):
    rng = np.random.default_rng(seed)
    attributes = {
        part: {f"{part}{at}": dict(zip(SIGNS, rng.integers(1, 30, 3).tolist(), strict=True)) for at in range(3)}
        for part in "abc"
    }
    return regretopt.load(
        {"attributes": attributes, "criteria": CRITERIA, "rules": ["not (a == 'a0' and b == 'b1')"]}, space=space
    )


def answered(problem, utility, answers, **settings):
    interview = Interview(problem, time_budget=None, **settings)
    for _ in range(answers):
        if question := interview.ask():
            interview.tell(question, int(np.argmax([utility(option.attributes) for option in question.options])))
    return interview


def straight(weights, rows):
    values = np.array([[row[name] * sign for name, sign in SIGNS.items()] for row in rows])
    slopes = np.array(weights) / np.ptp(values, axis=0)
    return lambda row: slopes @ [row[name] * sign for name, sign in SIGNS.items()]


def every_option(problem):
    return [problem.space.option(problem.space.point(at)) for at in range(len(problem.space.rows))]


def brute_force(members, options):
    """(accepted options, members): each regret from one SciPy LP over all rivals' own copies of the weights."""
    ids = [option.id for option in options if all(each.is_on_offer(option) for each in members.values())]
    columns = []
    for interview in members.values():
        step = interview._state
        weights = step.belief.certain.cut(*step.belief.cuts)
        features, blocks = np.array([step.problem.point(each).features for each in ids]), np.eye(len(ids))
        region = {
            "A_ub": np.kron(blocks, weights.rows),
            "b_ub": np.tile(weights.limits, len(ids)),
            "A_eq": np.kron(blocks, weights.simplex * 1.0),
            "b_eq": np.ones(len(ids)),
            "bounds": list(zip(weights.lower, weights.upper, strict=True)) * len(ids),
        }
        leads = [features - own for own in features]
        columns.append([(linprog(-x.ravel(), **region).x.reshape(x.shape) * x).sum(axis=1).max() for x in leads])
    return dict(zip(ids, np.transpose(columns), strict=True))


def assert_optimal(decision, regrets):
    assert decision.status == "optimal"
    least = min(each.max() for each in regrets.values())
    assert (decision.max_regret, decision.lower) == pytest.approx((least, least), abs=2e-6)
    own = [member.max_regret for member in decision.members.values()]
    assert own == pytest.approx(regrets[decision.option.id], abs=2e-6)


def test_members_with_models_of_their_own_agree_with_brute_force(headphones):
    ann = answered(headphones, lambda row: row["sound"] - row["price"] / 40, 5)
    bo = answered(headphones, lambda row: row["sound"] + min(row["battery"], 20) / 10, 5)
    cy = answered(headphones, lambda row: row["sound"] - row["price"] / 90, 4, shape="straight")
    ann.require("price <= 250")
    ann.wish("style == 'in-ear'")
    bo.wish("style == 'over-ear'")
    bo.enough("battery", 20)
    cy.wish("mass <= 200")
    cy.tell(cy.ask(), "none")
    members = {"Ann": ann, "Bo": bo, "Cy": cy}
    assert not any(each.conflict for each in members.values())
    before = [each.events for each in members.values()]
    decision = decide(members)
    assert_optimal(decision, brute_force(members, every_option(headphones)))
    assert [each.events for each in members.values()] == before
    assert "On Style, Ann favours in-ear, Bo favours over-ear." in [each.text for each in decision.disagreements]
    for name, member in decision.members.items():
        assert member.favourite == members[name].recommend().option
        assert 0 <= member.expected_loss <= member.max_regret >= member.probable_loss


@pytest.mark.parametrize(
    ("space", "shape"), [("listed", "curved"), ("compiled", "curved"), ("mip", "straight"), ("mip", "curved")]
)
def test_every_space_agrees_with_brute_force_and_bounds_each_truthful_member(space, shape):
    listed, problem = configurator(1, "listed"), configurator(1, space)
    options = every_option(listed)
    utilities = {name: straight(TASTES[name], [each.attributes for each in options]) for name in ("Ann", "Bo")}
    asked = {name: answered(listed, utility, 3, shape=shape) for name, utility in utilities.items()}
    asked["Bo"].forbid("c", "c0")
    members = {name: Interview.from_dict(each.to_dict(), problem) for name, each in asked.items()}
    regrets = brute_force(members, options)
    decisions = [decide(members, time_limit=0), decide(members, time_limit=None)]
    assert_optimal(decisions[1], regrets)
    for decision in decisions:
        assert decision.lower - 1e-7 <= min(each.max() for each in regrets.values())
        for name, utility in utilities.items():
            best = max(utility(each.attributes) for each in options if each.id in regrets)
            assert best - utility(decision.option.attributes) <= decision.members[name].max_regret + 1e-7


@pytest.mark.parametrize("shape", ["straight", "curved"])
def test_an_optimiser_gets_valid_bounds(shape):
    rows = [each.attributes for each in every_option(configurator(2, "listed"))]
    spans = {name: [min(row[name] for row in rows), max(row[name] for row in rows)] for name in SIGNS}
    problem = regretopt.load(
        optimise=lambda weights: max(rows, key=lambda row: sum(weights[name] * row[name] for name in SIGNS)),
        criteria={name: {**CRITERIA[name], "range": spans[name]} for name in SIGNS},
    )
    utilities = {name: straight(weights, rows) for name, weights in TASTES.items()}
    members = {name: answered(problem, utility, 2, shape=shape) for name, utility in utilities.items()}
    decision = decide(members, time_limit=2)
    assert 0 <= decision.lower <= decision.max_regret < 1
    for name, utility in utilities.items():
        loss = max(map(utility, rows)) - utility(decision.option.attributes)
        assert loss <= decision.members[name].max_regret + 1e-7


def test_with_no_time_the_bounds_still_hold(headphones):
    members = {"Ann": answered(headphones, lambda row: -row["price"], 2), "Bo": Interview(headphones)}
    decision, regrets = decide(members, time_limit=0), brute_force(members, every_option(headphones))
    assert decision.lower - 1e-9 <= min(each.max() for each in regrets.values())
    assert regrets[decision.option.id].max() <= decision.max_regret + 1e-9


def test_the_best_guess_has_the_least_expected_loss(headphones):
    members = {"Ann": answered(headphones, lambda row: row["sound"], 1), "Bo": Interview(headphones)}
    options, losses = every_option(headphones), []
    for step in (each._state for each in members.values()):
        weights, chances = step.belief.posterior.sample
        utilities = weights @ np.array([step.problem.point(each.id).features for each in options]).T
        losses.append(chances @ (utilities.max(axis=1, keepdims=True) - utilities))
    decision, greatest = decide(members), np.max(losses, axis=0)
    assert decision.best_guess == options[greatest.argmin()]
    assert decision.best_guess_loss == pytest.approx(greatest.min(), abs=1e-3)


def test_estimates_count_the_appeal_that_a_prior_learned():
    columns = {"id": ["p", "q", "r", "cult"], "a": [10, 0, 7, 6], "b": [0, 10, 7, 6]}
    problem = catalog(columns, {"a": {}, "b": {}}, catalog={"id": "id"})
    appeal = {"options": [("cult", "")], "rows": [[0.25, 0.05]]}
    prior = {"kind": "learned", "parts": [{"share": 1, "prior": {"kind": "default"}}], "appeal": appeal}
    ann = Interview(problem, prior=prior, shape="straight")
    decision, own = decide({"Ann": ann}), ann.recommend()
    assert (decision.option.id, decision.max_regret) == ("r", pytest.approx(0.3))
    assert decision.best_guess == own.option == decision.members["Ann"].favourite
    assert (own.option.id, decision.best_guess_loss) == ("cult", pytest.approx(own.expected_loss))
    assert decision.members["Ann"].expected_loss == pytest.approx(ann.ranking()[1].expected_loss, abs=0.01)


def test_a_none_rules_out_what_it_did_on_that_members_own_scale():
    def line(top):
        model = pyo.ConcreteModel()
        model.x, model.y = pyo.Var(bounds=(0, 10)), pyo.Var(bounds=(0, 10))
        model.limit = pyo.Constraint(expr=model.x + model.y <= 10)
        return regretopt.load(model, criteria={name: {"range": [0, top]} for name in "xy"})

    problem, bo = line(10), Interview(line(40), shape="straight", time_budget=None)
    bo.tell(bo.ask(), "none")
    members = {"Ann": Interview(problem, shape="straight"), "Bo": Interview.from_dict(bo.to_dict(), problem)}
    members["Ann"].assume("x >= 0.8")
    members["Bo"].assume("x >= 0.8")
    assert members["Bo"].is_on_offer(decide(members).option)


def test_tied_bounds_are_broken_by_expected_loss_and_the_silent_member_is_asked_next():
    # Each is the worst on something, so every worst case is the whole scale.
    rows = {"p": (0, 0, 0), "q": (9, 9, 0), "fair": (1, 8, 0), "r": (9, 0, 9)}
    attributes = {"item": {name: dict(zip(SIGNS, row, strict=True)) for name, row in rows.items()}}
    problem = regretopt.load({"attributes": attributes, "criteria": CRITERIA})
    ann = Interview(problem, shape="straight")
    ann.assume("cost >= 0.4")
    ann.assume("speed >= 0.4")
    decision = decide({"Ann": ann, "Bo": Interview(problem, shape="straight")})
    assert (decision.option.attributes["item"], decision.ask_next) == ("fair", "Bo")
    assert decision.max_regret == pytest.approx(1)


def test_allowed_mistakes_widen_only_that_members_bound(headphones):
    """The bound never narrows. It widens only if the worst case rests on an answer, which depends on the questions."""
    widenings = []
    for seed in range(3):
        sure = answered(headphones, lambda row: row["sound"] - row["price"] / 40, 6, seed=seed)
        record = sure.to_dict()
        record["settings"]["mistakes"] = 1
        members = decide({"sure": sure, "unsure": Interview.from_dict(record, headphones)}).members
        assert (members["sure"].mistakes, members["unsure"].mistakes) == (0, 1)
        widenings.append(members["unsure"].max_regret - members["sure"].max_regret)
    assert min(widenings) > -1e-9 and max(widenings) > 0.1


def test_a_clash_names_the_fewest_statements_and_whose_they_are(headphones):
    rules = {
        "Ann": "style != 'in-ear'",
        "Bo": "style != 'on-ear'",
        "Cy": "style != 'over-ear'",
        "Di": "price <= 100",
        "Ed": "price >= 101",
    }
    members = {name: Interview(headphones) for name in rules}
    for name, rule in rules.items():
        members[name].require(rule)
    with pytest.raises(ClashError) as raised:
        decide(members)
    clash = {name: said.about for name, said in raised.value.clash}
    assert len(clash) == 2
    assert clash.items() <= rules.items()
    assert all(f"{name} requires {rule}" in str(raised.value) for name, rule in clash.items())
    assert not any(all(members[name].is_on_offer(each) for name in clash) for each in every_option(headphones))


def test_members_must_share_a_problem(headphones):
    ann = Interview(headphones)
    again = decide({"Ann": ann, "Bo": Interview(regretopt.load("example:headphones"))})
    assert again.option == decide({"Ann": ann, "Bo": Interview(headphones)}).option
    free, bound = (
        catalog({"a": [0, 1], "b": [1, 0]}, {"a": {}, "b": {}}, weights={"known": k}) for k in ([], ["a >= b"])
    )
    for wrong, message in itertools.chain(
        [({"Ann": Interview(bound), "Bo": Interview(free)}, "different problems")],
        [({"Ann": ann, "Bo": Interview(configurator(1, "listed"))}, "Bo and Ann were asked about different problems")],
        [({}, "by name"), ([ann], "by name"), ({"Ann": "ann.json"}, "a name with an Interview")],
    ):
        with pytest.raises(InputError, match=message):
            decide(wrong)


def test_the_command(headphones, run, tmp_path):
    members = {
        "ann": answered(headphones, lambda row: -row["price"], 4),
        "bo": answered(headphones, lambda row: row["sound"], 4),
    }
    for name, interview in members.items():
        interview.save(tmp_path / f"{name}.json")
    words, expected = ("decide", "example:headphones", "ann.json", "bo.json"), decide(members)
    result = json.loads(run(*words, "--json").stdout)
    assert (result["option"]["id"], list(result["members"])) == (expected.option.id, ["ann", "bo"])
    assert result["max_regret"] == pytest.approx(expected.max_regret)
    assert "Price matters more to ann" in run(*words).stdout
    assert "given twice" in run(*words, "ann.json").stderr


def test_a_clash_survives_pickling():
    problem = regretopt.load("example:headphones")
    members = {"ann": regretopt.Interview(problem), "bob": regretopt.Interview(problem)}
    members["ann"].require("price <= 100")
    members["bob"].require("price >= 200")
    with pytest.raises(regretopt.ClashError) as raised:
        regretopt.decide(members)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy), vars(copy)) == (regretopt.ClashError, str(raised.value), vars(raised.value))
