"""Models with several objectives, taken as they are."""

import itertools
import json

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import regretopt
from regretopt import InputError, Interview
from regretopt.solvers.solver import Solver

BITS = np.array(list(itertools.product((0, 1), repeat=6)))


def dot(amounts, x):
    return sum(int(amount) * x[at] for at, amount in enumerate(amounts))


def knapsack(seed):
    """The model, every plan's objectives, and their signs."""
    rng = np.random.default_rng(seed)
    amounts, sizes = rng.integers(-2, 6, (3, 6)), rng.integers(1, 6, 6)
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(6), domain=pyo.Binary)
    m.room = pyo.Constraint(expr=dot(sizes, m.x) <= 11)
    m.a = pyo.Objective(expr=dot(amounts[0], m.x), sense=pyo.maximize)
    m.b = pyo.Objective(expr=dot(amounts[1], m.x))
    m.c = pyo.Objective(expr=dot(amounts[2], m.x), sense=pyo.maximize)
    m.b.deactivate()
    return m, BITS[BITS @ sizes <= 11] @ amounts.T, np.array([1, -1, 1])


def open_ended(seed):
    """A min-max objective, and the deviation from a goal, whose total an equation defines."""
    rng = np.random.default_rng(seed)
    loads, gains, sizes = rng.integers(1, 9, (2, 6)), rng.integers(1, 9, 6), rng.integers(1, 9, 6)
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(6), domain=pyo.Binary)
    m.peak, m.total = pyo.Var(), pyo.Var()
    m.over, m.under = pyo.Var(domain=pyo.NonNegativeReals), pyo.Var(domain=pyo.NonNegativeReals)
    m.loads = pyo.Constraint(range(2), rule=lambda m, at: m.peak >= dot(loads[at], m.x))
    m.goal = pyo.Constraint(expr=dot(sizes, m.x) - m.over + m.under == 12)
    m.define = pyo.Constraint(expr=m.total == 2 * m.over + m.under)
    m.a, m.b = pyo.Objective(expr=m.peak), pyo.Objective(expr=m.total)
    m.c = pyo.Objective(expr=dot(gains, m.x), sense=pyo.maximize)
    off = BITS @ sizes - 12
    values = np.column_stack([(BITS @ loads.T).max(axis=1), np.maximum(2 * off, -off), BITS @ gains])
    return m, values, np.array([-1, -1, 1])


def schedule(seed):
    """Start times with no bound hold each other up."""
    rng = np.random.default_rng(seed)
    lengths, urgency = rng.integers(1, 9, 4), rng.integers(1, 9, (2, 4))
    m, pairs = pyo.ConcreteModel(), list(itertools.combinations(range(4), 2))
    m.start, m.first = pyo.Var(range(4), domain=pyo.NonNegativeReals), pyo.Var(pairs, domain=pyo.Binary)
    m.late, m.rows = pyo.Var(domain=pyo.NonNegativeReals), pyo.ConstraintList()
    for i, j in pairs:
        m.rows.add(m.start[j] >= m.start[i] + int(lengths[i]) - 40 * (1 - m.first[i, j]))
        m.rows.add(m.start[i] >= m.start[j] + int(lengths[j]) - 40 * m.first[i, j])
    m.rows.add(m.late >= m.start[0] - 2)
    m.a, m.b = pyo.Objective(expr=dot(urgency[0], m.start)), pyo.Objective(expr=dot(urgency[1], m.start))
    m.c = pyo.Objective(expr=m.late)
    orders = map(list, itertools.permutations(range(4)))
    starts = np.array([(np.cumsum(lengths[order]) - lengths[order])[np.argsort(order)] for order in orders])
    return m, np.column_stack([starts @ urgency.T, np.maximum(starts[:, 0] - 2, 0)]), -np.ones(3)


def scaled(problem, values, signs):
    low, high = np.array([(axis.low, axis.high) for axis in problem.scale.axes]).T
    return (np.where(signs > 0, values - low, high - values)) / (high - low)


def minimax_regret(features, k):
    front = np.unique([f for f in features if not ((features >= f).all(1) & (features > f).any(1)).any()], axis=0)

    def regret(members):
        def against(rival):
            rows = np.column_stack([members - rival, np.ones(k)])
            bounds = [(0, 1)] * 3 + [(None, None)]
            return -linprog([0, 0, 0, -1], rows, np.zeros(k), [[1, 1, 1, 0]], [1], bounds).fun

        return (front - members).max() if k == 1 else max(map(against, front))

    return min(regret(np.array(members)) for members in itertools.combinations(front, k))


CASES = [(knapsack, 1, "listed"), (knapsack, 1, "compiled"), (knapsack, 1, "mip"), (knapsack, 4, "mip")]
CASES += [(open_ended, 0, "auto"), (open_ended, 1, "auto"), (schedule, 2, "auto")]


@pytest.mark.parametrize(("build", "seed", "space"), CASES)
def test_the_table_is_efficient_and_regret_is_that_of_brute_force(build, seed, space):
    model, values, signs = build(seed)
    problem = regretopt.load(model, space=space)
    assert [(c.name, c.prefer == "high") for c in problem.scale.criteria] == list(zip("abc", signs > 0, strict=True))
    table, gains = regretopt.check(problem, 0).payoff_table, values * signs
    for at, row in enumerate(table.values()):
        row = np.array(list(row.values())) * signs
        assert row[at] == pytest.approx(gains[:, at].max(), abs=1e-5)
        assert np.abs(gains - row).max(axis=1).min() < 1e-5
        assert not ((gains >= row - 1e-5).all(axis=1) & (gains > row + 1e-5).any(axis=1)).any()
    features = scaled(problem, values, signs)
    assert features.min() < 0 or build is not knapsack, "some plans should lie beyond the nadir"
    result = regretopt.solve(problem)
    assert (result.status, result.value) == ("optimal", pytest.approx(minimax_regret(features, 1), abs=1e-5))


@pytest.mark.parametrize(("build", "seed"), [(knapsack, 1), (schedule, 2)])
def test_a_pair_has_the_regret_of_brute_force(build, seed):
    model, values, signs = build(seed)
    problem = regretopt.load(model, space="mip")
    expected = minimax_regret(scaled(problem, values, signs), 2)
    assert regretopt.solve(problem, k=2).value == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("space", ["listed", "mip"])
def test_an_efficient_option_beyond_the_nadir_is_found_and_its_regret_may_exceed_1(space):
    plans = np.array([[10, 2, 2], [2, 10, 2], [2, 2, 10], [9, 9, -30]])
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(4), domain=pyo.Binary)
    m.one = pyo.Constraint(expr=sum(m.x.values()) == 1)
    m.f = pyo.Objective(range(3), rule=lambda m, at: dot(plans[:, at], m.x), sense=pyo.maximize)
    problem = regretopt.load(m, space=space)
    assert [(axis.low, axis.high) for axis in problem.scale.axes] == [(2, 10)] * 3
    beyond = "x[0]=false,x[1]=false,x[2]=false,x[3]=true"
    assert regretopt.evaluate(problem, [beyond]).max_regret == pytest.approx(5)
    interview = Interview(problem, shape="straight", time_budget=None)
    assert interview.recommend().max_regret >= 1 - 1e-9
    interview.assume("`f[2]` <= 0")
    assert interview.recommend().option.id == beyond
    assert interview.recommend().max_regret == pytest.approx(1 / 8, abs=1e-6)


@pytest.mark.parametrize(("build", "shape"), [(knapsack, "curved"), (open_ended, "curved"), (open_ended, "straight")])
def test_no_bound_of_an_interview_is_below_the_true_loss(build, shape):
    model, values, signs = build(1)
    problem = regretopt.load(model)

    def utility(raw):
        features = scaled(problem, np.array(raw, float), signs)
        return features @ [0.5, 0.45, 0.05]

    interview = Interview(problem, shape=shape, max_questions=3, time_budget=0.3)
    while question := interview.ask():
        interview.tell(question, int(np.argmax([utility([o.attributes[n] for n in "abc"]) for o in question.options])))
        best = interview.recommend()
        assert utility(values).max() - utility([best.option.attributes[n] for n in "abc"]) <= best.max_regret + 1e-6
    assert interview.answers


def is_efficient(option, values, signs):
    own, gains = np.array([option.attributes[name] for name in "abc"]) * signs, values * signs
    return not ((gains >= own - 1e-6).all(axis=1) & (gains > own + 1e-4).any(axis=1)).any()


def test_no_plan_is_returned_with_needless_slack():
    model, values, signs = open_ended(1)
    problem = regretopt.load(model)
    interview = Interview(problem, strategy="regret", shape="straight", time_budget=None)
    options = [*regretopt.solve(problem).options, *regretopt.solve(problem, k=2).options, interview.recommend().option]
    interview.ignore("a")
    interview.ignore("b")
    assert all(is_efficient(option, values, signs) for option in [*options, interview.recommend().option])


def two_jobs():
    """Its caps suit only jobs that may start at once."""
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(domain=pyo.NonNegativeReals), pyo.Var(domain=pyo.NonNegativeReals)
    m.first = pyo.Var(domain=pyo.Binary)
    m.rows = pyo.ConstraintList(rule=lambda m: [m.y >= m.x + 1 - 99 * (1 - m.first), m.x >= m.y + 1 - 99 * m.first])
    m.a, m.b = pyo.Objective(expr=m.x), pyo.Objective(expr=m.y)
    return regretopt.load(m)


@pytest.mark.parametrize(("rule", "best"), [("x >= 20 and first", (20, 21)), ("x >= 1 and first", (1, 2))])
def test_a_requirement_may_push_a_variable_past_its_cap(rule, best):
    interview = Interview(problem := two_jobs(), time_budget=None)
    before = interview.recommend().max_regret
    interview.require(rule)
    for each in (interview, Interview.from_dict(interview.to_dict(), problem)):
        found = each.recommend()
        assert (found.option.attributes["a"], found.option.attributes["b"]) == pytest.approx(best)
        assert found.max_regret == pytest.approx(0, abs=1e-5)
    interview.undo()
    assert interview.recommend().max_regret == pytest.approx(before, abs=1e-5)


def test_the_bound_covers_plans_past_the_caps():
    interview = Interview(two_jobs(), shape="straight", time_budget=None)
    interview.require("x >= 5 or y >= 30")
    interview.assume("a >= 0.99")
    assert interview.recommend().option.attributes["b"] == pytest.approx(30)

    interview = Interview(two_jobs(), shape="straight", time_budget=None)
    interview.wish("x >= 20")
    found = interview.recommend()
    # Someone may care only for the wish, and someone else only for `a`.
    assert found.max_regret >= max(found.option.attributes["a"] < 20, found.option.attributes["a"]) - 1e-6
    interview.tell(interview.ask(), 0)
    assert interview.explain() and not interview.set_aside


def test_a_rule_that_leaves_no_provable_cap_is_refused():
    interview = Interview(two_jobs())
    for say in (interview.require, interview.wish):
        with pytest.raises(InputError, match="variables need bounds"):
            say("x >= 2 * y + 50")
    assert not interview.statements


def test_no_cap_ignores_a_condition_that_a_rule_counts():
    m = pyo.ConcreteModel()
    m.x, m.paid = pyo.Var(domain=pyo.NonNegativeReals), pyo.Var(domain=pyo.Binary)
    m.a, m.b = pyo.Objective(expr=m.x), pyo.Objective(expr=m.paid)
    with pytest.raises(InputError, match="bounds"):
        regretopt.load(m, rules=["(x >= 50) + paid >= 1"])


@pytest.mark.parametrize("take_back", ["undo", "lift", "withdraw", "revise"])
def test_no_bound_outlives_what_it_rested_on(take_back):
    model, values, signs = open_ended(1)
    interview = Interview(problem := regretopt.load(model), time_budget=0.3)
    interview.tell(question := interview.ask(), 0)
    interview.require(rule := "c >= 25")
    interview.recommend()
    if take_back != "undo":
        interview.lift(rule)
        interview.recommend()
    {"undo": interview.undo, "lift": interview.recommend, "withdraw": lambda: interview.withdraw(question)}.get(
        take_back, lambda: interview.revise(question, 1)
    )()
    best, weights = interview.recommend(), np.random.default_rng(0).dirichlet(np.full(3, 0.2), 500)
    own, *shown = (
        scaled(problem, np.array([o.attributes[n] for n in "abc"]), signs) for o in (best.option, *question.options)
    )
    lead = weights @ (shown[0] - shown[1]) * {"withdraw": 0, "revise": -1}.get(take_back, 1)
    assert ((scaled(problem, values, signs) - own) @ weights[lead >= 0].T).max() <= best.max_regret + 1e-6


def test_stated_objectives_keep_the_payoff_table_unless_they_ask_for_the_whole_range():
    model, values, _ = knapsack(1)
    criteria = {name: {} for name in "abc"}
    assert (
        regretopt.load(model, criteria=criteria, weights={"ranges": "observed"}).scale.axes[0].low == values[:, 0].min()
    )
    assert regretopt.load(model, criteria=criteria).scale == regretopt.load(model).scale


def test_a_lone_objective_is_one_criterion_and_is_optimised(tmp_path):
    (file := tmp_path / "one.lp").write_text("Minimize\n cost: 2 x + 3 y\nSubject To\n c: x + y >= 4\nEnd\n")
    problem = regretopt.load(file)
    assert problem.parameters == ["cost"]
    assert regretopt.solve(problem).options[0].attributes["cost"] == pytest.approx(8)


def test_endless_objectives_are_refused_by_name():
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(domain=pyo.NonNegativeReals), pyo.Var(domain=pyo.NonNegativeReals)
    m.rows = pyo.ConstraintList(rule=lambda m: [m.x >= 0.5 * m.y + 1, m.y >= 0.9 * m.x + 1])
    m.cost = pyo.Objective(expr=m.x + m.y)
    with pytest.raises(InputError, match=r"cost has no worst value.*give bounds to x"):
        regretopt.load(m)
    m.cost.sense = pyo.maximize
    with pytest.raises(InputError, match="cost has no best value"):
        regretopt.load(m)


def blocks(size=3, room=4):
    m = pyo.ConcreteModel()
    m.on = pyo.Var(range(size), ["a b", "c,d"], domain=pyo.Binary)
    m.site = pyo.Block(range(2), rule=lambda b, at: b.add_component("flow", pyo.Var(bounds=(0, 2.5))))
    m.idle = pyo.Block()
    m.idle.x, m.fixed = pyo.Var(), pyo.Var(initialize=7)
    m.idle.deactivate()
    m.fixed.fix()
    m.room = pyo.Constraint(expr=sum(m.on.values()) + m.site[0].flow + m.site[1].flow == room)
    m.count = pyo.Objective(expr=sum(m.on.values()), sense=pyo.maximize)
    m.flow = pyo.Objective(expr=2 * m.site[0].flow + m.site[1].flow, sense=pyo.maximize)
    return m


def test_load_into_sets_every_variable_or_none():
    option, model = regretopt.solve(regretopt.load(blocks())).options[0], blocks()
    option.load_into(model)
    assert [pyo.value(model.count), pyo.value(model.flow)] == pytest.approx(
        [option.attributes[n] for n in ("count", "flow")]
    )
    assert [var.name for var in model.component_data_objects(pyo.Var) if var.value is None] == ["idle.x"]
    for wrong, cause in [
        (blocks(4), "no value for on"),
        (blocks(2), "no variable on"),
        (blocks(3, 5), "constraint room"),
    ]:
        with pytest.raises(InputError, match=f"does not fit.*{cause}"):
            option.load_into(wrong)
        assert [var.name for var in wrong.component_data_objects(pyo.Var) if var.value is not None] == ["fixed"]
    with pytest.raises(InputError, match="needs a concrete Pyomo model"):
        option.load_into("plan.lp")


def test_the_chosen_solver_does_the_work_and_is_not_saved(tmp_path, monkeypatch):
    used, solve = [], Solver.solve
    monkeypatch.setattr(Solver, "solve", lambda self, *given: used.append(self.name) or solve(self, *given))
    problem = regretopt.load(blocks(), solver="ortools")
    regretopt.evaluate(problem, regretopt.solve(problem).options)
    assert set(used) == {"ortools"}
    for solver, name in ((None, "ortools"), (Solver("highs"), "highs")):
        used.clear()
        interview = Interview(problem, solver=solver, shape="straight")
        interview.tell(interview.ask(), 0)
        assert set(used) == {name}
        assert name not in json.dumps(interview.to_dict())
    interview.save(tmp_path / "saved.json")
    used.clear()
    Interview.load(tmp_path / "saved.json", problem, solver="highs").recommend()
    assert set(used) == {"highs"}


def test_load_into_takes_the_keys_in_any_order():
    option, model = regretopt.solve(regretopt.load(blocks())).options[0], blocks()
    backwards = regretopt.Option("plan", dict(reversed({"gain": 5.0, **option.attributes}.items())))
    backwards.load_into(model)
    assert pyo.value(model.flow) == pytest.approx(option.attributes["flow"])
    with pytest.raises(InputError, match="no variable on"):
        backwards.load_into(blocks(2))
