"""The child process of one benchmark run. It reads a job from standard input, and writes lines of JSON."""

import json
import sys
import time
from typing import Any

from regretopt.api.loading import load
from regretopt.api.solving import solve
from regretopt.bench.simulation import simulate
from regretopt.errors import RegretoptError


def report(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


def run(job: dict[str, Any]) -> None:
    problem, settings = load(job["path"]), job["settings"]
    report(load_seconds=problem.load_seconds)
    if job["kind"] == "interview":
        summary = simulate(problem, **settings).to_dict()
        report(
            status="finished",
            value=summary["final"]["loss"],
            seconds=summary["median_seconds"],
            curves=summary["curves"],
        )
        return
    if settings["method"] == "mip":
        solve(load("example:lunch"), method="mip", solver=settings["solver"])  # imports are not the solver's time
    started = time.perf_counter()

    def progress(lower: float, upper: float) -> None:
        report(bounds=[time.perf_counter() - started, lower, upper])

    result = solve(problem, progress=progress, time_limit=job["time_limit"], export_mips=job["mips"], **settings)
    progress(result.lower, result.upper)
    answer = {key: getattr(result, key) for key in ("status", "value", "lower", "upper")}
    report(**answer, seconds=result.seconds["solve"], build_seconds=result.seconds["build"], unit=problem.scale.unit)


if __name__ == "__main__":
    try:
        run(json.load(sys.stdin))
    except RegretoptError as error:
        report(status="error", message=str(error))
