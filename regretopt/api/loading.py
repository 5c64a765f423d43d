"""`load`: reads a problem from a file, from an object in memory, or from a user's optimiser."""

import logging
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from regretopt import limits
from regretopt.errors import InputError, checked_keywords, located
from regretopt.explain.parts import price_warnings
from regretopt.io.instances.building import build_instance, optimiser_instance
from regretopt.model.front_ends import read_source
from regretopt.model.names import fold
from regretopt.problem import Problem
from regretopt.solvers.solver import AnySolver, Journal, solver_for_run
from regretopt.spaces.factory import MEMORY_MB
from regretopt.spaces.optimiser.oracle import USUAL_GAP, Optimise
from regretopt.spaces.ranges import ScaleSearch

logger = logging.getLogger(__name__)

Section = Mapping[str, Any]


@checked_keywords
def load(
    source: Any = None,
    *,
    objectives: Mapping[str, Any] | None = None,
    orders: Any = None,
    optimise: Optimise | None = None,
    gap: float = USUAL_GAP,
    space: Literal["auto", "listed", "compiled", "mip"] = "auto",
    memory_mb: float = MEMORY_MB,
    solver: AnySolver = "highs",
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
    name: str | None = None,
    rules: Sequence[str] | None = None,
    catalog: Section | None = None,
    attributes: Section | None = None,
    display: Section | None = None,
    columns: Section | None = None,
    model: Section | None = None,
    criteria: Section | None = None,
    weights: Section | None = None,
) -> Problem:
    """Read a problem, as in `load(frame, criteria={"price": {"prefer": "low"}})`.

    Args:
        source: The path of an instance file or a model file, "example:NAME", a dict with the keys of an instance file,
            a data frame, or a model of Pyomo, PuLP, linopy or cvxpy. If no criteria are given, a model's objectives
            are the criteria.
        objectives: Linear expressions of the model's library, by name, in place of the model's own objectives. Each
            is a criterion, and is minimised unless `criteria` gives it `prefer="high"`.
        orders: A model's past orders, in place of those that the instance names: a path, a data frame or a list of
            dicts. A row is a build that was sold, a column is a variable, and an optional `count` says how often.
        optimise: In place of a source, a function that gets a coefficient for each criterion, maximises that sum, and
            returns the option's attributes as a dict.
        gap: The share of the best sum by which `optimise` may fall short of it. Bounds are widened by that, so give 0
            for an exact function.
        space: How the feasible set is represented: "listed", "compiled" or "mip". By default, the first that fits.
        memory_mb: The memory that a listed or compiled feasible set may take.
        solver: The solver for the MIPs that fix the scale, and for later calls that name no other.
        time_limit: Seconds for the solves that fix the scale. If they run out the scale is approximate, a note says
            so, and bounds still hold. By default each integer program gets up to 8 s; `math.inf` solves them all.
        progress: A function that is called with a few words on each stage as it begins.
        name: The problem's name. This and each argument below adds or replaces that top-level key of the instance.
        rules: Conditions that every recommended option satisfies, such as "price <= 1000".
        catalog: The [catalog] section: the table of options, and how to read it.
        attributes: The [attributes] section: the values of each attribute of a configurable product.
        display: The [display] section: what customers see of the attributes.
        columns: The [columns] section: catalog columns that are derived from others.
        model: The [model] section: the model's file, its table of properties, and what customers see of it.
        criteria: The [criteria] section: the settings of each criterion, by name.
        weights: The [weights] section: the scale, and what is known of the weights.
    """
    given = {
        "name": name,
        "rules": rules,
        "catalog": catalog,
        "attributes": attributes,
        "display": display,
        "columns": columns,
        "model": model,
        "criteria": criteria,
        "weights": weights,
    }
    sections = {key: value for key, value in given.items() if value is not None}
    if (source is None) == (optimise is None):
        raise InputError("load takes either a source or optimise=function")
    if objectives is not None:
        if optimise is not None:
            raise InputError("objectives are for a model; with optimise, give criteria")
        if not (isinstance(objectives, Mapping) and objectives and all(isinstance(k, str) and k for k in objectives)):
            raise InputError('objectives is a dict of linear expressions by name, such as {"cost": cost, "co2": co2}')
        if criteria and isinstance(criteria, Mapping):
            sections["criteria"] = _with_objectives(criteria, objectives)
    if orders is not None and optimise is not None:
        raise InputError("orders are for a model or for [attributes], and cannot go with optimise")
    if time_limit is not None:
        limits.within("time_limit", time_limit, 0, math.inf)
    started = time.perf_counter()
    path = locate(Path(source)) if isinstance(source, str | os.PathLike) else None
    with located(path) if path else nullcontext():
        if optimise is None:
            instance = build_instance(read_source(path or source, objectives), sections, orders)
        else:
            instance = optimiser_instance(optimise, sections, gap)
        search = ScaleSearch(time_limit, progress)
        problem = Problem.of(instance, space, memory_mb, solver_for_run(solver, None, Journal()), search)
    seconds, form = time.perf_counter() - started, type(problem.space.raw).__name__
    logger.info("loaded %r in %.3g s: %d criteria, as a %s", problem.name, seconds, len(problem.scale.criteria), form)
    return replace(problem, load_seconds=seconds, inspections=(price_warnings,))


def _with_objectives(criteria: Section, objectives: Mapping[str, Any]) -> Section:
    """Return the criteria, with one added for each objective that none of them has as its name or its `value`."""
    values = [section.get("value") or "" for section in criteria.values() if isinstance(section, Mapping)]
    stated = {fold(name) for name in (*criteria, *values)}
    return {**{name: {} for name in objectives if name in criteria or fold(name) not in stated}, **criteria}


def examples() -> dict[str, Path]:
    """Return the path of each example instance that ships with the package, by name."""
    package = Path(__file__).parents[1]
    folder = package / "instances" if (package / "instances").is_dir() else package.parent / "instances"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def locate(path: Path) -> Path:
    """Resolve `example:NAME` to the example's file. Any other path is returned as it is."""
    scheme, _, name = str(path).partition(":")
    if scheme != "example":
        return path
    shipped = examples()
    if name not in shipped:
        raise InputError(f"there is no example {name!r}; there are {', '.join(shipped)}")
    return shipped[name]
