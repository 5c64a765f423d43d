"""Builds an `Instance` from what a front end has read, or from a user's optimiser."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from regretopt import limits
from regretopt.display import brief
from regretopt.errors import InputError, listing, located, unknown
from regretopt.instance import Display, Instance
from regretopt.io.instances import schema
from regretopt.io.instances.catalog import build_catalog, display_of, layout_of, read_catalog_table
from regretopt.io.instances.orders import read_orders
from regretopt.io.instances.schema import DisplaySection, InstanceFile
from regretopt.io.models.registry import read_model, with_properties
from regretopt.io.tables.table import DataTable, Layout, frame_table, read_table
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model
from regretopt.model.front_ends import Source
from regretopt.model.names import families, fold, label, level_indices, resolve
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import read_rule
from regretopt.model.terms import Atom, Linear, Value, Variable
from regretopt.spaces.optimiser.oracle import Optimise, Oracle
from regretopt.spaces.optimiser.space import OptimiserModel
from regretopt.spaces.ranges import PayoffInstance
from regretopt.utility.criteria import Criterion

Properties = Mapping[str, Mapping[str, float]]


def build_instance(source: Source, sections: Mapping[str, Any], orders: Any = None) -> Instance:
    """Validate what a front end has read, and build the instance.

    `sections` replace top-level keys of the document, and `orders` replaces the table of orders that it names.
    """
    document = source.document
    spec = schema.validate({**document, **sections} if isinstance(document, dict) else document)
    limits.at_most(len(spec.criteria), limits.CRITERIA, "criteria")
    options: Catalog | Model
    relative, by_payoff = spec.weights.scale == "relative", spec.weights.ranges == "payoff"
    if spec.catalog is not None:
        options, criteria, display = _catalog(spec, spec.catalog, source)
    else:
        section = spec.model if spec.attributes is None else None
        options = _attribute_model(spec.attributes or {}) if section is None else _model(section, source)
        if options.senses and not spec.criteria and relative:
            spec = spec.model_copy(update={"criteria": _objectives(options)})
        criteria = _criteria(spec, options.senses)
        if relative and spec.weights.ranges is None and criteria:
            objectives = set(map(fold, options.senses))
            by_payoff = all(fold(_source(name, section)) in objectives for name, section in spec.criteria.items())
        display = _model_display(options, section or spec.display or DisplaySection())
    kind = PayoffInstance if by_payoff else Instance
    instance = kind(spec.name or source.name, options, (), criteria, relative, tuple(spec.weights.known), display)
    rules = tuple(read_rule(text, options, units=instance.stated_units) for text in spec.rules)
    if orders is None and spec.model is not None and spec.model.orders is not None:
        orders = source.folder / spec.model.orders.replace("\\", "/")
    if orders is None:
        return replace(instance, rules=rules)
    if isinstance(options, Catalog):
        raise InputError(schema.NO_ORDERS_FOR_CATALOGS)
    layout = Layout(sheet=spec.model.sheet, decimal=spec.model.decimal) if spec.model else Layout()
    return replace(instance, rules=rules, orders=read_orders(orders, options, display.labels, layout))


def optimiser_instance(function: Optimise, sections: Mapping[str, Any], gap: float) -> Instance:
    """Build the instance for `load(optimise=...)`, whose variables are the criteria that the function returns."""
    if not callable(function):
        raise InputError(f"optimise is a function from weights to an option's attributes, not {brief(function)}")
    limits.within("gap", gap, 0, 0.5)
    spec = schema.validate({"model": {}, **sections})
    if not spec.criteria:
        raise InputError('optimise needs criteria, such as criteria={"time": {"prefer": "low"}}')
    limits.at_most(len(spec.criteria), limits.CRITERIA, "criteria")
    for name, criterion in spec.criteria.items():
        if criterion.order or criterion.value or criterion.prefer in ("any", "ideal"):
            raise InputError(
                f'criteria.{name}: an optimiser\'s criterion is a number that it returns, with prefer = "high" or "low"'
            )
    oracle = Oracle(function, {name: -1 if each.prefer == "low" else 1 for name, each in spec.criteria.items()}, gap)
    details = dict.fromkeys(name for option in oracle.attributes for name in option if name not in spec.criteria)
    variables = tuple(Variable(name, is_measured=True) for name in spec.criteria)
    model = OptimiserModel(variables, oracle=oracle, details=tuple(details))
    return build_instance(Source(getattr(function, "__name__", "optimiser"), {"model": {}}, options=model), sections)


def _catalog(
    spec: InstanceFile, section: schema.CatalogSection, source: Source
) -> tuple[Catalog, tuple[Criterion, ...], Display]:
    if source.options is None:
        table = read_catalog_table(_path(source.folder, "catalog", section.file), spec, section)
    else:
        table = frame_table(source.options, layout_of(section))
    criteria = _criteria(spec, _column_directions(table, spec))
    catalog = build_catalog(table, spec, section, criteria)
    display = display_of(catalog, section)
    for criterion in criteria:
        if criterion.value is None:
            with located(f"criteria.{criterion.name}"):
                catalog.refuse_gaps(criterion.name)
    return catalog, criteria, display


def _objectives(model: Model) -> dict[str, schema.CriterionSection]:
    """Return a criterion for each objective. A lone objective is also named `objective`, and counts once."""
    names: dict[int, str] = {}
    for name in model.senses:
        names.setdefault(id(model.properties[name]), name)
    limits.at_most(len(names), limits.CRITERIA, "objectives")
    return {name: schema.CriterionSection() for name in names.values()}


def _criteria(spec: InstanceFile, senses: Mapping[str, str]) -> tuple[Criterion, ...]:
    """Build the criteria. Where `prefer` is not stated, the objective's own sense holds."""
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
    """Return the name of the column or property that a criterion reads, or else its expression."""
    return syntax.unquote(section.value.strip() or " ") if section.value else name


def _path(folder: Path, section: str, file: str | None) -> Path:
    if not file:
        raise InputError(f"{section}.file: name the file that holds the options")
    return folder / file.replace("\\", "/")


def _model(section: schema.ModelSection, source: Source) -> Model:
    folder = source.folder
    model: Model | None = source.options
    if model is None:
        path = _path(folder, "model", section.file)
        with located(path):
            model = read_model(path)
    if section.properties is None:
        return model
    table = read_table(folder / section.properties, layout=Layout(decimal=section.decimal))
    with located(folder / section.properties):
        return with_properties(model, table)


def _attribute_model(attributes: Mapping[str, Sequence[Value] | Properties]) -> Model:
    """Build the model of an [attributes] section: a variable for each attribute, and no constraints."""
    if not attributes:
        raise InputError("attributes: there are none")
    variables, notes = [], []
    terms: dict[str, dict[Atom, float]] = {}
    for name, values in attributes.items():
        if not values or len({label(value) for value in values}) < len(values):
            raise InputError(f"attributes.{name}: give at least one value, and each only once")
        is_switch = len(values) == 2 and all(isinstance(value, bool) for value in values)
        variable = Variable(name, (False, True) if is_switch else tuple(values))
        variables.append(variable)
        if isinstance(values, Mapping):
            notes += _forgotten_properties(name, values)
            for index, properties in enumerate(values.values()):
                for key, amount in properties.items():
                    terms.setdefault(key, {}).update({(variable, index): amount} if amount else {})
    if clashes := [name for name in terms if name in attributes]:
        raise InputError(f"attributes: {listing(clashes)} names both an attribute and a property")
    return Model(tuple(variables), (), {name: Linear(parts) for name, parts in terms.items()}, tuple(notes))


def _forgotten_properties(attribute: str, values: Properties) -> list[str]:
    """Return notes on values that lack a property which most others have. An empty table is deliberate."""
    described = {value: properties for value, properties in values.items() if properties}
    notes = []
    for key in dict.fromkeys(key for properties in described.values() for key in properties):
        lacking = [value for value, properties in described.items() if key not in properties]
        if lacking and 2 * (len(described) - len(lacking)) > len(described) - 1:
            notes.append(f"{attribute}: {listing(lacking)} has no {key}, unlike its alternatives; it counts as 0")
    return notes


def _column_directions(table: DataTable, spec: InstanceFile) -> dict[str, str]:
    """Return the direction that the table states for each column.

    A derived column follows its source. A criterion with an `order` has a direction of its own.
    """
    senses = {fold(name): sense for name, sense in table.directions.items()}
    sources = {fold(name): fold(column.source or name) for name, column in spec.columns.items()}
    senses |= {name: senses[source] for name, source in sources.items() if source in senses}
    ordered = {fold(name) for name, criterion in spec.criteria.items() if criterion.order}
    return {name: sense for name, sense in senses.items() if name not in ordered}


def _model_display(model: Model, section: DisplaySection) -> Display:
    """Resolve a model's display settings. A stem, such as `ship` for `ship[1,2]`, stands for all its variables."""
    parts = [variable.name for variable in model.variables]
    stems = families(parts)
    parts += model.details if isinstance(model, OptimiserModel) else ()

    def expanded(kind: str, names: list[str], known: list[str]) -> tuple[str, ...]:
        plain = set(map(fold, known)) if names else set()
        found = [resolve(kind, name, known if fold(name) in plain else [*known, *stems]) for name in names]
        return tuple(part for name in found for part in ([name] if fold(name) in plain else stems[name]))

    with located("show"):
        show = expanded("name", section.show, [*model.properties, *parts])
    with located("hide"):
        hide = expanded("part", section.hide, parts)
        if both := [name for name in hide if name in show]:
            raise InputError(f"{listing(both)} is also in show")
    with located("groups"):
        groups = {heading: expanded("part", names, parts) for heading, names in section.groups.items()}
    with located("labels"):
        names = [*model.properties, *parts]
        labels = {key if key in stems else _labelled(model, key, names): text for key, text in section.labels.items()}
    return Display(show=show, hide=hide, labels=labels, groups=groups)


def _labelled(model: Model, key: str, names: list[str]) -> str:
    """Return a label's key, which is a name or `variable=value`, as the model spells it."""
    if key in names or "=" not in key:
        return resolve("name", key, names)
    name, _, value = key.partition("=")
    variable = model.choice(name)
    if not (indices := level_indices(variable, value)):
        raise unknown(f"value of {variable.name}", value, map(label, variable.values))
    return f"{variable.name}={label(variable.values[min(indices)])}"
