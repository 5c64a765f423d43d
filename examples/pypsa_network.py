"""Plan a PyPSA network for cost against CO2, and end with the network solved.

Run this file to watch a simulated planner, or answer yourself: regretopt ask examples/pypsa_network.py:build
"""

import numpy as np
import pandas as pd
import pypsa

import regretopt

PLANTS = {  # bus; EUR a MW a year; EUR a MWh; tonnes of CO2 a MWh
    "coal": ("inland", 110_000, 25, 0.9),
    "gas": ("inland", 60_000, 65, 0.37),
    "solar": ("inland", 95_000, 0, 0),
    "wind": ("coast", 230_000, 0, 0),
}


def network():
    """Two buses and a line. One invented day, in steps of three hours, stands for the year."""
    n = pypsa.Network()
    n.set_snapshots(pd.date_range("2030-01-01", periods=8, freq="3h"))
    n.snapshot_weightings["objective"] = n.snapshot_weightings["generators"] = 3 * 365
    n.snapshot_weightings["stores"] = 3
    available = {
        "solar": np.array([0, 0, 0.1, 0.5, 0.7, 0.4, 0.05, 0]),
        "wind": np.array([0.6, 0.5, 0.3, 0.2, 0.15, 0.3, 0.1, 0.55]),
    }
    n.add("Carrier", "AC")
    n.add("Bus", ["coast", "inland"], carrier="AC")
    n.add("Line", "corridor", bus0="coast", bus1="inland", x=0.1, r=0.01, s_nom=900, carrier="AC")
    n.add("Load", "town", bus="inland", p_set=[500, 480, 700, 820, 850, 830, 950, 650])
    for name, (bus, capital, running, co2) in PLANTS.items():
        n.add("Carrier", name, co2_emissions=co2)
        costs = {"capital_cost": capital, "marginal_cost": running}
        size = {"p_nom_extendable": True, "p_nom_max": 2500, "p_max_pu": available.get(name, 1.0)}
        n.add("Generator", name, bus=bus, carrier=name, **costs, **size)
    return n


def problem_of(n):
    """PyPSA builds a linopy model. Its objective is the cost, and the emissions are a second expression."""
    model = n.optimize.create_model(include_objective_constant=False)
    per_mwh = n.generators.carrier.map(n.carriers.co2_emissions) / n.generators.efficiency
    co2 = (model["Generator-p"] * per_mwh * n.snapshot_weightings.generators).sum()
    return regretopt.load(model, objectives={"cost": model.objective, "co2": co2}, name="Coast and inland")


def build():
    return problem_of(network())


def main():
    n = network()
    interview = regretopt.Interview(problem_of(n), max_questions=8, shape="straight")
    while question := interview.ask():
        # The simulated planner would pay 100 EUR to avoid a tonne.
        totals = [plan.attributes["cost"] + 100 * plan.attributes["co2"] for plan in question.options]
        interview.tell(question, totals.index(min(totals)))
    best = interview.recommend()

    best.option.load_into(n.model)
    n.optimize.assign_solution()
    n.optimize.post_processing()
    print(f"{n.objective:,.0f} EUR and {best.option.attributes['co2']:,.0f} t a year, with these capacities in MW:")
    print(n.generators.p_nom_opt.round())
    return n, best


if __name__ == "__main__":
    main()
