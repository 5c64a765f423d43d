"""`model.py:function` as FILE, and the flags that go with a model of one's own."""

import json

import httpx
import pytest

MODEL = """
import pyomo.environ as pyo, regretopt
from amounts import DEMAND

def build():
    print("building")
    m = pyo.ConcreteModel("power")
    m.coal, m.wind = pyo.Var(domain=pyo.NonNegativeReals), pyo.Var(domain=pyo.NonNegativeReals)
    m.demand = pyo.Constraint(expr=m.coal + m.wind >= DEMAND)
    m.cost, m.co2 = pyo.Objective(expr=2 * m.coal + 5 * m.wind), pyo.Objective(expr=m.coal)
    return m

def problem():
    return regretopt.load(build())

def broken():
    return 1 / 0

if __name__ == "__main__":
    raise SystemExit("run as a script")
"""


@pytest.fixture(autouse=True)
def script(tmp_path):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans" / "power.py").write_text(MODEL)
    (tmp_path / "plans" / "amounts.py").write_text("DEMAND = 10")


def test_check_shows_the_payoff_table_of_a_function_s_model(run):
    table = json.loads(run("check", "plans/power.py:build", "--json").stdout)["payoff_table"]
    assert table["cost"] == pytest.approx({"cost": 20, "co2": 10}, abs=1e-4)
    assert table["co2"] == pytest.approx({"cost": 50, "co2": 0}, abs=1e-4)


def test_ask_takes_a_problem_a_solver_and_a_time_budget(run, tmp_path):
    flags = "--solver", "ortools", "--time-budget", 0.5, "--save", "saved.json"
    assert run("ask", "plans/power.py:problem", *flags, typed="1\n").returncode == 0
    assert json.loads((tmp_path / "saved.json").read_text())["settings"]["time_budget"] == 0.5


TRIPS = """
import regretopt

def trips():
    known = [{"by": "train", "hours": 5, "fare": 60}, {"by": "air", "hours": 3, "fare": 190}]
    best = lambda weights: max(known, key=lambda trip: sum(weight * trip[name] for name, weight in weights.items()))
    low = {"prefer": "low"}
    return regretopt.load(optimise=best, criteria={"hours": low, "fare": low}, model={"show": ["by"]})
"""


@pytest.mark.slow
def test_an_optimiser_is_served_and_its_interview_outlives_the_server(serve, tmp_path):
    (tmp_path / "trips.py").write_text(TRIPS)
    with httpx.Client(base_url=serve("trips.py:trips").url, timeout=60) as client:
        assert client.get("").is_success and client.get("api/problems").is_success
        state = client.post("api/interviews", json={"problem": "trips"}).json()
        path, question = f"api/interviews/{state['id']}", state["question"]
        air = [option["attributes"]["by"] for option in question["options"]].index("air")
        assert client.post(f"{path}/answers", json={"question": question["id"], "choice": air}).is_success
    state = httpx.get(serve("trips.py:trips").url + path, timeout=60).json()
    assert (len(state["answers"]), state["recommendation"]["option"]["attributes"]["by"]) == (1, "air")


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("plans/power.py", "as in power.py:build"),
        ("plans/power.py:biuld", "build"),
        ("plans/power.py:broken", "line 17: ZeroDivisionError"),
    ],
)
def test_a_fault_is_named(run, file, cause):
    done = run("check", file)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_an_instance_file_never_runs_code(run, tmp_path):
    (tmp_path / "power.toml").write_text('[model]\nfile = "plans/power.py:build"\n')
    done = run("check", "power.toml")
    assert "a model file's name ends in" in done.stderr
    assert "building" not in done.stdout + done.stderr
