"""Reads a table of past orders as configurations of a model."""

from typing import Any

import numpy as np

from regretopt.errors import InputError
from regretopt.io.tables.table import as_table
from regretopt.model.catalog import cell_text
from regretopt.model.configurations import Model
from regretopt.model.names import level_indices
from regretopt.model.orders import Orders


def read_orders(source: Any, model: Model) -> Orders:
    """Read orders from a file or a data frame, with a row for each build and a column for each variable."""
    table = as_table(source, [variable.name for variable in model.variables])
    if table is None:
        raise InputError("orders is a path or a data frame")
    states = np.full((len(table), len(model.variables)), np.nan)
    for at, variable in enumerate(model.variables):
        if column := table.columns.get(variable.name):
            found = [min(level_indices(variable, cell_text(cell)), default=np.nan) for cell in column.cells]
            states[:, at] = np.array(found)[column.codes]
    if np.isnan(states).all():
        raise InputError("no column of the orders is a variable of the model")
    return Orders(model, states, table["count"].numbers() if "count" in table.columns else np.ones(len(table)))
