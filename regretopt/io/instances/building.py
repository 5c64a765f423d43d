"""Builds an instance from the data of an instance file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from regretopt import limits
from regretopt.errors import InputError, located
from regretopt.instance import Display, Instance
from regretopt.io.instances import schema
from regretopt.io.instances.attributes import attribute_model
from regretopt.io.instances.catalog import build_catalog, display_of, layout_of, read_catalog_table
from regretopt.io.instances.directions import criteria_directions
from regretopt.io.instances.model_display import model_display
from regretopt.io.models.model_files import read_model
from regretopt.io.models.property_table import with_properties
from regretopt.io.tables.table import Layout, frame_table, read_table
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model
from regretopt.model.names import fold
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import read_rule
from regretopt.spaces.payoff import PayoffInstance
from regretopt.utility.criteria import Criterion


def build_instance(
    data: object, folder: Path, default_name: str, model: Model | None = None, frame: object = None
) -> Instance:
    """A `model` or a data `frame` stands in for the file that the data would name."""
    spec = schema.validate(data)
    limits.at_most(len(spec.criteria), limits.CRITERIA, "criteria")
    options: Catalog | Model
    relative, by_payoff = spec.weights.scale == "relative", spec.weights.ranges == "payoff"
    if spec.catalog is not None:
        options, criteria, display = _catalog(spec, spec.catalog, folder, frame)
    else:
        options = attribute_model(spec.attributes or {}) if spec.model is None else _model(spec.model, folder, model)
        if options.senses and not spec.criteria and relative:
            spec = spec.model_copy(update={"criteria": _objectives(options)})
        criteria = _criteria(spec, options.senses)
        if relative and spec.weights.ranges is None and criteria:
            objectives = set(map(fold, options.senses))
            by_payoff = all(fold(_source(name, section)) in objectives for name, section in spec.criteria.items())
        display = model_display(options, spec.model or spec.display or schema.DisplaySection())
    kind = PayoffInstance if by_payoff else Instance
    instance = kind(spec.name or default_name, options, (), criteria, relative, tuple(spec.weights.known), display)
    return replace(instance, rules=tuple(read_rule(text, options, units=instance.stated_units) for text in spec.rules))


def _catalog(
    spec: schema.InstanceFile, section: schema.CatalogSection, folder: Path, frame: object
) -> tuple[Catalog, tuple[Criterion, ...], Display]:
    if frame is None:
        table = read_catalog_table(_path(folder, "catalog", section.file), spec, section)
    else:
        table = frame_table(frame, layout_of(section))
    criteria = _criteria(spec, criteria_directions(table, spec))
    catalog = build_catalog(table, spec, section, criteria)
    display = display_of(catalog, section)
    for criterion in criteria:
        if criterion.value is None:
            with located(f"criteria.{criterion.name}"):
                catalog.refuse_gaps(criterion.name)
    return catalog, criteria, display


def _objectives(model: Model) -> dict[str, schema.CriterionSection]:
    """Each once, under its own name: a lone objective is also `objective`."""
    names: dict[int, str] = {}
    for name in model.senses:
        names.setdefault(id(model.properties[name]), name)
    limits.at_most(len(names), limits.CRITERIA, "objectives")
    return {name: schema.CriterionSection() for name in names.values()}


def _criteria(spec: schema.InstanceFile, senses: Mapping[str, str]) -> tuple[Criterion, ...]:
    """Where `prefer` is unstated, an objective's own sense holds."""
    own_sense = {fold(name): sense for name, sense in senses.items()}
    criteria = []
    for name, section in spec.criteria.items():
        keys: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in section}
        del keys["missing"]
        keys["shape"] = section.shape or spec.weights.shape
        source = _source(name, section)
        keys["prefer"] = section.prefer or senses.get(source) or own_sense.get(fold(source), "high")
        criteria.append(Criterion(name, **keys))
    return tuple(criteria)


def _source(name: str, section: schema.CriterionSection) -> str:
    return syntax.unquote(section.value.strip() or " ") if section.value else name


def _path(folder: Path, section: str, file: str | None) -> Path:
    if not file:
        raise InputError(f"{section}.file: name the file that holds the options")
    return folder / file.replace("\\", "/")


def _model(section: schema.ModelSection, folder: Path, model: Model | None) -> Model:
    if model is None:
        path = _path(folder, "model", section.file)
        with located(path):
            model = read_model(path)
    if section.properties is None:
        return model
    table = read_table(folder / section.properties, layout=Layout(decimal=section.decimal))
    with located(folder / section.properties):
        return with_properties(model, table)
