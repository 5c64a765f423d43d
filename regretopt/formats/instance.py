"""Builds an instance from the data of an instance file."""

from pathlib import Path

from regretopt import limits
from regretopt.errors import InputError
from regretopt.formats import schema
from regretopt.formats.attributes import attribute_model
from regretopt.formats.catalog import build_catalog
from regretopt.formats.table import Table, read_table
from regretopt.problem.catalog import Catalog
from regretopt.problem.criteria import Criterion
from regretopt.problem.instance import Display, Instance
from regretopt.problem.model import Model
from regretopt.problem.rules import read_rule


def build_instance(data: object, folder: Path, default_name: str, given: Table | None = None) -> Instance:
    """`given` stands in for the file that the data would name."""
    spec = schema.validate(data)
    limits.at_most(len(spec.criteria), limits.CRITERIA, "criteria")
    options: Catalog | Model
    display = Display()
    if spec.catalog is not None:
        if given is None and spec.catalog.file is None:
            raise InputError("catalog.file: name the table that holds the options")
        options, display = build_catalog(given or read_table(folder / str(spec.catalog.file)), spec.catalog)
    else:
        options = attribute_model(spec.attributes or {})
    criteria = tuple(
        Criterion(name, **{key: tuple(value) if isinstance(value, list) else value for key, value in section})  # type: ignore[arg-type]
        for name, section in spec.criteria.items()
    )
    rules = tuple(read_rule(text, options) for text in spec.rules)
    relative = spec.weights.scale == "relative"
    return Instance(spec.name or default_name, options, rules, criteria, relative, tuple(spec.weights.known), display)
