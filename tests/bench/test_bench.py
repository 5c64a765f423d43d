"""The benchmark runner, and the executor under it."""

import csv
import json
import os
import subprocess
import sys
import threading
import time

import pytest
from distributed import Client
from programs import optimum
from pytest import approx

import regretopt
from regretopt.bench import runner
from regretopt.bench.executor import Executor
from regretopt.bench.report import summary
from regretopt.bench.runner import cross_checked, run_suite
from regretopt.bench.studies import compare_methods
from regretopt.bench.suite import FAMILIES, generate


@pytest.mark.parametrize("family", FAMILIES)
def test_families_are_seeded_and_solve_alike_either_way(family, tmp_path):
    def contents(seed):
        path = generate(family, 5, seed, tmp_path)
        return (path.with_suffix(".csv") if family == "catalog" else path).read_text().replace(path.stem, "")

    assert contents(0) == contents(0) != contents(1)
    problem = regretopt.load(tmp_path / f"{family}-5-0.json")
    assert regretopt.solve(problem, 2, method="mip").value == approx(
        regretopt.solve(problem, 2).value, abs=1e-6 * problem.scale.unit
    )


@pytest.mark.slow
def test_a_suite_reports_and_resumes(run, tmp_path):
    (tmp_path / "<b>.toml").write_text("nonsense = 1")
    suite = 'instances = ["example:lunch", "<b>.toml"]\nmethods = ["exact"]\nk = [2]\n'
    (tmp_path / "s.toml").write_text(suite)
    first = json.loads(run("bench", "s.toml", "--json").stdout)["runs"]
    assert [row["status"] for row in first] == ["optimal", "error"]
    assert first[0]["machine"]["highspy"]
    log = tmp_path / "s-results/results.jsonl"
    log.write_text(log.read_text() + '\n{"key": "cut sh')  # as if stopped while writing
    (tmp_path / "s.toml").write_text(
        suite.replace('"exact"', '"exact", "mip"').replace(', "<b>.toml"', ', { file = "<b>.toml", k = [2] }')
        + "[interviews]\nusers = 1"
    )
    second = json.loads(run("bench", "s.toml", "--json", "--workers", 2).stdout)["runs"]
    assert second[0] == first[0]
    assert [row["status"] for row in second] == ["optimal", "optimal", "finished", "error", "error", "error"]
    report = (tmp_path / "s-results/report.html").read_text()
    assert all(
        text in report
        for text in ("Performance profile", "Bounds against time", "Loss against questions", "&lt;b&gt;.toml")
    )
    assert len(list(csv.DictReader((tmp_path / "s-results/results.csv").read_text().splitlines()))) == 6


@pytest.mark.parametrize(
    ("program", "limits", "status"),
    [("import os; os.abort()", "", "crashed"), ("import time; time.sleep(600)", "time_limit = 0.1\ngrace = 0.1", "killed_at_limit"),
     ("import time; held = b'x' * 300_000_000; time.sleep(600)", "memory_mb = 100", "out_of_memory")],
)  # fmt: skip
def test_a_failed_run_is_a_row(tmp_path, monkeypatch, program, limits, status):
    monkeypatch.setattr(runner, "COMMAND", (sys.executable, "-c", program))
    (tmp_path / "s.toml").write_text(f'instances = ["example:lunch"]\n{limits}')
    rows = run_suite(tmp_path / "s.toml", tmp_path / "out", Executor())
    assert [row["status"] for row in rows] == [status]
    assert summary(rows)[0]["mean s"] == approx(rows[0]["time_limit"])


def test_the_solver_that_disagrees_is_flagged():
    def flags(*bounds):
        rows = [
            {"key": at, "instance": "i", "k": 1, "samples": None, "seed": at, "unit": 1, "lower": low, "upper": up}
            for at, (low, up) in enumerate(bounds)
        ]
        return [row["disagrees"] for row in cross_checked(rows)]

    assert flags((0.3, 0.3), (0.3, 0.3), (0.2, 0.2), (0, 0.5)) == [False, False, True, False]
    assert flags((0.3, 0.3), (0.2, 0.2)) == [True, True]


@pytest.mark.slow
@pytest.mark.parametrize(("objective", "kinds"), [("regret", {"master", "adversary"}), ("eus", {"scenario"})])
def test_exported_mips_have_their_stated_optima(tmp_path, objective, kinds):
    sampling = {"samples": 12} if objective == "eus" else {}
    problem = regretopt.load(generate("configurator", 5, 0, tmp_path))
    regretopt.solve(
        problem, 2, objective=objective, method="mip", solver="ortools", export_mips=tmp_path / "mips", **sampling
    )
    rows = list(csv.DictReader((tmp_path / "mips/optima.csv").read_text().splitlines()))
    assert {row["file"][5:-4] for row in rows} == kinds
    for row in rows:
        assert optimum((tmp_path / "mips" / row["file"]).read_text(), tmp_path / "copy.mps") == approx(
            float(row["bound"]), abs=1e-4
        )


def losses(executor):
    problem = regretopt.load("example:headphones")
    return [
        run.loss for run in regretopt.simulate(problem, 8, max_questions=4, time_budget=None, executor=executor).runs
    ]


@pytest.mark.slow
def test_processes_give_the_same_results_and_our_own_errors():
    assert losses(Executor(2)) == losses(Executor())
    with pytest.raises(regretopt.InputError, match=r"^nowhere\.toml: cannot be read: No such file or directory$"):
        Executor(2).map(regretopt.load, ["nowhere.toml"] * 2)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_results(tmp_path, run):
    def start(*words):
        command = [
            sys.executable,
            "-m",
            "dask",
            *words,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        return subprocess.Popen([*command, "--scheduler-file", "s.json"], cwd=tmp_path, stderr=subprocess.DEVNULL)

    def hold(at):
        """The first worker to come takes a task and never finishes it."""
        try:
            (tmp_path / "holder").symlink_to(str(os.getpid()))
        except FileExistsError:
            return at * at
        return time.sleep(600)

    def kill_the_holder(done, total):
        for worker in processes[1:] if done else ():
            if str(worker.pid) == os.readlink(tmp_path / "holder"):
                worker.kill()

    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)),
    ]
    try:
        with Client(scheduler_file=tmp_path / "s.json", timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        assert Executor(scheduler=address, progress=kill_the_holder).map(hold, range(8)) == [at * at for at in range(8)]
        assert sorted(worker.poll() is None for worker in processes[1:]) == [False, True]
        assert losses(Executor(scheduler=address)) == losses(Executor())
        studied = json.loads(
            run("study", "--method", "Random", "--periods", 2, "--scheduler", address, "--json").stdout
        )
        assert (
            studied["methods"]["Random"]["own_nll"]
            == compare_methods("nearly-linear", ["Random"], 3, periods=2)["methods"]["Random"]["own_nll"]
        )
        (tmp_path / "s.toml").write_text('instances = ["example:lunch"]')
        assert (
            json.loads(run("bench", "s.toml", "--scheduler", address, "--json").stdout)["runs"][0]["status"]
            == "optimal"
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
@pytest.mark.parametrize("space", ["compiled", "mip"])
def test_unlisted_problems_can_be_sent_to_workers(space):
    problem = regretopt.load("example:lunch", space=space)
    regretopt.solve(problem, 2)
    assert regretopt.simulate(problem, 2, tolerance=0, time_budget=None, executor=Executor(2)).curve("loss")[
        -1
    ] == approx(0)


def test_a_strategy_that_cannot_be_pickled_runs_in_this_process():
    lock = threading.Lock()

    def strategy(view):
        with lock:
            return regretopt.STRATEGIES["eus"](view)

    problem = regretopt.load("example:lunch")
    assert len(regretopt.simulate(problem, users=2, strategy=strategy, max_questions=1).runs) == 2
    with pytest.raises(regretopt.InputError, match="cannot be sent to other processes"):
        regretopt.simulate(problem, users=2, strategy=strategy, executor=regretopt.Executor(2))
