"""Prints text, tables and progress. Text from a user's file is never read as markup or terminal codes."""

from __future__ import annotations

import io
import json
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from regretopt.errors import RegretoptError

if TYPE_CHECKING:
    from regretopt.bench.executor import Executor


ACTIVITY_LOG_SECONDS = 3.0
STRAIGHT_QUOTES = str.maketrans("“”", '""')
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str, keep_lines: bool = False) -> str:
    """Replaces control characters, so that text cannot move the cursor or reorder a line."""
    return CONTROL.sub("\ufffd", text if keep_lines else text.replace("\n", " "))


def escape_unencodable_output() -> None:
    """Makes standard output escape characters that its encoding lacks, as Python does on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str = "") -> None:
    """Prints a wrapped paragraph to standard output."""
    out = console()
    out.print(Text(plain(text.translate(STRAIGHT_QUOTES) if out.options.ascii_only else text, keep_lines=True), style))


def note(text: str) -> None:
    """Prints one line to standard error."""
    print(plain(text), file=sys.stderr)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Reports a RegretoptError as one message, without a traceback, and exits with its code."""
    try:
        yield
    except RegretoptError as error:
        print(f"error: {plain(str(error), keep_lines=True)}", file=sys.stderr)
        sys.exit(error.exit_code)


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps(data, allow_nan=False))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from regretopt.io.tables.csv import csv_text

    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)  # data must lose nothing
    print(csv_text(header, ([plain(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)), end="")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | Text]], justify: Any = "right") -> None:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for at, title in enumerate(header):
        table.add_column(Text(plain(title)), justify=justify if at else "left", overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(plain(cell)) for cell in row))
    console().print(table)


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
def executor_with_progress(what: str, workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    """Yields an executor that shows a progress bar on standard error."""
    from rich.progress import MofNCompleteColumn, Progress

    from regretopt.bench.executor import Executor

    errors = console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task(what, total=None)
        yield Executor(workers, scheduler, lambda done, total: bar.update(task, completed=done, total=total))
