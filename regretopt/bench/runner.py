"""Runs a benchmark suite, appending results as they come so that a stopped run can resume.

Each job runs in a child process under time and memory limits, and any outcome becomes a row of the results.
"""

from __future__ import annotations

import json
import os
import platform
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import psutil

from regretopt.bench.executor import Executor
from regretopt.bench.report import Row, grouped, html_report, results_csv
from regretopt.bench.suite import Job, read_jobs
from regretopt.errors import InputError
from regretopt.io.files import write_text

COMMAND = (sys.executable, "-m", "regretopt.bench.child")
PACKAGES = ("regretopt", "highspy", "ortools", "pyomo", "numpy")
AGREEMENT = 1e-6


def run_suite(suite: Path, folder: Path, executor: Executor) -> list[Row]:
    """Runs the jobs that `folder` has no result for, writes the CSV file and the report, and returns all results."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}") from None
    jobs, done = read_jobs(suite, folder.resolve()), {}
    with (folder / "results.jsonl").open("a+") as log:
        log.seek(0)
        for line in log:
            with suppress(ValueError):  # cut short when the last attempt stopped
                row = json.loads(line)
                done[row["key"]] = row

        def keep(row: Row) -> None:
            done[row["key"]] = row
            print(f"\n{json.dumps(row)}", end="", file=log, flush=True)
            os.fsync(log.fileno())

        executor.map(run_isolated, [job for job in jobs if job["key"] not in done], keep)
    rows = cross_checked([done[job["key"]] for job in jobs])
    write_text(folder / "results.csv", results_csv(rows))
    write_text(folder / "report.html", html_report(suite.stem, rows))
    return rows


def cross_checked(rows: list[Row]) -> list[Row]:
    """Flags runs whose bounds on one optimum do not overlap. Of two such, the one with more conflicts is flagged."""
    bounded = (row for row in rows if "lower" in row)
    # WR has the optimum of regret, and EPU that of EUS on the same sample.
    groups = grouped(bounded, lambda row: (row["instance"], row["k"], row["samples"], row["samples"] and row["seed"]))
    flagged = set()
    for group in groups.values():
        clashes = {row["key"]: [other["key"] for other in group if _apart(row, other)] for row in group}
        flagged |= {key for key, others in clashes.items() if any(len(others) >= len(clashes[o]) for o in others)}
    return [row | {"disagrees": row["key"] in flagged} for row in rows]


def _apart(one: Row, other: Row) -> bool:
    return bool(max(one["lower"], other["lower"]) > min(one["upper"], other["upper"]) + AGREEMENT * one["unit"])


def run_isolated(job: Job) -> Row:
    """Runs one job in a child process, and returns its row even if the child crashes or has to be killed."""
    row: Row = {"key": job["key"], "kind": job["kind"], "instance": job["instance"], **job["settings"]}
    row |= {"time_limit": job["time_limit"], "machine": machine(), "trace": []}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as given,
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        json.dump(job, given)
        given.seek(0)
        child = psutil.Popen(
            COMMAND, stdin=given, stdout=output, stderr=errors, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        )
        try:
            ended, row["peak_mb"] = _watch(child, job["time_limit"] + job["grace"], job["memory_mb"])
        finally:
            _kill(child)
        _read_reports(row, output)
        if "status" not in row:
            errors.seek(0)
            last_line = errors.read().strip().rpartition("\n")[2]
            row |= {
                "status": ended or "crashed",
                "message": "" if ended else last_line or f"exit code {child.returncode}",
            }
    return row


@cache
def machine() -> dict[str, Any]:
    """Describes the hardware and the versions of the packages."""
    from cpuinfo import get_cpu_info

    return {
        "processor": get_cpu_info().get("brand_raw", platform.machine()),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": platform.system(),
        "python": platform.python_version(),
        **{name: version(name) for name in PACKAGES},
    }


def _watch(child: psutil.Popen, seconds: float, memory_mb: float) -> tuple[str | None, int]:
    """Waits until the child ends or passes a limit. Returns the limit's status, if any, and the peak memory in MB."""
    end, peak = time.monotonic() + seconds, 0
    while child.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (child, *child.children(recursive=True))) >> 20)
        if peak > memory_mb or time.monotonic() > end:
            return "out_of_memory" if peak > memory_mb else "killed_at_limit", peak
        time.sleep(0.05)
    return None, peak


def _kill(child: psutil.Popen) -> None:
    """Kills the child, and any solver that it started."""
    with suppress(psutil.Error):
        for process in (*child.children(recursive=True), child):
            process.kill()
    child.wait()


def _read_reports(row: Row, output: IO[str]) -> None:
    output.seek(0)
    for line in output:
        with suppress(ValueError):  # a solver's own printing, or a line cut short
            if isinstance(fields := json.loads(line), dict):
                row["trace"] += [fields.pop("bounds")] if "bounds" in fields else []
                row |= fields
