"""Exported programs have the right optimum in a solver that reads only the file. Run this file to refresh models/."""

import re
import shutil
import subprocess
from typing import get_args

import pytest
from places import ROOT
from programs import optimum
from samples import catalog

import regretopt
from regretopt.api.exporting import ExportedModel

MODELS = get_args(ExportedModel)
PAGES = ROOT / "models"


def example(model):
    return regretopt.export(
        regretopt.load("example:lunch"),
        model,
        k=2,
        **({"scenarios": [[0.3, 0.7], [0.5, 0.5], [0.9, 0.1]]} if model == "scenario" else {}),
    )


@pytest.mark.parametrize("model", get_args(ExportedModel))
def test_the_example_files_are_current(model):
    assert (PAGES / f"{model}.lp").read_text() == example(model)
    assert f"({model}.lp)" in (PAGES / f"{model}.md").read_text()


@pytest.mark.parametrize("file_format", ["lp", "mps"])
@pytest.mark.parametrize("model", ["master", "adversary"])
def test_exports_reach_the_minimax_regret(model, file_format, tmp_path):
    problem = regretopt.load("example:headphones")
    text = regretopt.export(problem, model, 2, file_format)
    sign = -1 if (model, file_format) == ("adversary", "mps") else 1
    assert ("objective is negated" in text) == (sign < 0)
    value = sign * optimum(text, tmp_path / f"m.{file_format}")
    assert value == pytest.approx(regretopt.solve(problem, 2).value, abs=1e-4)


@pytest.mark.skipif(not (shutil.which("glpsol") and shutil.which("cbc")), reason="needs glpsol and cbc")
@pytest.mark.parametrize(("model", "sign"), [("master", 1), ("adversary", -1), ("space", -1)])
def test_glpsol_and_cbc_find_the_same_optimum_in_an_mps_file(model, sign, tmp_path):
    def printed(pattern, *command):
        output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60).stdout
        return float(re.findall(pattern, output)[-1])

    problem = regretopt.load("example:lunch")
    expected = pytest.approx(sign * optimum(regretopt.export(problem, model), tmp_path / "m.lp"), abs=1e-6)
    (tmp_path / "m.mps").write_text(regretopt.export(problem, model, format="mps"))
    assert printed(r"mip = +(\S+)", "glpsol", "--freemps", "m.mps") == expected != 0
    assert printed(r"Objective value: +(\S+)", "cbc", "m.mps", "solve") == expected


def test_names_cannot_break_out_of_an_lp_file(tmp_path):
    rows = {"id": ["x\nend", "y >= 3 \\", "y ≤ 3"], "a: +": [0, 3, 2], "b": [3, 0, 2]}
    problem = catalog(rows, {"a: +": {}, "b": {}}, catalog={"id": "id"})
    assert optimum(regretopt.export(problem), tmp_path / "m.lp") == pytest.approx(1 / 3)


if __name__ == "__main__":
    for name in get_args(ExportedModel):
        (PAGES / f"{name}.lp").write_text(example(name))
