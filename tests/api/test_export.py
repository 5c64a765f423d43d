"""Exported programs have the right optimum in a solver that reads only the file. Run this file to refresh models/."""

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
    assert optimum(text, tmp_path / f"m.{file_format}") == pytest.approx(regretopt.solve(problem, 2).value, abs=1e-4)


def test_names_cannot_break_out_of_an_lp_file(tmp_path):
    rows = {"id": ["x\nend", "y >= 3 \\", "y ≤ 3"], "a: +": [0, 3, 2], "b": [3, 0, 2]}
    problem = catalog(rows, {"a: +": {}, "b": {}}, catalog={"id": "id"})
    assert optimum(regretopt.export(problem), tmp_path / "m.lp") == pytest.approx(1 / 3)


if __name__ == "__main__":
    for name in get_args(ExportedModel):
        (PAGES / f"{name}.lp").write_text(example(name))
