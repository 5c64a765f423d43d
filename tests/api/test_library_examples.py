"""The examples that use other libraries, each checked against an answer that is found without regretopt."""

import runpy
from itertools import accumulate, permutations

import pytest
from places import ROOT
from pytest import approx

pytestmark = pytest.mark.slow


def example(name):
    return runpy.run_path(str(ROOT / "examples" / name))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_pypsa_network_ends_solved_and_near_its_own_optimum_with_a_carbon_price():
    pytest.importorskip("pypsa")
    names = example("pypsa_network.py")
    n, best = names["main"]()
    plan, per_mwh = best.option.attributes, n.generators.carrier.map(n.carriers.co2_emissions)
    energy = n.snapshot_weightings.generators @ n.generators_t.p
    assert n.is_solved
    assert n.generators_t.p.sum(axis=1).to_numpy() == approx(n.loads_t.p["town"].to_numpy())
    assert energy @ per_mwh == approx(plan["co2"])
    assert n.statistics.capex().sum() + n.statistics.opex().sum() == approx(plan["cost"]) == n.objective

    priced = names["network"]()
    priced.generators["marginal_cost"] += 100 * per_mwh
    priced.optimize(include_objective_constant=False, log_to_console=False)
    assert plan["cost"] + 100 * plan["co2"] == approx(priced.objective, rel=0.01)


def test_the_cp_sat_schedule_is_the_best_of_all_orders():
    names = example("cp_sat_schedule.py")

    def cost(order):
        ends = accumulate(hours for hours, _ in order)
        return sum(3 * max(end - due, 0) + end - hours for end, (hours, due) in zip(ends, order, strict=True))

    plan = names["main"]().option.attributes
    assert 3 * plan["late"] + plan["waiting"] == min(map(cost, permutations(names["JOBS"].values())))


def test_the_optuna_trial_is_the_best_of_the_study():
    pytest.importorskip("optuna")
    study, trial = example("optuna_trials.py")["main"]()
    assert trial.values == min((each.values for each in study.trials), key=lambda values: 4 * values[0] + values[1])
