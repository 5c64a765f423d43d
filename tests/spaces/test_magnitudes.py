"""A solver's tolerances are absolute, but no answer may depend on the unit in which a model counts its variables."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import regretopt

CRITERIA = {"a": {}, "b": {}, "c": {}}


def amounts(seed):
    """What four switches and two amounts add to each criterion, and take of a limit of 11."""
    rng = np.random.default_rng(seed)
    return np.hstack([rng.integers(-3, 9, (3, 4)), rng.integers(-2, 4, (3, 2))]), np.append(
        rng.integers(1, 9, 4), [1, 2]
    )


def model(seed, unit, upper, domain=pyo.Reals):
    """Rows hold each amount to 4 units, whatever its own bound."""
    m, (gains, loads) = pyo.ConcreteModel(), amounts(seed)
    m.z, m.x = pyo.Var(range(4), domain=pyo.Binary), pyo.Var(range(2), bounds=(0, upper), domain=domain)
    terms = [*(unit * z for z in m.z.values()), *m.x.values()]
    m.a, m.b, m.c, m.taken = (
        pyo.Expression(expr=sum(int(c) * term for c, term in zip(row, terms, strict=True))) for row in (*gains, loads)
    )
    m.rows = pyo.ConstraintList(rule=lambda m: [m.taken <= 11 * unit, *(x <= 4 * unit for x in m.x.values())])
    return m


def least_regret(seed):
    """One LP for each setting of the switches. The worst weights lie wholly on one criterion."""
    gains, loads = amounts(seed)

    def least(cost, rows, limits):
        fixed = ([*zip(z, z, strict=True), (0, 4), (0, 4), (0, 1)] for z in itertools.product((0, 1), repeat=4))
        found = (linprog(cost, [[*loads, 0], *rows], [11, *limits], bounds=bounds) for bounds in fixed)
        return min(each.fun for each in found if each.success)

    low, high = (np.array([sign * least([*sign * row, 0], [], []) for row in gains]) for sign in (1, -1))
    return least(np.eye(7)[6], -np.column_stack([gains, high - low]), -high)


def check(seed, sizes):
    truth = least_regret(seed)
    for unit, upper in sizes:
        result = regretopt.solve(regretopt.load(model(seed, unit, upper), criteria=CRITERIA))
        assert result.status == "optimal"
        assert (result.lower, result.upper) == pytest.approx((truth, truth), abs=1e-6), (unit, upper)


@pytest.mark.parametrize("seed", range(3))
def test_amounts_in_the_billions_count_beside_switches(seed):
    check(seed, [(1e8, 4e8), (1e8, None), (1e10, 4e10), (1e12, None)])


@pytest.mark.parametrize("seed", range(3))
def test_a_bound_that_stands_for_none_loosens_no_row(seed):
    check(seed, [(1, 1e6), (1, 1e9), (1, 1e20)])


def test_a_vast_bound_on_a_slack_variable_hides_no_conflict():
    m = pyo.ConcreteModel()
    m.made, m.overtime = pyo.Var(bounds=(0, 10)), pyo.Var(bounds=(0, 1e9))
    m.hours = pyo.Constraint(expr=m.made <= 6 + m.overtime)
    m.output, m.cost = pyo.Objective(expr=m.made, sense=pyo.maximize), pyo.Objective(expr=2 * m.overtime)
    result = regretopt.solve(regretopt.load(m))
    # From 6 made at no cost to 10 at a cost of 8, the compromise lies half way.
    assert (result.upper, result.options[0].attributes["cost"]) == pytest.approx((0.5, 4), abs=1e-5)


def test_a_whole_number_too_fine_for_a_solver_is_refused():
    with pytest.raises(regretopt.InputError, match=r"whole number x\[\d\] .* continuous"):
        regretopt.load(model(0, 1e9, 4e9, pyo.Integers), criteria=CRITERIA)


def network(seed, size, upper):
    """Flows through hubs that lose a share of them. Its balance rows hold no number that tells the flows' size."""
    rng, m, ends = np.random.default_rng(seed), pyo.ConcreteModel(), range(3)
    demands, kept = rng.uniform(0.3, 1, 4) * size, rng.uniform(0.7, 1, 3)
    m.inflow, m.outflow = (pyo.Var(ends, range(count), bounds=(0, upper)) for count in (3, 4))
    m.open = pyo.Var(ends, domain=pyo.Binary)
    m.balance = pyo.Constraint(ends, rule=lambda m, hub: kept[hub] * sum(m.inflow[:, hub]) == sum(m.outflow[hub, :]))
    m.capacity = pyo.Constraint(ends, rule=lambda m, hub: sum(m.inflow[:, hub]) <= 3.1 * size * m.open[hub])
    m.demand = pyo.Constraint(range(4), rule=lambda m, town: sum(m.outflow[:, town]) == demands[town])
    amounts = [*m.inflow.values(), *m.outflow.values(), *(size * each for each in m.open.values())]
    for name in "pqr":
        m.add_component(name, pyo.Objective(expr=sum(rng.random() * amount for amount in amounts)))
    return m


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_network_has_one_answer_in_every_unit(seed):
    truth = regretopt.solve(regretopt.load(network(seed, 1, 4))).value
    for size, upper in [
        (1e12, None),
        (1e9, None),
        (1e11, 1e13),
        (1e-3, 1e6),
        (1e-6, 1e9),
        (1e-9, None),
        (1e-6, 4e-6),
        (1e-6, None),
    ]:
        result = regretopt.solve(regretopt.load(flows := network(seed, size, upper)))
        assert (result.status, result.value) == ("optimal", pytest.approx(truth, abs=2e-6)), (size, upper)
        result.options[0].load_into(flows)


def test_limits_that_stand_for_none_do_not_set_the_size_of_a_variable():
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(0, None)), pyo.Var(bounds=(0, None))
    m.hours = pyo.Constraint(expr=2 * m.x + 5 * m.y <= 100)
    m.stores = pyo.Constraint([1, 2, 3], rule=lambda m, k: k * m.x + m.y <= 1e15)
    m.first, m.second = pyo.Objective(expr=m.x, sense=pyo.maximize), pyo.Objective(expr=m.y, sense=pyo.maximize)
    result = regretopt.solve(regretopt.load(m))
    assert [result.options[0].attributes[name] for name in "xy"] == pytest.approx([25, 10], abs=1e-4)


def test_a_closed_depot_ships_nothing_however_large_its_big_m():
    m = pyo.ConcreteModel()
    m.open, m.ship = pyo.Var([0, 1], domain=pyo.Binary), pyo.Var([0, 1], bounds=(0, None))
    m.demand = pyo.Constraint(expr=m.ship[0] + m.ship[1] == 0.05)
    m.link = pyo.Constraint([0, 1], rule=lambda m, i: m.ship[i] <= 1e9 * m.open[i])
    m.cost = pyo.Objective(expr=200 * m.open[0] + 300 * m.open[1])
    m.distance = pyo.Objective(expr=900 * m.ship[0] + 100 * m.ship[1])
    ranges = regretopt.solve(regretopt.load(m)).ranges
    assert [*ranges["cost"], *ranges["distance"]] == pytest.approx([200, 300, 5, 45])


def test_jobs_do_not_overlap_however_large_their_big_m():
    """The start times have no bounds. Either job waits for the whole of the other, so the regret is 1."""
    m = pyo.ConcreteModel()
    m.a, m.b, m.a_first = pyo.Var(bounds=(0, None)), pyo.Var(bounds=(0, None)), pyo.Var(domain=pyo.Binary)
    m.before = pyo.Constraint(expr=m.a + 0.3 <= m.b + 1e9 * (1 - m.a_first))
    m.after = pyo.Constraint(expr=m.b + 0.7 <= m.a + 1e9 * m.a_first)
    m.wait_a, m.wait_b = pyo.Objective(expr=m.a), pyo.Objective(expr=m.b)
    result = regretopt.solve(regretopt.load(m))
    assert [*result.ranges["wait_a"], *result.ranges["wait_b"]] == pytest.approx([0, 0.7, 0, 0.3], abs=1e-5)
    assert (result.lower, result.upper) == pytest.approx((1, 1), abs=1e-5)


def schedule(epoch, domain, last):
    """Four jobs on one machine, by their weighted and their plain sum of start times."""
    m, lengths = pyo.ConcreteModel(), (3, 5, 2, 7)
    m.start = pyo.Var(range(4), domain=domain, bounds=(epoch, last and epoch + last))
    m.first = pyo.Var(pairs := list(itertools.combinations(range(4), 2)), domain=pyo.Binary)
    m.rows = pyo.ConstraintList()
    for a, b in pairs:
        m.rows.add(m.start[a] + lengths[a] <= m.start[b] + 50 * (1 - m.first[a, b]))
        m.rows.add(m.start[b] + lengths[b] <= m.start[a] + 50 * m.first[a, b])
    if not last:
        m.end = pyo.Var()
        for each in (*(m.start[job] <= m.end for job in range(4)), m.end <= epoch + 30):
            m.rows.add(each)
    m.plain = pyo.Objective(expr=sum(m.start.values()))
    m.weighted = pyo.Objective(expr=sum(w * m.start[job] for job, w in enumerate((1, 6, 1, 9))))
    return m


@pytest.mark.parametrize(("domain", "last"), [(pyo.Reals, 30), (pyo.Reals, None), (pyo.Integers, 30)])
def test_times_may_be_counted_from_1970(domain, last):
    lengths, sums = np.array([3, 5, 2, 7]), []
    for order in map(list, itertools.permutations(range(4))):
        starts = np.cumsum(lengths[order]) - lengths[order]
        sums.append((starts.sum(), starts @ np.array([1, 6, 1, 9])[order]))
    ideal, nadir = np.min(sums, axis=0), np.array([min(sums, key=lambda s: s[::-1])[0], min(sums)[1]])
    truth = ((sums - ideal) / (nadir - ideal)).max(axis=1).min()
    result = regretopt.solve(regretopt.load(schedule(1_700_000_000, domain, last), space="mip"))
    assert (result.lower, result.upper) == pytest.approx((truth, truth), abs=1e-5)


@pytest.mark.parametrize("upper", [1e9, 1e12])
@pytest.mark.parametrize("seed", range(3))
def test_a_vast_bound_does_no_harm_where_only_stated_rules_limit_the_variable(seed, upper):
    """The model's own rows do not limit the amounts, so their bounds cannot be opened when it is read."""
    m = model(seed, 1, upper)
    m.rows.deactivate()
    m.first, m.second = (pyo.Expression(expr=x) for x in m.x.values())
    problem = regretopt.load(m, criteria=CRITERIA, rules=["taken <= 11", "first <= 4", "second <= 4"])
    result, truth = regretopt.solve(problem), least_regret(seed)
    assert (result.lower, result.upper) == pytest.approx((truth, truth), abs=1e-6)
