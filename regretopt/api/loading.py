"""Loading a problem from whatever the user has."""

import os
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from regretopt.errors import InputError, located
from regretopt.instance import Instance
from regretopt.io.documents import read_document
from regretopt.io.instances.building import build_instance
from regretopt.io.models.model_files import SUFFIXES, read_model
from regretopt.io.models.pyomo_models import read_pyomo
from regretopt.problem import Problem
from regretopt.spaces.feasibility import MEMORY_MB


def load(source: Any, *, space: str = "auto", memory_mb: float = MEMORY_MB, **sections: Any) -> Problem:
    """From an instance file, a dict of the same shape, a bare model file, a data frame, or a Pyomo model.

    Other keywords add or replace top-level keys, as in `load(frame, criteria={"price": {"prefer": "low"}})`.
    `space` is "listed", "compiled" or "mip"; by default, the first of those that fits in `memory_mb`.
    """
    started = time.perf_counter()
    path = locate(Path(source)) if isinstance(source, str | os.PathLike) else None
    with located(path) if path else nullcontext():
        problem = Problem.of(_instance(path or source, sections), space, memory_mb)
    return replace(problem, load_seconds=time.perf_counter() - started)


def _instance(source: Any, sections: dict[str, Any]) -> Instance:
    if isinstance(source, Path):
        if source.suffix.lower() in SUFFIXES:
            return build_instance({"model": {}, **sections}, source.parent, source.stem, read_model(source))
        data = read_document(source)
        return build_instance(data | sections if isinstance(data, dict) else data, source.parent, source.stem)
    if isinstance(source, Mapping):
        return build_instance({**source, **sections}, Path(), "problem")
    if hasattr(source, "component_data_objects"):
        return build_instance({"model": {}, **sections}, Path(), source.name, read_pyomo(source))
    if hasattr(source, "columns"):
        return build_instance({"catalog": {}, **sections}, Path(), "catalog", frame=source)
    raise InputError(f"cannot load a {type(source).__name__}: give a path, a dict, a data frame or a Pyomo model")


def examples() -> dict[str, Path]:
    """The instances that ship with the package, by name."""
    package = Path(__file__).parents[1]
    folder = package / "instances" if (package / "instances").is_dir() else package.parent / "instances"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def locate(path: Path) -> Path:
    """`example:NAME` is a shipped instance."""
    scheme, _, name = str(path).partition(":")
    if scheme != "example":
        return path
    shipped = examples()
    if name not in shipped:
        raise InputError(f"there is no example {name!r}; there are {', '.join(shipped)}")
    return shipped[name]
