"""How a long run is getting on, on standard error."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from regretopt.cli.console import console, note

if TYPE_CHECKING:
    from regretopt.bench.executor import Executor

ACTIVITY_LOG_SECONDS = 3.0


@contextmanager
def bounds_log() -> Iterator[Callable[[float, float], None]]:
    """Logs the latest bounds to standard error, at most once a second, so a quick solve stays silent."""
    started, done, latest = time.perf_counter(), threading.Event(), list[tuple[float, float]]()

    def watch() -> None:
        shown = None
        while not done.wait(1):
            if latest and latest[0] != shown:
                lower, upper = shown = latest[0]
                seconds = time.perf_counter() - started
                note(f"{seconds:7.1f} s   lower {lower:<12.6g} upper {upper:<12.6g} gap {upper - lower:.3g}")

    def update(lower: float, upper: float) -> None:
        latest[:] = [(lower, upper)]

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield update
    finally:
        done.set()


@contextmanager
def activity_log(activity: str) -> Iterator[Callable[[str], None]]:
    """In a terminal, logs the latest activity to standard error every few seconds, so quick work stays silent."""
    started, done, latest = time.perf_counter(), threading.Event(), [activity]

    def watch() -> None:
        while not done.wait(ACTIVITY_LOG_SECONDS):
            note(f"{time.perf_counter() - started:7.1f} s   {latest[-1]}")

    if sys.stderr.isatty():
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield latest.append
    finally:
        done.set()


@contextmanager
def executing(what: str, workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    """With a progress bar."""
    from rich.progress import MofNCompleteColumn, Progress

    from regretopt.bench.executor import Executor

    errors = console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task(what, total=None)
        yield Executor(workers, scheduler, lambda done, total: bar.update(task, completed=done, total=total))
