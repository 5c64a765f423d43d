"""Runs a benchmark job in a child process under time and memory limits, and records any outcome as a row."""

import json
import os
import platform
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import IO, Any

import psutil

from regretopt.bench.suite import Job

Row = dict[str, Any]
COMMAND = (sys.executable, "-m", "regretopt.bench.child")
PACKAGES = ("regretopt", "highspy", "ortools", "pyomo", "numpy")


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


def run_isolated(job: Job) -> Row:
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
