"""Writes a Pyomo model as an LP or MPS file."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyomo.environ as pyo

from regretopt.solvers.formulations.encoding import Encoding

WRITER_OPTIONS = {"lp": {}, "mps": {"skip_objective_sense": True}}
"""glpsol refuses the section OBJSENSE and cbc ignores it, so an MPS file has none and always minimises."""
FORMATS = tuple(WRITER_OPTIONS)
NEGATED = "* The objective is negated: the program's maximum is minus this file's minimum."


def model_text(model: Any, file_format: str, encoding: Encoding, parameters: Sequence[str]) -> str:
    """Users' names appear only as letters, digits and underscores, after an index that keeps them distinct."""
    meanings = {"x": [column.name for column in encoding.columns], "w": parameters, "f": parameters}

    def label(component: Any) -> str:
        names = meanings.get(component.parent_component().local_name)
        meaning = f"_{names[component.index()][:40]}" if names else ""
        return re.sub(r"[^A-Za-z0-9]+", "_", component.name + meaning).strip("_")

    if is_negated := file_format == "mps" and not next(model.component_data_objects(pyo.Objective)).is_minimizing():
        model = model.clone()
        objective = next(model.component_data_objects(pyo.Objective))
        objective.expr, objective.sense = -objective.expr, pyo.minimize
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"model.{file_format}")
        model.write(str(path), io_options={"labeler": label, **WRITER_OPTIONS[file_format]})
        text = path.read_text()
    return text.replace("\n", f"\n{NEGATED}\n", 1) if is_negated else text
