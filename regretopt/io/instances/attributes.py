"""The [attributes] section: one value is chosen for each attribute, and properties add up."""

from collections.abc import Mapping, Sequence

from regretopt.errors import InputError, listing
from regretopt.model.configurations import Model
from regretopt.model.names import label
from regretopt.model.terms import Atom, Linear, Value, Variable

Properties = Mapping[str, Mapping[str, float]]


def attribute_model(attributes: Mapping[str, Sequence[Value] | Properties]) -> Model:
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
    """An empty table is a deliberate nothing, so it neither lacks a property nor counts as an alternative."""
    described = {value: properties for value, properties in values.items() if properties}
    notes = []
    for key in dict.fromkeys(key for properties in described.values() for key in properties):
        lacking = [value for value, properties in described.items() if key not in properties]
        if lacking and 2 * (len(described) - len(lacking)) > len(described) - 1:
            notes.append(f"{attribute}: {listing(lacking)} has no {key}, unlike its alternatives; it counts as 0")
    return notes
