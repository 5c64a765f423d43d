"""Seeded families of instances of growing size."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.errors import one_of
from regretopt.io.tables.csv_output import csv_text
from regretopt.io.writing import write_text

Spec = dict[str, Any]


def _catalog(size: int, rng: np.random.Generator, path: Path) -> Spec:
    """`size` rows near a sphere, so that few are dominated."""
    rows, names = np.abs(rng.normal(size=(size, 5))), list("abcde")
    rows *= rng.uniform(0.85, 1, (size, 1)) / np.linalg.norm(rows, axis=1, keepdims=True)
    write_text(path.with_suffix(".csv"), csv_text(names, rows.round(4).tolist()))
    return {"catalog": {"file": path.with_suffix(".csv").name}, "criteria": {name: {} for name in names}}


def _configurator(size: int, rng: np.random.Generator, path: Path) -> Spec:
    """`size` attributes of four values, clashes between near ones, and a budget that the cheapest build meets."""
    qualities = rng.integers(0, 20, (size, 4, 3))
    prices = np.sort(qualities.sum(axis=2) + rng.integers(0, 20, (size, 4)), axis=1)
    qualities = np.take_along_axis(qualities, qualities.sum(axis=2).argsort(axis=1)[..., None], axis=1)
    amounts = np.dstack([prices, qualities]).tolist()
    names = ["price", "speed", "comfort", "looks"]
    attributes = {
        f"a{at}": {f"v{v}": dict(zip(names, row, strict=True)) for v, row in enumerate(rows)}
        for at, rows in enumerate(amounts)
    }
    rules = [
        f"a{at} == 'v{rng.integers(1, 4)}' -> a{(at + rng.integers(1, 3)) % size} != 'v{rng.integers(1, 4)}'"
        for at in range(size)
    ]
    criteria = {name: {"prefer": "low" if name == "price" else "high"} for name in names}
    return {"attributes": attributes, "rules": [*rules, f"price <= {prices[:, 2].sum()}"], "criteria": criteria}


def _knapsack(size: int, rng: np.random.Generator, path: Path) -> Spec:
    """`size` items whose profits are known only to within 30%."""
    sizes, profits = rng.integers(1, 100, (2, size)).tolist()
    return {
        "attributes": {f"item{at}": {"leave": {}, "take": {"size": each}} for at, each in enumerate(sizes)},
        "rules": [f"size <= {sum(sizes) // 2}"],
        "criteria": {
            f"p{at}": {"value": f"item{at} == 'take'", "weight": [7 * p, 13 * p]} for at, p in enumerate(profits)
        },
        "weights": {"scale": "absolute"},
    }


FAMILIES: dict[str, Callable[[int, np.random.Generator, Path], Spec]] = {
    "catalog": _catalog,
    "configurator": _configurator,
    "knapsack": _knapsack,
}


def generate(family: str, size: int, seed: int, folder: Path) -> Path:
    """Writes an instance file, and returns its path."""
    limits.whole("size", size, 3, limits.ROWS if family == "catalog" else limits.CRITERIA)
    path = folder / f"{one_of('family', family, FAMILIES)}-{size}-{seed}.json"
    write_text(
        path, json.dumps({"name": path.stem, **FAMILIES[family](size, np.random.default_rng([seed, size]), path)})
    )
    return path
