"""Loading a problem from whatever the user has."""

import os
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from regretopt.errors import InputError, located
from regretopt.formats.documents import read_document
from regretopt.formats.instance import build_instance
from regretopt.formats.table import frame_table
from regretopt.space.problem import Problem


def load(source: Any, **sections: Any) -> Problem:
    """From an instance file, a dict of the same shape, or a data frame with one option a row.

    Keywords add or replace top-level keys, as in `load(frame, criteria={"price": {"prefer": "low"}})`.
    """
    started = time.perf_counter()
    if isinstance(source, str | os.PathLike):
        path = locate(Path(source))
        with located(path):
            data = read_document(path)
            problem = Problem.of(
                build_instance(data | sections if isinstance(data, dict) else data, path.parent, path.stem)
            )
    elif isinstance(source, Mapping):
        problem = Problem.of(build_instance({**source, **sections}, Path(), "problem"))
    elif hasattr(source, "columns"):
        problem = Problem.of(build_instance({"catalog": {}, **sections}, Path(), "catalog", frame_table(source)))
    else:
        raise InputError(f"cannot load a {type(source).__name__}: give a path, a dict or a data frame")
    return replace(problem, load_seconds=time.perf_counter() - started)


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
