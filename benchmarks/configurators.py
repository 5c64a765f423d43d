"""Industrial configuration models. Name parts to run only those: loading, batch, shop, renault, automotive."""

import resource
import statistics
import sys
import tempfile
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from common import CASES, DATA, in_new_process, timed

import regretopt

PROPERTIES = [f"p{at}" for at in range(6)]
READERS = ("regretopt.io.models.registry", "regretopt.io.models.model_files")
"""The second is its name in the last release, which this script also measures."""


def loaded(name, source, **keywords):
    load, started = regretopt.load, time.process_time()
    problem = load(source, **keywords)
    print(f"{name}: the load takes {problem.load_seconds:.2f} s, {time.process_time() - started:.2f} s of CPU")
    return problem


def synthetic(file, **keywords):
    """Six properties, each a seeded whole number from 0 to 99 for every value or feature."""
    read_model = import_module(next(name for name in READERS if find_spec(name))).read_model
    path = DATA / "models" / file
    model = read_model(path)
    names = [
        v.name if v.is_boolean else f"{v.name}={value}" for v in model.variables for value in v.values[v.is_boolean :]
    ]
    amounts = np.random.default_rng(0).integers(0, 100, (len(names), 6))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "properties.csv")
        rows = [["option", *PROPERTIES], *([name, *map(str, row)] for name, row in zip(names, amounts, strict=True))]
        table.write_text("\n".join(map(",".join, rows)))
        criteria = {name: {"prefer": "low" if name == "p0" else "high"} for name in PROPERTIES}
        return loaded(file, {"model": {"file": str(path), "properties": str(table)}, "criteria": criteria}, **keywords)


def cp_sat_seconds(problem, weights):
    """CP-SAT on its own table constraints, with the model built once and one worker."""
    from ortools.sat.python import cp_model

    source, model = problem.instance.options, cp_model.CpModel()
    choices = {v: model.new_int_var(0, len(v.values) - 1, v.name) for v in source.variables}
    picks = {v: [model.new_bool_var("") for _ in v.values] for v in source.variables}
    for variable, choice in choices.items():
        model.add_map_domain(choice, picks[variable])
    for constraint in source.constraints:
        model.add_allowed_assignments(
            [choices[v] for v in constraint.formula.variables], constraint.formula.rows.tolist()
        )
    solver, seconds = cp_model.CpSolver(), []
    solver.parameters.num_workers, solver.parameters.absolute_gap_limit = 1, 0
    for vector, ours in zip(weights, problem.space.best(weights).values, strict=True):
        origin, slopes, heights = problem.space.basis.affine
        scaled = list(zip(vector @ slopes, problem.space.basis.quantities, strict=True))
        model.maximize(sum(w * c * picks[v][at] for w, q in scaled for (v, at), c in q.terms.items()))
        constant = sum(w * q.constant for w, q in scaled) + vector @ (heights - slopes @ origin)
        seconds.append(timed(lambda: solver.solve(model))[1])
        assert abs(solver.objective_value + constant - ours) < 1e-6
    return statistics.mean(seconds)


def batch():
    problem = synthetic("renault_medium.xml", space="compiled")
    weights = np.random.default_rng(0).dirichlet(np.ones(6), 1000)
    ours = statistics.median(timed(lambda: problem.space.best(weights))[1] for _ in range(5)) / 1000
    theirs = cp_sat_seconds(problem, weights[:20])
    print(f"  a vector takes {1000 * ours:.4f} ms, and CP-SAT {1000 * theirs:.0f} ms: {theirs / ours:.0f}x")


def interviews(problem, users):
    result = regretopt.simulate(problem, users, tolerance=0, max_questions=12, shape="straight", values="straight")
    assert all(np.all(np.array(run.loss) <= np.array(run.max_regret) + 1e-7) for run in result.runs)
    summary, seconds = result.to_dict(), [each for run in result.runs for each in run.seconds]
    print(
        f"  {users} users, 12 questions: median {summary['median_seconds']:.2f} s, slowest {max(seconds):.2f} s,"
        f" loss {summary['final']['loss']:.4f}, bound {summary['final']['max_regret']:.4f},"
        f" {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )


def loading():
    """The shop comes first, so its time includes the libraries that a load imports."""
    loaded("pc_richmond", CASES / "pc_richmond.toml")
    loaded("pc_richmond again", CASES / "pc_richmond.toml")
    synthetic("renault_big.xml")


def shop():
    problem = loaded("pc_richmond", CASES / "pc_richmond.toml")
    for k in (1, 2, 3, 4):
        result = regretopt.solve(problem, k, time_limit=120)
        print(f"  k={k}: {result.status} {result.value:.6f} in {result.seconds['solve']:.2f} s")
    interviews(problem, 20)


def renault():
    interviews(synthetic("renault_big.xml"), 5)


def automotive():
    interviews(synthetic("automotive01.uvl"), 5)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        globals()[sys.argv[1]]()
    else:
        for part in sys.argv[1:] or ("batch", "shop", "renault", "automotive"):
            print(in_new_process(__file__, part)[0], end="", flush=True)
