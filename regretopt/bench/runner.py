"""Runs a benchmark suite, appending results as they come so that a stopped run can resume."""

import json
import os
from contextlib import suppress
from pathlib import Path

from regretopt.bench.executor import Executor
from regretopt.bench.isolation import Row, run_isolated
from regretopt.bench.report import grouped, html_report, results_csv
from regretopt.bench.suite import read_jobs
from regretopt.errors import InputError
from regretopt.io.files import write_text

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
