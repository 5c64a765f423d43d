"""Writes a Pyomo model as an LP or MPS file."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regretopt.solvers.formulations.encoding import Encoding

FORMATS = ("lp", "mps")


def model_text(model: Any, file_format: str, encoding: Encoding, parameters: Sequence[str]) -> str:
    """Users' names appear only as letters, digits and underscores, after an index that keeps them distinct."""
    meanings = {"x": [column.name for column in encoding.columns], "w": parameters, "f": parameters}

    def label(component: Any) -> str:
        names = meanings.get(component.parent_component().local_name)
        meaning = f"_{names[component.index()][:40]}" if names else ""
        return re.sub(r"[^A-Za-z0-9]+", "_", component.name + meaning).strip("_")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"model.{file_format}")
        model.write(str(path), io_options={"labeler": label})
        return path.read_text()
