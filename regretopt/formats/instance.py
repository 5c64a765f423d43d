"""Builds an instance from the data of an instance file."""

from pathlib import Path

from regretopt import limits
from regretopt.errors import InputError, located
from regretopt.formats import schema
from regretopt.formats.attributes import attribute_model
from regretopt.formats.catalog import build_catalog
from regretopt.formats.model_files import read_model, with_properties
from regretopt.formats.table import Table, read_table
from regretopt.problem.catalog import Catalog
from regretopt.problem.criteria import Criterion
from regretopt.problem.instance import Display, Instance
from regretopt.problem.model import Model
from regretopt.problem.rules import read_rule


def build_instance(data: object, folder: Path, default_name: str, given: Table | Model | None = None) -> Instance:
    """`given` stands in for the file that the data would name."""
    spec = schema.validate(data)
    limits.at_most(len(spec.criteria), limits.CRITERIA, "criteria")
    options: Catalog | Model
    display = Display()
    if spec.catalog is not None:
        table = given if isinstance(given, dict) else read_table(_path(folder, "catalog", spec.catalog.file))
        options, display = build_catalog(table, spec.catalog)
    elif spec.model is not None:
        options = _model(spec.model, folder, given if isinstance(given, Model) else None)
    else:
        options = attribute_model(spec.attributes or {})
    criteria = tuple(
        Criterion(name, **{key: tuple(value) if isinstance(value, list) else value for key, value in section})  # type: ignore[arg-type]
        for name, section in spec.criteria.items()
    )
    rules = tuple(read_rule(text, options) for text in spec.rules)
    relative = spec.weights.scale == "relative"
    return Instance(spec.name or default_name, options, rules, criteria, relative, tuple(spec.weights.known), display)


def _path(folder: Path, section: str, file: str | None) -> Path:
    if not file:
        raise InputError(f"{section}.file: name the file that holds the options")
    return folder / file


def _model(section: schema.ModelSection, folder: Path, model: Model | None) -> Model:
    if model is None:
        path = _path(folder, "model", section.file)
        with located(path):
            model = read_model(path)
    if section.properties is None:
        return model
    table = read_table(folder / section.properties)
    with located(folder / section.properties):
        return with_properties(model, table)
