"""Printing. Whatever came from a user's file is shown as text, never as markup or terminal codes."""

from __future__ import annotations

import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

if TYPE_CHECKING:
    from regretopt.problem import Problem

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str, keep_lines: bool = False) -> str:
    return CONTROL.sub("\ufffd", text if keep_lines else text.replace("\n", " "))


def escape_what_cannot_be_shown() -> None:
    """A letter that the output's encoding lacks is written as its code, as Python does on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str = "") -> None:
    console().print(Text(plain(text, keep_lines=True), style))


def note(text: str) -> None:
    print(plain(text), file=sys.stderr)


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps(data, allow_nan=False))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from regretopt.io.tables.csv_output import csv_text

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


def open_problem(
    file: Path, show_notes: bool = True, solver: str | None = None, time_limit: float | None = None
) -> Problem:
    from regretopt.cli.sources import load_source

    problem = load_source(file, solver, time_limit)
    for text in problem.notes if show_notes else ():
        note(f"note: {text}")
    return problem
