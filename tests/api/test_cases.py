"""Real data, against values that were published or computed by other programs."""

import csv
import json
import os
import shlex
from functools import lru_cache
from pathlib import Path

import pytest
from typer.testing import CliRunner

from regretopt.api import loading
from regretopt.cli import app

load_once = lru_cache(maxsize=2)(loading.load)


def expected():
    if "REGRETOPT_DATA" not in os.environ:
        return [None]
    with (Path(os.environ["REGRETOPT_DATA"]).parent / "cases" / "expected.csv").open(newline="") as table:
        # An instance's cases are neighbours, so that they share one loading.
        rows = sorted(csv.DictReader(table), key=lambda row: shlex.split(row["command"])[1])
    return [pytest.param(row, id=row["command"][:80]) for row in rows]


@lru_cache
def answer_to(*words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "load", load_once)
        return json.loads(CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False).stdout)


@pytest.mark.slow
@pytest.mark.parametrize("row", expected())
def test_case(cases, row):
    words = [str(cases / word) if (cases / word).is_file() else word for word in shlex.split(row["command"])]
    answer = answer_to(*words)
    wanted = json.loads(row["expected"])
    assert answer[row["field"]] == (wanted if row["field"] == "count" else pytest.approx(wanted, rel=1e-5, abs=1e-5))
    assert words[0] != "solve" or answer["status"] == "optimal"
