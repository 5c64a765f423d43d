"""Reads a benchmark suite, generates its instances, and lists its runs."""

from __future__ import annotations

import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError

from regretopt import limits
from regretopt.api.loading import locate
from regretopt.api.settings import SolveSettings
from regretopt.errors import InputError, located, one_of
from regretopt.interview.questions.strategies import STRATEGIES
from regretopt.io.files import read_bytes, read_document, read_text, unpacked_name, write_text
from regretopt.io.instances.schema import Section, explain
from regretopt.io.models.registry import is_model_file
from regretopt.io.tables.csv import csv_text

Spec = dict[str, Any]
FILE_KEYS = ("file", "properties")
UVL_IMPORTS = re.compile(r"^imports\b(.*?)(?:^(?:features|constraints)\b|\Z)", re.MULTILINE | re.DOTALL)
UVL_NAME = re.compile(r'(?:"[^"\n]+"|\w+)(?:\.(?:"[^"\n]+"|\w+))*')
Job = dict[str, Any]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Seeds = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]


class Family(Section):
    """Generated instances of one family, for each size and seed."""

    family: str
    sizes: list[int]
    seeds: Seeds = [0]
    k: list[int] | None = None


class File(Section):
    """An instance file, with its own set sizes."""

    file: str
    k: list[int] | None = None


class Interviews(Section):
    """The simulated interviews to run on each instance."""

    strategies: list[str] = ["default"]
    users: Annotated[int, Field(ge=1)] = 10
    questions: Annotated[int, Field(ge=1)] = 10
    response: str = "noiseless"


class Suite(Section):
    """The contents of a suite file."""

    instances: list[str | File] = []
    families: list[Family] = []
    objectives: list[str] = ["regret"]
    methods: list[str] = ["exact"]
    solvers: list[str] = ["highs"]
    k: list[int] = [1]
    seeds: Seeds = [0]
    samples: int = 100
    time_limit: Positive = 60
    grace: Positive = 60
    """Further seconds, for loading and for a solver that overruns, before the process is ended."""
    memory_mb: Positive = 4_000
    export_mips: bool = False
    interviews: Interviews | None = None


def read_jobs(path: Path, folder: Path) -> list[Job]:
    """Lists a suite's runs, each with a key that identifies it. Generated instances are written under `folder`."""
    with located(path):
        try:
            suite = Suite.model_validate(read_document(path))
        except ValidationError as error:
            raise explain(error) from None
        jobs = [job for instance, sizes in _instances(suite, path, folder) for job in _jobs(suite, instance, sizes)]
        if not jobs:
            raise InputError("the suite has no runs")
    for job in jobs:
        # Anything that could change the answer is in the key, so a changed suite reruns only what it changed.
        job["key"] = hashlib.sha256(json.dumps(job | {"path": None}, sort_keys=True).encode()).hexdigest()[:16]
        job["mips"] = str(folder / "mips" / job["key"]) if job["export_mips"] else None
    return list({job["key"]: job for job in jobs}.values())


def _instances(suite: Suite, path: Path, folder: Path) -> list[tuple[Job, list[int]]]:
    files = [File(file=entry) if isinstance(entry, str) else entry for entry in suite.instances]
    found = [
        (e.file, locate(Path(e.file)) if e.file.startswith("example:") else path.parent / e.file, e.k) for e in files
    ]
    for entry in suite.families:
        (folder / "instances").mkdir(exist_ok=True)
        for size, seed in itertools.product(entry.sizes, entry.seeds):
            made = generate(entry.family, size, seed, folder / "instances")
            found.append((made.stem, made, entry.k))
    instances = []
    for name, file, sizes in found:
        with located(file):
            digest = fingerprint(file)
        instances.append(({"instance": name, "path": str(file.resolve()), "digest": digest}, sizes or suite.k))
    return instances


def _jobs(suite: Suite, instance: Job, sizes: list[int]) -> list[Job]:
    shared = instance | suite.model_dump(include={"time_limit", "grace", "memory_mb", "export_mips"})
    jobs = []
    for values in itertools.product(suite.objectives, suite.methods, suite.solvers, sizes, suite.seeds):
        settings = dict(zip(("objective", "method", "solver", "k", "seed"), values, strict=True))
        settings["samples"] = suite.samples if settings["objective"] in ("eus", "epu") else None
        SolveSettings(**settings)  # type: ignore[arg-type]
        jobs.append(shared | {"kind": "solve", "settings": settings})
    if plan := suite.interviews:
        for strategy, seed in itertools.product(plan.strategies, suite.seeds):
            settings = {"strategy": one_of("strategy", strategy, STRATEGIES), "seed": seed, "users": plan.users}
            asking = {"response": plan.response, "max_questions": plan.questions, "tolerance": 0}
            jobs.append(shared | {"kind": "interview", "settings": settings | asking})
    return jobs


def _catalog(size: int, rng: np.random.Generator, path: Path) -> Spec:
    """Generates a catalog of `size` rows near a sphere, so that few are dominated."""
    rows, names = np.abs(rng.normal(size=(size, 5))), list("abcde")
    rows *= rng.uniform(0.85, 1, (size, 1)) / np.linalg.norm(rows, axis=1, keepdims=True)
    write_text(path.with_suffix(".csv"), csv_text(names, rows.round(4).tolist()))
    return {"catalog": {"file": path.with_suffix(".csv").name}, "criteria": {name: {} for name in names}}


def _configurator(size: int, rng: np.random.Generator, path: Path) -> Spec:
    """Generates `size` attributes of four values, with exclusions and a budget that the cheapest build meets."""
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
    """Generates a knapsack of `size` items whose profits are known only to within 30%."""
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


def fingerprint(instance: Path) -> str:
    """Returns a digest that changes when the instance, or any file that it reads, is edited, made or removed."""
    digest, files = hashlib.sha256(read_bytes(instance)), [instance.resolve()]
    for file in files:
        with suppress(InputError):  # the run reports it
            if file != files[0]:
                digest.update(hashlib.sha256(read_bytes(file)).digest())
            is_uvl = unpacked_name(file).suffix.lower() == ".uvl"
            named = _uvl_imports(file) if is_uvl else _referenced_files(instance) if file == files[0] else ()
            files += [path for path in dict.fromkeys(path.resolve() for path in named) if path not in files]
    return digest.hexdigest()[:16]


def _referenced_files(instance: Path) -> Iterator[Path]:
    document = None if is_model_file(instance) else read_document(instance)
    for section in document.values() if isinstance(document, dict) else ():
        for key in FILE_KEYS if isinstance(section, dict) else ():
            if isinstance(name := section.get(key), str) and "\0" not in name:
                yield instance.parent / name


def _uvl_imports(model: Path) -> Iterator[Path]:
    """Yields the files that a UVL model imports. An alias names no file, and so is passed over."""
    for section in UVL_IMPORTS.findall(read_text(model)):
        for name in UVL_NAME.findall(section):
            if (path := model.parent / (name.replace('"', "").replace(".", "/") + ".uvl")).is_file():
                yield path
