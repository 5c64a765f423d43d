"""A benchmark suite's file, and the runs that it stands for."""

import hashlib
import itertools
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from regretopt.api.loading import locate
from regretopt.api.settings import SolveSettings
from regretopt.bench.families import generate
from regretopt.bench.inputs import fingerprint
from regretopt.errors import InputError, located, one_of
from regretopt.interview.strategies import STRATEGIES
from regretopt.io.documents import read_document
from regretopt.io.instances.schema import Section, explain

Job = dict[str, Any]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Seeds = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]


class Family(Section):
    family: str
    sizes: list[int]
    seeds: Seeds = [0]
    k: list[int] | None = None


class File(Section):
    file: str
    k: list[int] | None = None


class Interviews(Section):
    strategies: list[str] = ["default"]
    users: Annotated[int, Field(ge=1)] = 10
    questions: Annotated[int, Field(ge=1)] = 10
    response: str = "noiseless"


class Suite(Section):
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
    """Generated instances are written under `folder`."""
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
