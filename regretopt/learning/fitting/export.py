"""Telling the service's export, whose features are on the instance's scale, from a survey in its own units."""

import re
from collections.abc import Mapping

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError
from regretopt.interview.export import OWN_COLUMNS
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.problem import Problem

QUESTION_ID = re.compile(r"[0-9]+-q[0-9]+")


def is_export(table: DataTable) -> bool:
    """The headers do not tell, since they are what anyone would call a survey's columns."""
    questions = list(table.columns.values())[1].cells if _is_headed_as_export(table) else [""]
    return all(QUESTION_ID.fullmatch(str(cell)) for cell in questions)


def _is_headed_as_export(table: DataTable) -> bool:
    return tuple(name.lstrip("_") for name in list(table.columns)[:4]) == OWN_COLUMNS


def refuse_lookalike(table: DataTable, columns: Mapping[str, TableColumn], measured: Floats, problem: Problem) -> None:
    """A survey that could as well be an export whose questions were renumbered, and would then mean something else."""
    if not _is_headed_as_export(table) or not problem.scale.relative or list(columns) != problem.scale.names:
        return
    if any(column.quantities.fault for column in columns.values()):
        return
    numbers = np.column_stack([column.numbers() for column in columns.values()])
    if np.abs(numbers - 0.5).max() <= 1 and not np.allclose(numbers, measured):  # an option may lie beyond the scale
        raise InputError(
            "this could be the service's export, whose criteria go from 0 for worst to 1 for best, or a survey in the "
            "criteria's own units. In an export, keep question ids such as 1-q1; in a survey, rename the column option"
        )
