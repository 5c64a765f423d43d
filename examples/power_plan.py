# %% [markdown]
# # From a Pyomo model to the plan that you want
#
# A town chooses which power plants to build and how to run them through the year. It cares about cost, emissions and
# land. Open this file as a notebook in VS Code or Jupytext, or run it as a script.

# %%
import tempfile
from pathlib import Path

import pyomo.environ as pyo

import regretopt

DEMAND = {"winter": 130, "spring": 90, "summer": 80, "autumn": 100}  # GWh
PLANTS = {  # the most GWh in each season; kEUR to build; kEUR and tonnes of CO2 a GWh; hectares
    "coal": ((120, 120, 120, 120), 4000, 35, 900, 20),
    "gas": ((90, 90, 90, 90), 3000, 70, 400, 5),
    "wind": ((70, 50, 30, 60), 14000, 2, 10, 160),
    "solar": ((10, 35, 55, 20), 8000, 1, 40, 110),
    "wood": ((40, 40, 40, 40), 6000, 90, 120, 240),
}


def build():
    most, price, running, fumes, area = (
        dict(zip(PLANTS, column, strict=True)) for column in zip(*PLANTS.values(), strict=True)
    )
    m = pyo.ConcreteModel("Power for the town")
    m.built = pyo.Var(list(PLANTS), domain=pyo.Binary)
    m.output = pyo.Var(list(PLANTS), list(DEMAND), domain=pyo.NonNegativeReals)
    m.rules = pyo.ConstraintList()
    for at, (season, demand) in enumerate(DEMAND.items()):
        m.rules.add(sum(m.output[plant, season] for plant in PLANTS) == demand)
        for plant in PLANTS:
            m.rules.add(m.output[plant, season] <= most[plant][at] * m.built[plant])
    yearly = {plant: sum(m.output[plant, :]) for plant in PLANTS}
    m.cost = pyo.Objective(expr=sum(price[p] * m.built[p] + running[p] * yearly[p] for p in PLANTS))
    m.co2 = pyo.Objective(expr=sum(fumes[p] * yearly[p] for p in PLANTS))
    m.land = pyo.Objective(expr=sum(area[p] * m.built[p] for p in PLANTS))
    return m


# %% [markdown]
# The objectives are the criteria. Labels and groups take a variable's name, or the stem of indexed ones.

# %%
model = build()
problem = regretopt.load(
    model,
    model={
        "labels": {"cost": "Cost, kEUR", "co2": "CO2, t", "land": "Land, ha", "built": "Plants", "output": "Output"},
        "groups": {"Investment": ["built"], "Operation": ["output"]},
    },
)
interview = regretopt.Interview(problem, max_questions=5, time_budget=1)
question = interview.ask()
question  # noqa: B018

# %% [markdown]
# In a notebook you would now say `interview.tell(question, 0)` or `1`, and ask again. Here a planner answers, to whom a
# tonne of CO2 is worth 80 EUR and a hectare 20,000.


# %%
def burden(plan):
    return plan["cost"] + 0.08 * plan["co2"] + 20 * plan["land"]


while question := interview.ask():
    burdens = [burden(option.attributes) for option in question.options]
    interview.tell(question, burdens.index(min(burdens)))
best = interview.recommend()
best  # noqa: B018

# %%
picture = Path(tempfile.mkdtemp()) / "plans.png"
interview.plot(picture)

# %% [markdown]
# The plan goes back into the model's variables.

# %%
best.option.load_into(model)
print(
    "Build", ", ".join(plant for plant in PLANTS if model.built[plant].value), f"at {pyo.value(model.cost):,.0f} kEUR"
)
print("The plans that were shown:", picture)
