"""Choose a route by time, toll and climb, with networkx as the optimiser.

Run this file to watch a simulated driver, or answer yourself: regretopt ask examples/routes.py:build
"""

import random
from functools import partial
from itertools import pairwise

import networkx as nx

import regretopt

CRITERIA = {
    "time": {"prefer": "low", "unit": "min"},
    "toll": {"prefer": "low", "unit": "EUR"},
    "climb": {"prefer": "low", "unit": "m"},
}


def road_map(size=4, seed=3):
    """A grid of junctions, A1 to D4. The quicker a road, the dearer it tends to be."""
    rng = random.Random(seed)
    roads = nx.relabel_nodes(nx.grid_2d_graph(size, size), lambda at: f"{chr(65 + at[0])}{at[1] + 1}")
    for road in roads.edges.values():
        time = rng.randint(5, 30)
        road.update(time=time, toll=max(30 - time + rng.randint(-8, 4), 0), climb=rng.randint(0, 200))
    return roads


def describe(roads, path):
    totals = {name: sum(roads.edges[leg][name] for leg in pairwise(path)) for name in CRITERIA}
    return {**totals, "route": " > ".join(path)}


def best_route(roads, weights):
    """Every criterion is "low", so no weight is positive, and the best route is a shortest path."""

    def length(start, end, road):
        return -sum(weight * road[name] for name, weight in weights.items())

    return describe(roads, nx.shortest_path(roads, min(roads), max(roads), weight=length))


def build():
    return regretopt.load(optimise=partial(best_route, road_map()), gap=0, criteria=CRITERIA, name="Across town")


def driver_cost(route):
    """The simulated driver would pay 1.50 to save a minute, and 10 to avoid 100 m of climb."""
    return 1.5 * route["time"] + route["toll"] + 0.1 * route["climb"]


def main():
    interview = regretopt.Interview(build(), shape="straight", tolerance=0)
    while question := interview.ask():
        costs = [driver_cost(option.attributes) for option in question.options]
        interview.tell(question, costs.index(min(costs)))
    best = interview.recommend()
    print(f"After {len(interview.answers)} questions: {best.option.attributes}, at most {best.max_regret:.1%} off")
    return best


if __name__ == "__main__":
    main()
