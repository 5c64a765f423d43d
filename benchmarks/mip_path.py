"""The MIP path on its hardest cases. Name the parts to run, or none for all.

The knapsacks are compared with mmrbipy if it and gurobipy can be imported. `easy_knapsacks` runs only types 1 and 9, on
HiGHS and on Gurobi, and gives the median of several runs.
"""

import contextlib
import importlib.util
import io
import os
import statistics
import sys
import time
from functools import partial

from common import CASES, DATA

import regretopt

LIMIT = float(os.environ.get("LIMIT", 15))
EASY_KNAPSACKS = (1, 9)
REPEATS = 7


def cpu_timed(action):
    started = time.process_time()
    return action(), time.process_time() - started


def report(name, result, seconds):
    print(f"{name}: {result.status} in {seconds:.3f} s, from {result.lower:.6g} to {result.upper:.6g}", flush=True)


def requires(parts=1500, rules=3000):
    """With two criteria and one option, the regret is the greater of the two shortfalls, which one MIP minimises."""
    import numpy as np
    import pyomo.environ  # noqa: F401  (neither side's time includes its imports)
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import coo_array

    rng = np.random.default_rng(0)
    cost, value = rng.integers(1, 100, (2, parts))
    needed, needing = np.sort([rng.choice(parts, 2, replace=False) for _ in range(rules)]).T
    problem = regretopt.load(
        {
            "attributes": {
                f"p{at}": {"no": {}, "yes": {"cost": int(cost[at]), "value": int(value[at])}} for at in range(parts)
            },
            "rules": [f"p{a} == 'no' or p{b} == 'yes'" for a, b in zip(needing, needed, strict=True)],
            "criteria": {"cost": {"prefer": "low"}, "value": {"prefer": "high"}},
        },
        space="mip",
    )
    places = (np.tile(np.arange(rules), 2), np.concatenate([needing, needed]))
    implied = LinearConstraint(coo_array((np.repeat([1, -1], rules), places), (rules, parts + 1)), ub=0)
    shortfalls = LinearConstraint([[*cost / cost.sum(), -1], [*-value / value.sum(), -1]], ub=[0, -1])
    regret = np.eye(1, parts + 1, parts)[0]
    keywords = {"integrality": 1 - regret, "bounds": Bounds(0, 1), "options": {"mip_rel_gap": 0, "time_limit": 60}}
    direct, theirs = cpu_timed(lambda: milp(regret, constraints=[implied, shortfalls], **keywords))
    result, ours = cpu_timed(lambda: regretopt.solve(problem, 1, time_limit=4 * LIMIT))
    report(f"{parts} parts", result, ours)
    print(f"  the direct MIP: {direct.fun:.6g} in {theirs:.2f} s, a ratio of {ours / theirs:.2f}")


def knapsack(path):
    count, capacity, *numbers = map(int, path.read_text().split())
    sizes, least, most = (numbers[at * count : (at + 1) * count] for at in range(3))
    return regretopt.load(
        {
            "attributes": {f"item{at}": {"leave": {}, "take": {"size": size}} for at, size in enumerate(sizes)},
            "rules": [f"size <= {capacity}"],
            "criteria": {
                f"profit{at}": {"value": f"item{at} == 'take'", "weight": [least[at], most[at]]} for at in range(count)
            },
            "weights": {"scale": "absolute"},
        }
    )


def peer(path):
    from mmrbipy import Model

    model = Model(problem="kp", filename=str(path))
    with contextlib.redirect_stdout(io.StringIO()):  # it prints every incumbent
        _, seconds = cpu_timed(lambda: model.solve(algorithm="bc", timelimit=LIMIT))
    return model.objval, seconds


def knapsacks():
    regretopt.solve(regretopt.load("example:lunch"), method="mip")  # so that imports are not timed
    for kind in range(1, 10):
        problem = knapsack(path := DATA / "knapsacks" / f"{kind}-60-01-50-20")
        result, ours = cpu_timed(lambda problem=problem: regretopt.solve(problem, 1, time_limit=LIMIT))
        report(f"knapsack {kind}", result, ours)
        if importlib.util.find_spec("mmrbipy"):
            regret, theirs = peer(path)
            print(f"  mmrbipy: {regret:g} in {theirs:.2f} s, a ratio of {ours / theirs:.2f}", flush=True)


def median_run(run):
    """Repeat a run that returns a value and its seconds. The median leaves out the first run's imports."""
    runs = [run() for _ in range(REPEATS)]
    return runs[-1][0], statistics.median(seconds for _, seconds in runs)


def solved_afresh(path, solver):
    problem = knapsack(path)  # a problem keeps its programs, so each run has its own
    return cpu_timed(lambda: regretopt.solve(problem, 1, solver=solver, time_limit=LIMIT))


def easy_knapsacks():
    for kind in EASY_KNAPSACKS:
        path, theirs = DATA / "knapsacks" / f"{kind}-60-01-50-20", None
        if importlib.util.find_spec("mmrbipy"):
            regret, theirs = median_run(partial(peer, path))
            print(f"knapsack {kind} by mmrbipy: {regret:g} in {theirs:.3f} s")
        for solver in ("highs", "gurobi") if importlib.util.find_spec("gurobipy") else ("highs",):
            result, ours = median_run(partial(solved_afresh, path, solver))
            report(f"knapsack {kind} on {solver}", result, ours)
            if theirs:
                print(f"  a ratio of {ours / theirs:.2f}")


def boston():
    problem = regretopt.load(CASES / "boston.toml")
    report("boston k=4 by MIP", *cpu_timed(lambda: regretopt.solve(problem, 4, method="mip", time_limit=LIMIT)))


def assignment():
    problem = regretopt.load(CASES / "objectives_assignment-3x30.toml")
    report("assignment k=2", *cpu_timed(lambda: regretopt.solve(problem, 2, time_limit=4 * LIMIT)))


PARTS = {part.__name__: part for part in (requires, knapsacks, easy_knapsacks, boston, assignment)}

if __name__ == "__main__":
    for name in sys.argv[1:] or [name for name in PARTS if name != "easy_knapsacks"]:
        PARTS[name]()
