"""Chooses the reader for a model file by its suffix, and adds a table of properties to a model."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from regretopt import limits
from regretopt.errors import InputError, listing, located, unknown
from regretopt.io.files import read_bytes, read_text, unpacked_name
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.table import DataTable
from regretopt.model.configurations import Model
from regretopt.model.names import fold, label
from regretopt.model.terms import ITSELF, Atom, Linear


def _text_reader(name: str) -> Callable[[Path], Model]:
    """Return a reader that calls `module:function` with a file's text and name, importing it at first use."""
    return lambda path: resolve_name(f"{__package__}.{name}")(read_text(path), path.name)


def _read_uvl(path: Path) -> Model:
    from regretopt.io.models.uvl import read_uvl

    return read_uvl(path)


def _read_xml(path: Path) -> Model:
    from regretopt.io.models import xml

    document = xml.parse_xml(read_bytes(path, limits.DOCUMENT_BYTES))
    if document.tag in ("featureModel", "extendedFeatureModel"):
        return xml.read_featureide(document, path.name)
    if document.tag == "instance" and "format" not in document.attributes:
        return xml.read_xcsp(document, path.name)
    raise document.error("this is neither a FeatureIDE model nor XCSP 2.1")


READERS: dict[str, Callable[[Path], Model]] = {
    ".uvl": _read_uvl,
    ".dimacs": _text_reader("dimacs:read_dimacs"),
    ".cnf": _text_reader("dimacs:read_dimacs"),
    ".xml": _read_xml,
    ".lp": _text_reader("lp:read_lp"),
    ".mps": _text_reader("mps:read_mps"),
    ".mop": _text_reader("mps:read_mps"),
}


def is_model_file(path: Path) -> bool:
    return unpacked_name(path).suffix.lower() in READERS


def read_model(path: Path) -> Model:
    if not is_model_file(path):
        raise InputError(f"a model file's name ends in one of {listing(READERS)}, or in that and .gz")
    model = READERS[unpacked_name(path).suffix.lower()](path)
    if not model.variables:
        raise InputError("the model has no variables")
    return model


def with_properties(model: Model, table: DataTable) -> Model:
    """Return the model with a property for each numeric column of the table.

    The first column names a feature, a numeric variable (amounts are then per unit), or `variable=value`. A filled cell
    overrides the model's own attribute, and an empty one leaves it.
    """
    names, *columns = table.columns.values()
    atoms: dict[str, Atom] = {}
    for variable in model.variables:
        atoms |= {f"{variable.name}={label(value)}": (variable, at) for at, value in enumerate(variable.values)}
        if variable.is_boolean or not variable.values:
            atoms[variable.name] = (variable, 1 if variable.values else ITSELF)
    loose: dict[str, list[Atom]] = {}
    for name, atom in atoms.items():
        loose.setdefault(fold(name), []).append(atom)
    rows: dict[Atom, None] = {}
    for row, line in enumerate(names.lines):
        with located(f"row {line}"):
            name = names.text(row)
            matches = [atoms[name]] if name in atoms else loose.get(fold(name), [])
            if len(matches) != 1:
                raise unknown("option", name, atoms)
            if matches[0] in rows:
                raise InputError(f"{name} is listed twice")
            rows[matches[0]] = None
    properties, spelling = dict(model.properties), {fold(name): name for name in model.properties}
    remarks = [column for column in columns if not any(map(looks_numeric, column.cells))]
    notes = [f"the column {column.name} of the properties holds no numbers, and is left out" for column in remarks]
    variables, filled = {variable.name for variable in model.variables}, set()
    for column in (column for column in columns if column not in remarks):
        name = column.name if column.name in properties else spelling.get(fold(column.name), column.name)
        if name in variables:
            raise InputError(f"the column {column.name} has the name of a variable of the model; rename it")
        if name in filled:
            raise InputError(f"two columns give the property {name}")
        given = {
            atom: amount for atom, amount in zip(rows, column.numbers().tolist(), strict=True) if not np.isnan(amount)
        }
        own = properties.get(name, Linear())
        # An objective may go by two names.
        aliases = [name, *(other for other, linear in properties.items() if linear is own)]
        properties |= dict.fromkeys(aliases, Linear({**own.terms, **given}, own.constant))
        filled.update(aliases)
    return replace(model, properties=properties, notes=(*model.notes, *table.notes, *notes))
