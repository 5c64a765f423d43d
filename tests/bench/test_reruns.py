"""What is lost or out of date is run again."""

import os
import sys

import pytest

from regretopt.bench.executor import Executor
from regretopt.bench.suite import read_jobs
from regretopt.errors import RegretoptError


def test_a_local_worker_that_dies_is_replaced(tmp_path):
    def square(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return number**2

    seen = []
    assert Executor(2).map(square, range(4), seen.append) == [0, 1, 4, 9]
    assert sorted(seen) == [0, 1, 4, 9]


def test_workers_that_always_die_are_given_up(monkeypatch):
    monkeypatch.setattr("regretopt.bench.executor.FRUITLESS_ATTEMPTS", 1)
    with pytest.raises(RegretoptError, match="keep dying"):
        Executor(2).map(os._exit, [1, 1])


FILES = {
    "suite.toml": 'instances = ["table.toml", "model.toml"]\n',
    "table.toml": '[catalog]\nfile = "rows.csv"\n[criteria]\nq = {}\n',
    "rows.csv": "q\n1\n2\n",
    "model.toml": '[model]\nfile = "bike.uvl"\nproperties = "costs.csv"\n[criteria]\ncost = {}\n',
    "costs.csv": "name,cost\nBike,1\n",
    "bike.uvl": "imports\n    parts.wheel as w\nfeatures\n    Bike\n        optional\n            w.Wheel\n",
    "parts/wheel.uvl": "imports\n    hub\nfeatures\n    Wheel\n        optional\n            hub.Hub\n",
    "parts/hub.uvl": "features\n    Hub\n",
    "other.uvl": "features\n    Other\n",
}


@pytest.mark.parametrize(
    ("edited", "rerun"),
    [
        ("rows.csv", ["table.toml"]),
        *((name, ["model.toml"]) for name in ("costs.csv", "bike.uvl", "parts/wheel.uvl", "parts/hub.uvl")),
        ("other.uvl", []),
    ],
)
def test_a_suite_reruns_what_reads_an_edited_file(tmp_path, edited, rerun):
    (tmp_path / "parts").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    done = {job["key"] for job in read_jobs(tmp_path / "suite.toml", tmp_path)}
    (tmp_path / edited).write_text(FILES[edited] + "\n")
    assert [job["instance"] for job in read_jobs(tmp_path / "suite.toml", tmp_path) if job["key"] not in done] == rerun


def test_local_work_needs_no_dask_and_a_cluster_says_how_to_get_it(monkeypatch):
    class Local(Exception):
        pass

    def fail(number):
        raise Local(number)

    for name in ("dask", "distributed"):
        monkeypatch.setitem(sys.modules, name, None)
    assert [add(1) for add in Executor(2).map(lambda a: lambda b: a + b, [1, 2])] == [2, 3]
    with pytest.raises(Local):
        Executor(2).map(fail, [1, 2])
    with pytest.raises(RegretoptError, match=r"install regretopt\[cluster\]"):
        Executor(scheduler="unused").map(abs, [1])
